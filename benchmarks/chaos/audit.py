"""The verdict, from the ledger's own database."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ...capabilities.runs.result import Result

Invoice = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Audit:
    """Each list holds invoice numbers."""

    statuses: dict[str, int]
    posted: int
    duplicates: list[str]
    missing: list[str]
    """Not in the ledger. Without reconcile, `in_doubt` accounts for such a one."""
    false_successes: list[str]
    """Called a success, and not in the ledger with its values and the voucher that was returned."""
    hidden_writes: list[str]
    """In the ledger, and called neither a success nor `in_doubt`. Without reconcile, a run whose
    browser died after its verified write can only fail, and is right if it says that it wrote."""
    unfinished: list[str]

    @property
    def clean(self) -> bool:
        wrong = (self.duplicates, self.missing, self.false_successes, self.hidden_writes)
        return not any((*wrong, self.unfinished))


def audit(
    runs: Iterable[tuple[Invoice, Result]], ledger: Iterable[Invoice], *, reconcile: bool
) -> Audit:
    posted: defaultdict[str, list[Invoice]] = defaultdict(list)
    for entry in ledger:
        posted[entry["number"]].append(entry)
    report = Audit({}, len(posted), [n for n in posted if len(posted[n]) > 1], [], [], [], [])
    statuses: Counter[str] = Counter()
    for invoice, result in runs:
        number = invoice["number"]
        entries = posted[number]
        statuses[result.status] += 1
        if not result.finished:
            report.unfinished.append(number)
        if not entries and (reconcile or result.status != "in_doubt"):
            report.missing.append(number)
        if result.status == "success":
            if not any(_bears_out(entry, invoice, result) for entry in entries):
                report.false_successes.append(number)
        elif entries and result.status != "in_doubt" and (reconcile or result.written != "all"):
            report.hidden_writes.append(number)
    report.statuses.update(statuses)
    return report


def _bears_out(entry: Invoice, invoice: Invoice, result: Result) -> bool:
    claimed = {**invoice, "voucher": None, "total": None, **result.outputs}
    return all(entry[name] == value for name, value in claimed.items())
