"""`./run bench`: the race by default, and a command for each other measure."""

import signal
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from . import control, enqueue, evidence_size, growth, memory, waits
from .app_flows import AddOrder, AddUser, FileIssue
from .flows import CreateSubAccount, FloorFlow, Flow, SubAccount
from .race import CONTENDERS, Entrant, RacePlan, print_results
from .race import race as run_race
from .report import machine

app = typer.Typer(help="Measure Deskhand. With no command, `race`.", add_completion=False)
_FLOWS: dict[str, tuple[Callable[[], Flow], Sequence[str]]] = {
    "commit": (CreateSubAccount, tuple(CONTENDERS)),
    "demo": (SubAccount, ("A", "B", "F", "Deskhand")),
    "roundup": (FileIssue, ("B", "B+", "Deskhand")),
    "django": (AddOrder, ("B", "B+", "Deskhand")),
    "dokuwiki": (AddUser, ("B", "B+", "Deskhand")),
}
"""Each flow, and its usual contenders."""


@app.command()
def race(
    flow: Annotated[list[str] | None, typer.Option(help=f"{', '.join(_FLOWS)}; else all.")] = None,
    only: Annotated[list[str] | None, typer.Option(help=", ".join(CONTENDERS))] = None,
    concurrency: Annotated[
        list[int] | None, typer.Option(min=1, help="Every contender runs at each; else at 4.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1)] = 5,
    seconds: Annotated[float, typer.Option(min=0, help="About how long a turn lasts.")] = 6,
    runs: Annotated[int | None, typer.Option(min=1, help="In a turn, whatever it takes.")] = None,
) -> None:
    """Runs per second, CPU and memory, beside hand-written scripts."""
    if unknown := (set(flow or ()) - set(_FLOWS)) | (set(only or ()) - set(CONTENDERS)):
        raise typer.BadParameter(f"There is no {min(unknown)}.")
    flows = {title: _FLOWS[title][0]() for title in flow or _FLOWS}
    for title, each in flows.items():
        if {"F", "F+"} & set(only or ()) and not isinstance(each, FloorFlow):
            raise typer.BadParameter(f"The flow {title} is not written for F.")
    plan = RacePlan(concurrency or (4,), rounds, seconds, runs)
    races: dict[str, list[Entrant]] = {}
    try:
        for title, each in flows.items():
            names = [name for name in CONTENDERS if name in (only or _FLOWS[title][1])]
            races[title] = run_race(each, names, plan)
    finally:
        if races:
            print_results(races, plan)


for command in (
    evidence_size.evidence,
    *(waits.latency, waits.cold, waits.startup),
    *(growth.scaling, growth.soak),
    *(memory.memory, enqueue.enqueue, control.lists, control.control),
):
    app.command()(command)

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that browsers are closed
    arguments = sys.argv[1:]
    if "--help" not in arguments:
        print(machine())
        if not arguments or arguments[0].startswith("-"):
            arguments.insert(0, "race")
    app(arguments, prog_name="./run bench")
