"""Where a batch's rows come from, and how the user wants them read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...capabilities.values.locales import DateOrder
from ...capabilities.values.numerals import DecimalMark


@dataclass(frozen=True)
class Upload:
    """A file that came from another machine. No path in it is read."""

    name: str
    data: bytes = field(repr=False)


Source = str | Path | Upload | Iterable[Mapping[str, object]]
"""A path, "-" for standard input, an upload, or rows from Python."""


@dataclass(frozen=True)
class SheetOptions:
    """How to read a batch's rows: the options of `deskhand batch` that concern the file."""

    key_columns: Sequence[str] = ()
    group_by: Sequence[str] = ()
    """Rows that agree in these columns are one run, and the items of its list input."""
    rename: Mapping[str, str] = field(default_factory=dict[str, str])
    """From a column's header to the input that it holds."""
    constants: Mapping[str, object] = field(default_factory=dict[str, object], repr=False)
    """Inputs that every row shares: `--set`."""
    fed_by: str | None = None
    """In a chain, "run ID" or "batch ID": the source whose list output gave the rows."""
    sheet: str | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    encoding: str | None = None
    skip_invalid: bool = False
    attachments: Sequence[Upload] | None = None
    """The files that a cell of a file input may name, in place of those on this machine."""
    confirm_date_order: bool = False
    """Refuse whenever one cell alone would decide the order of several other dates."""
    read_files: bool = True
    """False for rows from another machine: a path in them is refused, not read."""
