"""Submits invoices in instalments, with one fault for each, so that every fault meets work."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from ruamel.yaml import YAML

from ...capabilities.model.capability import Capability
from ...capabilities.runs.result import EXIT_CODES, Result
from ...jobs.client.handles import Run
from .audit import Invoice
from .faults import APP_FAULTS, FLEET_FAULTS
from .fleet import SLOTS, ChaosFleet, Worker

_ALL_KINDS = (*FLEET_FAULTS, *APP_FAULTS)
KINDS = tuple(kind for kind in _ALL_KINDS if kind != "kill_primary")
SENTINEL_KINDS = tuple(
    kind for kind in _ALL_KINDS if kind not in ("kill_redis", "cut_off_worker", "stall_worker_link")
)
"""Sentinels tell a worker the primary's own address, so no relay can stand between them."""
LEDGERS = {"forms": "post-invoice", "script": "post-invoice-js"}
"""The ledger's two sets of pages, each with the capability that posts through it."""
_LIST_ERRORS = 0.2
_VENDORS = ("Acme Freight", "Northwind Paper", "Müller & Söhne", "O'Hara Tools")
_COMMIT_TIMEOUT_S = 4
_SETTLE_S = 3


@dataclass(frozen=True, slots=True)
class PlannedFault:
    """One fault to inject, and when."""

    kind: str
    aimed: bool
    """Hit the worker whose write has landed and is not yet answered. If false, at any moment."""


def plan_faults(random: Random, count: int, kinds: Sequence[str]) -> list[PlannedFault]:
    """Rounds of every kind, each in a new order. Every other round is aimed."""
    return [
        PlannedFault(kind, aimed=turn % 2 == 0)
        for turn in range(math.ceil(count / len(kinds)))
        for kind in random.sample(kinds, len(kinds))
    ][:count]


def make_invoices(random: Random, count: int, first: int) -> list[Invoice]:
    def line(number: int) -> dict[str, object]:
        price = f"{random.randint(1, 999)}.{random.randint(0, 99):02}"
        return {"description": f"Item {number}", "qty": random.randint(1, 9), "price": price}

    return [
        {
            "vendor": random.choice(_VENDORS),
            "number": f"C-{number}",  # so C-1 is the start of C-10, and must not be taken for it
            "date": f"2026-{random.randint(1, 12):02}-{random.randint(1, 28):02}",
            "lines": [line(n) for n in range(1, random.randint(1, 2) + 1)],
        }
        for number in range(first, first + count)
    ]


class ChaosDriver:
    """Posts invoices with one capability, and strikes while they are under way."""

    def __init__(
        self, fleet: ChaosFleet, capability: str, random: Random, say: Callable[[str], None]
    ) -> None:
        self._fleet = fleet
        self._capability = capability
        self._random = random
        self._say = say
        self._runs: dict[str, tuple[Invoice, Run]] = {}
        self._struck: Counter[str] = Counter()
        self._fired_before = Counter(fleet.ledger.fired())

    def publish(self, *, reconcile: bool) -> None:
        ledger = self._fleet.ledger
        yaml: Any = YAML(typ="safe")
        capability = yaml.load(ledger.capability(self._capability))
        (commit,) = (step for step in capability["steps"] if step.get("commit"))
        commit["timeout_s"] = _COMMIT_TIMEOUT_S
        if not reconcile:
            del commit["reconcile"]
        self._fleet.client.publish(Capability.model_validate(capability))
        # Far more faults meet one run here than the usual cap on attempts is meant for.
        self._fleet.client.publish(ledger.profile(settle_s=_SETTLE_S, max_attempts=30))

    def post_all(self, invoices: Sequence[Invoice], strikes: Sequence[PlannedFault]) -> None:
        fleet = self._fleet
        # Only the script-driven list has a request of its own to fail.
        fleet.ledger.fault("list_error", probability=_LIST_ERRORS)
        parts = max(len(strikes), 1)
        for index in range(parts):
            share = invoices[index * len(invoices) // parts : (index + 1) * len(invoices) // parts]
            self._wait_for_backlog(2 * SLOTS * len(fleet.workers))
            if strikes:
                self._strike(strikes[index], share)
                self._say(f"{index + 1}/{parts} {strikes[index].kind}, {self._open()} runs open")
            else:
                self._submit(share)
        self._wait_for_backlog(0)
        # A worker that comes back late may still try to write.
        fleet.wait_for("the last repairs", lambda: fleet.repaired)
        fleet.pause(_SETTLE_S)

    def results(self) -> list[tuple[Invoice, Result]]:
        wait_for = self._fleet.wait_for
        return [(inputs, wait_for("a result", run.result)) for inputs, run in self._runs.values()]

    def faults(self) -> dict[str, int]:
        """The faults that really happened. The ledger's are taken from its own counts."""
        fired = self._fired()
        return {**self._struck, **{kind: fired[kind] for kind in APP_FAULTS if kind in fired}}

    def list_errors(self) -> int:
        return self._fired()["list_error"]

    def _fired(self) -> Counter[str]:
        return Counter(self._fleet.ledger.fired()) - self._fired_before

    def _strike(self, strike: PlannedFault, share: Sequence[Invoice]) -> None:
        fleet, ledger = self._fleet, self._fleet.ledger
        fleet.wait_for("a healthy worker", fleet.healthy)
        if strike.kind in APP_FAULTS:
            before = ledger.fired().get(strike.kind, 0)
            ledger.fault(strike.kind, times=1, delay_s=_COMMIT_TIMEOUT_S + 1)
            self._submit(share)
            fleet.wait_for(strike.kind, lambda: ledger.fired().get(strike.kind, 0) > before)
            return
        victim: Worker | None = None
        if strike.aimed:
            victim = self._catch_a_writer(share)
        else:
            self._submit(share)
            fleet.pause(self._random.uniform(0, 0.5))
        victim = victim or self._random.choice(fleet.wait_for("a healthy worker", fleet.healthy))
        FLEET_FAULTS[strike.kind](fleet, victim, self._random)
        self._struck[strike.kind] += 1
        ledger.release()

    def _catch_a_writer(self, share: Sequence[Invoice]) -> Worker | None:
        fleet, ledger = self._fleet, self._fleet.ledger
        before = ledger.fired().get("hold_reply", 0)
        ledger.hold_replies()
        self._submit(share)
        fleet.wait_for("a write", lambda: ledger.fired().get("hold_reply", 0) > before)
        (latest,) = ledger.query("SELECT number FROM invoices ORDER BY id DESC LIMIT 1")
        _, run = self._runs[latest["number"]]
        (owner,) = fleet.wait_for("the writer's name", lambda: (fleet.owner_of(run.id),))
        return owner

    def _submit(self, invoices: Sequence[Invoice]) -> None:
        for invoice in invoices:
            # While Redis is away this asks again with the same key, as a user's script would.
            run = self._fleet.wait_for(
                "a submit",
                lambda i=invoice: self._fleet.client.submit(self._capability, i, key=i["number"]),
            )
            self._runs[invoice["number"]] = (invoice, run)

    def _open(self) -> int:
        counts = self._fleet.wait_for(
            "the counts", lambda: (self._fleet.client.broker.lists.counts(),)
        )
        return sum(count for status, count in counts[0].items() if status not in EXIT_CODES)

    def _wait_for_backlog(self, limit: int) -> None:
        while (backlog := self._open()) > limit:
            self._fleet.wait_for("a run to finish", lambda was=backlog: self._open() < was)
