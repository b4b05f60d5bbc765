"""`--records`: a list output as a file with a row for each record."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...capabilities.errors import UsageError
from .terminal import say

if TYPE_CHECKING:
    from ...capabilities.model.capability import Capability
    from ...capabilities.runs.result import Result

Records = Annotated[
    str | None,
    typer.Option("--records", metavar="OUTPUT", help="With --out: a row per record of this list."),
]


def check_records(capability: "Capability", name: str | None, out: Path | None) -> None:
    """Refuse now, before anything is queued, what could not be written at the end."""
    if name is None:
        return
    from ...jobs.sheets import check_destination
    from ...jobs.sheets.record_rows import list_output

    if out is None:
        raise UsageError("--records needs --out FILE.")
    check_destination(out)
    list_output(capability, name)


def write_records(
    result: "Result", capability: "Capability", name: str, out: Path, *, as_json: bool
) -> "Result":
    """Returns the result to print, which for a person leaves out what is now in the file."""
    from ...jobs.sheets.record_rows import list_output, run_records
    from ...jobs.sheets.writing import write_rows

    if result.status != "success" or result.expired:
        why = "has passed its retention" if result.expired else "did not succeed"
        say(f"{out} was not written, since the run {why}.", err=True)
        return result
    write_rows(out, *run_records(result, name, list_output(capability, name)))
    say(f"Wrote the records to {out}", err=True)
    others = {key: value for key, value in result.outputs.items() if key != name}
    return result if as_json else result.model_copy(update={"outputs": others})
