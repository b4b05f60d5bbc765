"""Runs the engine against generated apps in virtual time, and asks their records what happened."""

import math
import os
import sys
import time
from concurrent.futures import Executor, ProcessPoolExecutor
from typing import Annotated

import typer

from .campaign import Tally, prepare_process, rule_names, switched_off, tallies
from .exclusions import EXCLUSIONS
from .generate import generate
from .oracle import promise
from .trial import play

_DEFAULT_RUNS = 20_000
_RUNS_PER_RULE = 200_000
_PROGRESS_S = 30


def simulate(
    runs: Annotated[int | None, typer.Option(min=1, help=f"{_DEFAULT_RUNS} if not given.")] = None,
    minutes: Annotated[float | None, typer.Option(min=0, help="Stop after this long.")] = None,
    first: Annotated[int, typer.Option(min=0, help="The first seed.")] = 0,
    seed: Annotated[int | None, typer.Option(help="Replay one run, with its timeline.")] = None,
    without: Annotated[str | None, typer.Option(help="Switch this verdict rule off.")] = None,
    each_rule: Annotated[
        bool, typer.Option("--each-rule", help="Switch each rule off in turn. Each must be missed.")
    ] = False,
    exclusions: Annotated[
        bool, typer.Option("--exclusions", help="List the combinations that are never run.")
    ] = False,
    processes: Annotated[int, typer.Option(min=1)] = os.cpu_count() or 1,
) -> None:
    """Simulate runs. Exits with 0 only if the apps' records agree with every ending."""
    if without is not None and without not in rule_names():
        raise typer.BadParameter(f"There is no rule {without}. Use {', '.join(rule_names())}.")
    if exclusions:
        print(*(f"{each.name}: {each.reason}" for each in EXCLUSIONS), sep="\n")
        return
    if seed is not None:
        raise typer.Exit(not _replay(seed, without))
    default = sys.maxsize - first if minutes else _RUNS_PER_RULE if each_rule else _DEFAULT_RUNS
    seeds = range(first, first + (runs or default))
    seconds = minutes * 60 if minutes else math.inf
    with ProcessPoolExecutor(processes, initializer=prepare_process) as pool:
        if each_rule:
            missed = [_is_missed(pool, processes, seeds, seconds, name) for name in rule_names()]
            raise typer.Exit(not all(missed))
        raise typer.Exit(not _campaign(pool, processes, seeds, seconds, without))


def _replay(seed: int, without: str | None) -> bool:
    scenario = generate(seed)
    with switched_off(without):
        trial = play(scenario, seed)
    print(scenario, end="\n\n")
    for at, line in trial.timeline:
        print(f"{at:8.3f}  {line}")
    if trial.ending and trial.ending.error:
        print(f"\nerror: {trial.ending.error.code}: {trial.ending.error.message}")
    print(f"\nrecords: {trial.records}\npromised: {promise(scenario) or 'no one ending'}")
    print(f"violations: {'; '.join(trial.violations) or 'none'}")
    return not trial.violations


def _campaign(pool: Executor, width: int, seeds: range, seconds: float, rule: str | None) -> bool:
    total = Tally()
    started = reported = time.monotonic()
    for part in tallies(pool, width, seeds, seconds, rule):
        total.add(part)
        if rule and total.failed:
            break
        if time.monotonic() - reported > _PROGRESS_S:
            reported = time.monotonic()
            examples = (f"(--seed {seed})" for some in total.seeds.values() for seed in some)
            print(f"{total.runs:,} runs, {total.failed:,} failed", *examples, file=sys.stderr)
    took_s = time.monotonic() - started
    print(f"{total.runs:,} runs in {took_s:.0f} s, {total.runs / took_s:,.0f} a second")
    print(f"{total.promised:,} had only benign faults, and one ending that they had to reach")
    for ending, count in total.endings.most_common():
        print(f"  {ending:20} {count:9,} {count / total.runs:7.2%}")
    print(f"in doubt: {total.endings['in_doubt'] / total.runs:.2%}\nfailed: {total.failed:,}")
    for violation, count in total.violations.most_common():
        print(f"  {violation}: {count:,}, as with --seed", *total.seeds[violation])
    return not total.failed


def _is_missed(pool: Executor, width: int, seeds: range, seconds: float, rule: str) -> bool:
    for part in tallies(pool, width, seeds, seconds, rule):
        for violation, (seed, *_) in part.seeds.items():
            print(f"without {rule}: {violation} (--seed {seed})", flush=True)
            return True
    print(f"without {rule}: NO RUN FAILED", flush=True)
    return False


if __name__ == "__main__":
    typer.run(simulate)
