"""Many seeds, over several processes, with or without one of the tracker's rules."""

import gc
import time
from collections import Counter, deque
from collections.abc import Generator, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass, field

from ...jobs.replay.commits import verdicts
from .generate import generate
from .oracle import label, promise
from .trial import play

_CHUNK = 250
_KEPT_SEEDS = 5


@dataclass(slots=True)
class Tally:
    """What came of a range of seeds."""

    runs: int = 0
    failed: int = 0
    promised: int = 0
    """Runs with only benign faults, which had to end in one certain way."""
    endings: Counter[str] = field(default_factory=Counter[str])
    violations: Counter[str] = field(default_factory=Counter[str])
    seeds: dict[str, list[int]] = field(default_factory=dict[str, list[int]])
    """The first few of each violation."""

    def add(self, other: "Tally") -> None:
        self.runs += other.runs
        self.failed += other.failed
        self.promised += other.promised
        self.endings += other.endings
        self.violations += other.violations
        for violation, seeds in other.seeds.items():
            self.seeds[violation] = [*self.seeds.get(violation, ()), *seeds][:_KEPT_SEEDS]


def prepare_process() -> None:
    """Keep the collector away from the loaded modules, which it would search again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


def rule_names() -> list[str]:
    return [rule.name for rule in verdicts.RULES]


@contextmanager
def switched_off(name: str | None) -> Generator[None]:
    rules = verdicts.RULES
    verdicts.RULES = tuple(rule for rule in rules if rule.name != name)
    try:
        yield
    finally:
        verdicts.RULES = rules


def tally(seeds: range, without: str | None = None) -> Tally:
    """Without a rule, it stops at the first seed that fails only because the rule is off."""
    total = Tally()
    for seed in seeds:
        scenario = generate(seed)
        with switched_off(without):
            trial = play(scenario, seed)
        total.runs += 1
        total.promised += promise(scenario) is not None
        total.endings[label(trial.ending) if trial.ending else "no ending"] += 1
        if not trial.violations or (without and play(scenario, seed).violations):
            continue
        total.failed += 1
        for violation in dict.fromkeys(trial.violations):
            total.violations[violation] += 1
            total.seeds.setdefault(violation, []).append(seed)
        if without:
            break
    return total


def tallies(
    pool: Executor, width: int, seeds: range, seconds: float, without: str | None = None
) -> Iterator[Tally]:
    """In the order of the seeds, until they or the seconds are used up."""
    deadline = time.monotonic() + seconds
    running: deque[Future[Tally]] = deque()
    try:
        for start in range(0, len(seeds), _CHUNK):
            if time.monotonic() >= deadline:
                break
            running.append(pool.submit(tally, seeds[start : start + _CHUNK], without))
            if len(running) > width:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()
