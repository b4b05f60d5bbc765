"""One seed's run, from its scenario to the oracle's verdict."""

import asyncio
from dataclasses import dataclass, field
from random import Random

from ...capabilities.runs.progress import Ending
from ...surfaces.memory import virtual_time
from .app import OrderApp, Record
from .fleet import Run
from .oracle import violations
from .scenario import Scenario

_AFTERMATH_S = 110
"""The records are read this long after the ending, for late writes and idle pages to show."""


@dataclass(slots=True)
class Trial:
    """What came of one scenario."""

    ending: Ending | None = None
    records: list[Record] = field(default_factory=list[Record])
    violations: list[str] = field(default_factory=list[str])
    timeline: list[tuple[float, str]] = field(default_factory=list[tuple[float, str]])


def play(scenario: Scenario, seed: int = 0) -> Trial:
    """The seed fixes the fleet's jitter."""
    trial = Trial()
    try:
        virtual_time.run(_play(scenario, Random(seed), trial))
    except Exception as error:
        trial.violations.append(f"raised {error!r}")
    return trial


async def _play(scenario: Scenario, random: Random, trial: Trial) -> None:
    loop = asyncio.get_running_loop()

    def log(line: str) -> None:
        trial.timeline.append((loop.time(), line))

    loop.set_exception_handler(
        lambda _, context: trial.violations.append(f"raised {context.get('exception')!r}")
    )
    app = OrderApp(scenario, log)
    run = Run(scenario, app, random, log)
    trial.records = app.records
    trial.ending = ending = await run.finish()
    log(f"ENDING {ending.status}, written {ending.written}")
    await asyncio.sleep(_AFTERMATH_S)
    trial.violations += [*violations(scenario, app, ending), *run.internal_errors]
