"""What `batch` and `schedule add` share: how rows are read, and where a chain gets them."""

from collections.abc import Sequence
from typing import Annotated

import typer

from ...capabilities.errors import UsageError

KeyColumns = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Makes each row's key, besides the capability's own."),
]
StopAfter = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Pause after N failures in a row.")
]
GroupBy = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Rows that share it make one run.")
]
Renames = Annotated[
    list[str] | None, typer.Option("--map", metavar="COLUMN=INPUT", help="Rename a column.")
]
Constants = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="K=V", help="The same input for every row. Repeatable."),
]
SheetName = Annotated[str | None, typer.Option(help="Which sheet of a workbook.")]
Encoding = Annotated[str | None, typer.Option(help="Such as cp1251; else detected.")]
SkipInvalid = Annotated[bool, typer.Option("--skip-invalid", help="Queue the valid rows.")]
Source = Annotated[
    str | None,
    typer.Option("--from", metavar="ID", help="Run this first: its list output gives the rows."),
]
SourceOutput = Annotated[
    str | None,
    typer.Option("--from-output", metavar="NAME", help="Which list output, if it has several."),
]
SourceInputs = Annotated[
    list[str] | None,
    typer.Option("--input", "-i", metavar="K=V", help="An input of --from. Repeatable."),
]


def parse_renames(pairs: Sequence[str] | None) -> dict[str, str]:
    renames: dict[str, str] = {}
    for pair in pairs or ():
        column, _, name = pair.rpartition("=")
        if not (column and name):
            raise UsageError(f'--map "{pair}" is not COLUMN=INPUT.')
        if renames.setdefault(column, name) != name:
            raise UsageError(f'--map names the column "{column}" twice.')
    return renames


def parse_pairs(pairs: Sequence[str] | None, flag: str) -> dict[str, str]:
    """No message repeats a value, which may be sensitive."""
    values: dict[str, str] = {}
    for number, pair in enumerate(pairs or (), 1):
        name, equals, value = pair.partition("=")
        if not (equals and name.strip()):
            raise UsageError(f"{flag} number {number} is not written as NAME=VALUE.")
        if values.setdefault(name.strip(), value) != value:
            raise UsageError(f'{flag} gives "{name.strip()}" twice.')
    return values


def check_source_options(source: str | None, output: str | None, pairs: object) -> None:
    if source is None and (output or pairs):
        raise UsageError("--input and --from-output go with --from. For the rows, use --set.")
