"""Runs per second, side by side."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from statistics import median

import psutil

from .flows import Flow, Outputs, Row
from .meter import (
    KINDS,
    Reading,
    cpu_by_kind,
    cpu_seconds,
    family,
    memory_bytes,
    metered,
    peak_memory,
)
from .queued import queued
from .report import megabytes, note, spread, table
from .scripts import Runner, floor, new_contexts, scripted, warm_pages

CONTENDERS: dict[str, Callable[[Flow, int], AbstractContextManager[Runner]]] = {
    "A": partial(scripted, new_contexts),
    "B": partial(scripted, warm_pages),
    "B+": partial(scripted, partial(warm_pages, screenshots=True)),
    "F": partial(scripted, floor),
    "F+": partial(scripted, partial(floor, screenshots=True)),
    "Deskhand": queued,
}


def check(flow: Flow, rows: Sequence[Row], outputs: Sequence[Outputs]) -> None:
    if wrong := flow.wrong(rows, outputs):
        raise SystemExit(f"The app does not bear out {len(wrong)} runs, such as {wrong[0]}.")


def measure(flow: Flow, run: Runner, runs: int, warm_up: int) -> Reading:
    if warm_up:
        run(flow.rows(warm_up))
    rows = flow.rows(runs)
    with metered(flow.app.pid) as reading:
        outputs = run(rows)
    check(flow, rows, outputs)
    return reading


@dataclass(frozen=True, slots=True)
class RacePlan:
    """How each flow is raced."""

    levels: Sequence[int]
    """Every contender runs at each of these concurrencies, and is reported at its best."""
    rounds: int
    seconds: float
    """About how long one contender's turn lasts."""
    runs: int | None
    """A fixed number of runs for a turn, in place of `seconds`."""


@dataclass(slots=True)
class Entrant:
    """One contender at one concurrency, which stays open and warm between its turns."""

    name: str
    level: int
    run: Runner
    roots: set[psutil.Process]
    """The child processes that opening it started."""
    runs: int = 0
    memory: int = 0
    speeds: list[float] = field(default_factory=list[float])
    cpu_ms: list[dict[str, float]] = field(default_factory=list[dict[str, float]])
    """For each turn: per run, by kind of process."""

    def processes(self) -> list[psutil.Process]:
        return [psutil.Process(), *(each for root in self.roots for each in family(root.pid))]

    def warm_up(self, flow: Flow, plan: RacePlan) -> None:
        """Log in, fill the caches, and find how many runs make a turn."""
        with peak_memory(self.processes) as samples:
            self.run(flow.rows(2 * self.level))
            began = time.perf_counter()
            self.run(flow.rows(2 * self.level))
            each_s = (time.perf_counter() - began) / 2
        self.memory = max(samples)
        self.runs = plan.runs or self.level * max(2, round(plan.seconds / each_s))

    def take_turn(self, flow: Flow) -> None:
        rows = flow.rows(self.runs)
        before, began = self._cpu_s(flow), time.perf_counter()
        outputs = self.run(rows)
        self.speeds.append(self.runs / (time.perf_counter() - began))
        after = self._cpu_s(flow)
        self.cpu_ms.append({k: 1000 * (after[k] - before[k]) / self.runs for k in KINDS})
        self.memory = max(self.memory, memory_bytes(self.processes()))
        check(flow, rows, outputs)

    def _cpu_s(self, flow: Flow) -> dict[str, float]:
        used = cpu_by_kind(self.processes())
        used["app"] = cpu_seconds(family(flow.app.pid))
        return used


def race(flow: Flow, names: Sequence[str], plan: RacePlan) -> list[Entrant]:
    """Time the contenders in short turns on one app, so that all meet the same drift in the
    machine's speed and the same growing database. Returns each at its best concurrency."""
    entrants: list[Entrant] = []
    with flow.app, ExitStack() as stack:
        for name, level in product(names, plan.levels):
            others = set(psutil.Process().children())
            run = stack.enter_context(CONTENDERS[name](flow, level))
            entrants.append(Entrant(name, level, run, set(psutil.Process().children()) - others))
            entrants[-1].warm_up(flow, plan)
        for number in range(plan.rounds):
            for entrant in entrants[:: -1 if number % 2 else 1]:
                entrant.take_turn(flow)
            speeds = ", ".join(f"{e.name} at {e.level}: {e.speeds[-1]:.1f}" for e in entrants)
            note(f"{flow.capability_id}, round {number + 1}, runs a second: {speeds}")
    return [
        max((e for e in entrants if e.name == name), key=lambda e: median(e.speeds))
        for name in names
    ]


def print_results(races: Mapping[str, Sequence[Entrant]], plan: RacePlan) -> None:
    """A ratio is taken within each round, and is the last contender's speed to this one's."""
    last = next(iter(races.values()))[-1].name
    speeds: list[list[object]] = []
    costs: list[list[object]] = []
    for title, entrants in races.items():
        ours = entrants[-1]
        for each in entrants:
            first = [title if each is entrants[0] else "", each.name]
            ratios = [a / b for a, b in zip(ours.speeds, each.speeds, strict=True)]
            ratio = "" if each is ours else spread(ratios, 2)
            speeds.append([*first, each.level, each.runs, spread(each.speeds), ratio])
            parts = [f"{median(turn[kind] for turn in each.cpu_ms):.0f}" for kind in KINDS]
            total = spread([sum(turn.values()) for turn in each.cpu_ms], 0)
            costs.append([*first, *parts, total, megabytes(each.memory)])
    table(
        f"Median (lowest to highest) of {plan.rounds} rounds. The app's records matched every run.",
        [
            "flow",
            "contender",
            "concurrency",
            "runs a turn",
            "runs a second",
            f"{last} to it",
        ],
        speeds,
    )
    table(
        "Milliseconds of CPU per run, by kind of process, and peak memory.",
        ["flow", "contender", *KINDS, "all", "MB"],
        costs,
    )
