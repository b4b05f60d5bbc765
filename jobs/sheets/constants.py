"""The inputs that `--set` gives to every row."""

from pathlib import Path

from pydantic import JsonValue

from ...capabilities.errors import InputError
from ...capabilities.values.convert import InputParser
from ...capabilities.values.messages import quoted, suggestion
from ...capabilities.values.scalars import Conventions
from .headers import ColumnTarget, InputNames
from .options import SheetOptions


def parse_constants(names: InputNames, options: SheetOptions) -> dict[ColumnTarget, JsonValue]:
    """Their canonical values. Raises InputError with all that is wrong with them."""
    conventions = Conventions(options.date_order, options.decimal)
    parser = InputParser(conventions, Path() if options.read_files else None)
    values: dict[ColumnTarget, JsonValue] = {}
    for name, raw in options.constants.items():
        if (target := names.named(name)) is None:
            hint = suggestion(name, names.inputs)
            parser.faults.append(f"--set: {quoted(name)} is no input.{hint}")
        elif target in values:
            parser.faults.append(f'--set gives "{target}" twice.')
        else:
            sensitive = names.inputs[target.input].sensitive
            values[target] = parser.value(raw, names.spec(target), f'--set "{target}"', sensitive)
    if parser.faults:
        raise InputError(parser.faults)
    return values
