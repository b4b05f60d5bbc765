"""Options that several commands share."""

import json
import re
import sys
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast

import typer

from ...capabilities.errors import InputError, UsageError

if TYPE_CHECKING:
    from ...capabilities.model.profile import AppProfile

InputPairs = Annotated[
    list[str] | None, typer.Option("--input", "-i", metavar="K=V", help="An input. Repeatable.")
]
InputsJson = Annotated[
    str | None,
    typer.Option(
        "--inputs", metavar="JSON", help="Inputs as a JSON object, or its file, or - for stdin."
    ),
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON alone on standard output.")]
DateOrder = Annotated[
    Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="How to read a date such as 03/04/2026.")
]
DecimalMark = Annotated[
    Literal["point", "comma"] | None, typer.Option(help="The decimal mark, to read 1,234 by.")
]
BaseUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="Where the app is, if it needs no profile.")
]
AppFile = Annotated[Path | None, typer.Option("--app", metavar="FILE", help="The app's profile.")]

_MAX_JSON_BYTES = 100 * 2**20
_PAIR = re.compile(r"[^\W\d][\w-]*=")


def expand_input_pairs(words: list[str]) -> list[str]:
    """Rewrite `-i a=1 b=2` as `-i a=1 -i b=2`, the only form that the parser knows."""
    spread: list[str] = []
    for word in words:
        if len(spread) > 1 and spread[-2] in ("-i", "--input", "--prove") and _PAIR.match(word):
            spread.append(spread[-2])
        spread.append(word)
    return spread


def gather_inputs(pairs: list[str] | None, json_text: str | None) -> dict[str, object]:
    """Inputs as they were given; `-i` overrides `--inputs`. No message repeats a value."""
    given: list[tuple[str, object]] = []
    for number, pair in enumerate(pairs or (), 1):
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            raise InputError(f"Input number {number} is not written as NAME=VALUE.")
        given.append((name.strip(), value))
    return {**({} if json_text is None else _from_json(json_text)), **_unique_keys(given)}


def profile_from(base_url: str | None, app_file: Path | None, app: str) -> "AppProfile":
    """The profile in a file, or else one that is made from the address alone."""
    from ...capabilities.errors import LoadError
    from ...capabilities.loading.load import load_profile, parse_profile

    if app_file is not None and base_url is None:
        return load_profile(app_file)
    if base_url is None or app_file is not None:
        raise UsageError("Say where the app is, with either --base-url URL or --app FILE.")
    try:
        # One session: a discovery may publish this profile, and parallel sessions may clash.
        bare = {"schema_version": 1, "app": app, "base_url": base_url, "max_sessions": 1}
        return parse_profile(json.dumps(bare), "--base-url")
    except LoadError as error:
        raise UsageError(str(error).replace("--base-url:1:", "--base-url:")) from None


def _from_json(text: str) -> dict[str, object]:
    source = text if text.lstrip("\ufeff \t\r\n").startswith(("{", "[")) else _read(text)
    try:
        inputs: object = json.loads(
            source.lstrip("\ufeff") if isinstance(source, str) else source,
            parse_float=Decimal,
            object_pairs_hook=_unique_keys,
        )
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"--inputs is not JSON: {error.msg} at {where}.") from None
    except ArithmeticError:
        raise InputError("--inputs has a number that is too large.") from None
    except (ValueError, RecursionError):
        raise InputError("--inputs is not JSON that can be read. Save it as UTF-8.") from None
    if not isinstance(inputs, dict):
        raise InputError('--inputs must be a JSON object, as in {"name": "value"}.')
    return cast(dict[str, object], inputs)


def _read(name: str) -> bytes:
    try:
        with sys.stdin.buffer if name == "-" else Path(name.removeprefix("@")).open("rb") as file:
            data = file.read(_MAX_JSON_BYTES + 1)
    except OSError as error:
        message = f"--inputs is neither a JSON object nor a file to read ({error.strerror})."
        raise InputError(message) from None
    if len(data) > _MAX_JSON_BYTES:
        raise InputError(f"--inputs is larger than the limit of {_MAX_JSON_BYTES:,} bytes.")
    return data


def _unique_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    named: dict[str, object] = {}
    for name, value in pairs:
        if name in named:
            raise InputError(f'"{name}" is given twice.')
        named[name] = value
    return named
