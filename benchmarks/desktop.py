"""`./run bench desktop`: a warm one-line invoice in Tryton's GTK client, by localizer."""

import asyncio
import os
import re
import statistics
import sys
import time
from contextlib import closing
from dataclasses import dataclass
from typing import Annotated

import psutil
import typer

from ..capabilities.loading.load import load_capability, load_profile
from ..capabilities.secrets import Secrets
from ..capabilities.values.convert import parse_inputs
from ..jobs.evidence import Evidence
from ..jobs.local.run import LocalRun
from ..jobs.replay.job import Job
from ..surfaces.desktop.desktop import Desktop
from ..surfaces.desktop.machine import Timings
from ..tests.support.desktop.erp import CAPABILITY, PROFILE, Erp, as_posted, shipped_invoices
from .bench.report import machine, note, spread, table

_LOCALIZERS = ("accessibility", "crop", "ocr", "model")


@dataclass(frozen=True, slots=True)
class _Sample:
    seconds: float
    timings: Timings
    tryton_cpu_s: float
    own_cpu_s: float


def desktop(
    runs: Annotated[int, typer.Option(min=1, help="Timed, after one that warms up.")] = 5,
    size: Annotated[str, typer.Option(help="Of the screen.")] = "1512x982",
    accessibility: Annotated[bool, typer.Option(help="Whether Tryton offers its tree.")] = True,
) -> None:
    """Each run looks for a duplicate, enters the invoice, reads it back and posts it."""
    if not (sides := re.fullmatch(r"(\d{3,4})x(\d{3,4})", size)):
        raise typer.BadParameter("Give --size as in 1920x1080.")
    print(machine())
    with Erp((int(sides[1]), int(sides[2])), accessible=accessibility) as erp:
        os.environ.update(erp.env)
        with closing(Desktop()) as screen:
            samples = [asyncio.run(_post(erp, screen, number)) for number in range(runs + 1)][1:]
    ratios = [sample.seconds / sample.tryton_cpu_s for sample in samples]
    table(
        f"A warm one-line invoice at {size}, {'with' if accessibility else 'without'} "
        f"accessibility. Median (lowest to highest) of {runs}; the database matched each time.",
        ("what", "uses", "seconds"),
        [
            ("the whole run", 1, spread([sample.seconds for sample in samples])),
            *(_row(name, samples) for name in _LOCALIZERS),
            ("CPU of Tryton's client and server", "", spread([s.tryton_cpu_s for s in samples])),
            ("CPU of Deskhand", "", spread([s.own_cpu_s for s in samples])),
            ("the whole run, to Tryton's CPU", "", f"{spread(ratios, 2)} times"),
        ],
    )


async def _post(erp: Erp, screen: Desktop, number: int) -> _Sample:
    capability, profile = load_capability(CAPABILITY), load_profile(PROFILE)
    invoice = {**shipped_invoices()[0], "reference": f"B-{number}"}
    job = Job(capability, profile, parse_inputs(capability.inputs, invoice), Secrets(profile))
    run = LocalRun(f"run-{number}", job, Evidence(str(erp.screen.home / f"run-{number}")))
    timings = screen.machine.timings = Timings()
    began, cpu, own = time.perf_counter(), _cpu_s(erp), time.process_time()
    result = await run.run(lambda: screen.session(profile))
    sample = _Sample(
        time.perf_counter() - began, timings, _cpu_s(erp) - cpu, time.process_time() - own
    )
    if result.status != "success" or erp.stored()[number:] != [as_posted(invoice)]:
        sys.exit(f"Run {number} ended as {result.status}, or its invoice is wrong: {result.error}")
    note(f"run {number}: {sample.seconds:.1f} s")
    return sample


def _cpu_s(erp: Erp) -> float:
    times = (psutil.Process(pid).cpu_times() for pid in (erp.client.pid, erp.server.pid))
    return sum(each.user + each.system for each in times)


def _row(name: str, samples: list[_Sample]) -> tuple[str, str, str]:
    uses = statistics.median(sample.timings.calls[name] for sample in samples)
    return name, f"{uses:g}", spread([s.timings.seconds.get(name, 0) for s in samples], 2)


if __name__ == "__main__":
    typer.run(desktop)
