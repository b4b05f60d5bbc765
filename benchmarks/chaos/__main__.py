"""Posts invoices into the demo ledger while things die, then asks the ledger what it holds."""

import json
import shutil
import sys
import tempfile
import time
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from random import Random
from typing import Annotated, cast

import typer

from ...capabilities.runs.result import Result
from .audit import Invoice, audit
from .driver import KINDS, LEDGERS, SENTINEL_KINDS, ChaosDriver, make_invoices, plan_faults
from .fleet import FleetStuck, chaos_fleet


def chaos(
    ledger: Annotated[
        list[str] | None, typer.Option(help=f"Of {', '.join(LEDGERS)}. By default each in turn.")
    ] = None,
    invoices: Annotated[int, typer.Option(min=1, help="For each ledger.")] = 1000,
    faults: Annotated[int, typer.Option(min=0, help="For each ledger.")] = 10 * len(KINDS),
    short: Annotated[bool, typer.Option("--short", help="36 invoices; each fault once.")] = False,
    only: Annotated[list[str] | None, typer.Option(help=f"Of {', '.join(KINDS)}.")] = None,
    seed: Annotated[int, typer.Option(help="Fixes the invoices and the faults' order.")] = 1,
    workers: Annotated[int, typer.Option(min=2)] = 3,
    lease: Annotated[float, typer.Option(min=0.5, help="In seconds.")] = 3,
    reconcile: Annotated[bool, typer.Option(help="Keep the capability's reconcile.")] = True,
    intents: Annotated[bool, typer.Option(help="Without them, duplicates must appear.")] = True,
    sentinel: Annotated[
        bool, typer.Option("--sentinel", help="Use Sentinels, and add the fault kill_primary.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Post invoices while things die. Exits with 0 only if the ledger's database is clean."""
    sentinel = sentinel or "kill_primary" in (only or ())
    kinds = SENTINEL_KINDS if sentinel else KINDS
    if short:
        invoices, faults = 3 * len(kinds), len(kinds)
    if unknown := set(only or ()) - set(kinds):
        raise typer.BadParameter(f"There is no fault {min(unknown)}.")
    if faults > invoices:
        raise typer.BadParameter("Each fault needs an invoice of its own.")
    if unknown := set(ledger or ()) - set(LEDGERS):
        raise typer.BadParameter(f"There is no ledger {min(unknown)}.")
    random = Random(seed)
    # Drawn before anything runs, since a driver's own draws depend on timing.
    plans = {
        name: (
            make_invoices(random, invoices, first=index * invoices + 1),
            plan_faults(random, faults, only or kinds),
        )
        for index, name in enumerate(dict.fromkeys(ledger or LEDGERS))
    }
    folder = Path(tempfile.mkdtemp(prefix="deskhand-chaos-"))
    started = time.monotonic()

    def say(text: str) -> None:
        print(f"{time.monotonic() - started:6.1f} s  {text}", file=sys.stderr)

    runs: list[tuple[Invoice, Result]] = []
    struck: Counter[str] = Counter()
    by_ledger: dict[str, object] = {}
    stuck = None
    with chaos_fleet(folder, workers, lease, intents=intents, sentinel=sentinel) as fleet:
        for name, (work, strikes) in plans.items():
            say(f"ledger: {name}")
            driver = ChaosDriver(fleet, LEDGERS[name], random, say)
            driver.publish(reconcile=reconcile)
            try:
                driver.post_all(work, strikes)
            except FleetStuck as error:
                say(stuck := str(error))
            results = driver.results()
            runs += results
            struck.update(driver.faults())
            by_ledger[name] = {
                "statuses": dict(Counter(result.status for _, result in results)),
                "attempts": sum(result.attempts for _, result in results),
                "kinds_of_fault": len(driver.faults()),
                "list_errors": driver.list_errors(),
            }
            if stuck:
                break
        verdict = audit(runs, fleet.ledger.invoices(), reconcile=reconcile)
        shutil.copytree(fleet.ledger.home, folder / "ledger")
    clean = verdict.clean and not stuck
    report: dict[str, object] = {
        "seed": seed,
        "invoices": len(runs),
        "seconds": round(time.monotonic() - started),
        "faults": sum(struck.values()),
        "faults_by_kind": dict(sorted(struck.items())),
        "attempts": sum(result.attempts for _, result in runs),
        "by_ledger": by_ledger,
        **asdict(verdict),
        "clean": clean,
    }
    print(json.dumps(report) if as_json else "\n".join(_line(*item) for item in report.items()))
    if clean:
        shutil.rmtree(folder)
        return
    for invoice, result in runs:
        if result.error:
            say(f"{invoice['number']} {result.run_id} {result.status}: {result.error.message}")
    say(f"Logs, evidence and the ledger's database are kept in {folder}")
    raise typer.Exit(1)


def _line(name: str, value: object) -> str:
    if isinstance(value, list):
        numbers = cast(list[str], value)
        value = " ".join([str(len(numbers)), *(f"[{number}]" for number in numbers[:10])])
    return f"{name.replace('_', ' '):17}{value}"


if __name__ == "__main__":
    typer.run(chaos)
