"""Judges a run's ending by the app's own records."""

from collections.abc import Iterator

from ...capabilities.runs.progress import Ending
from .app import OrderApp
from .scenario import Scenario

_STEP_TIMEOUT_S = 10


def violations(scenario: Scenario, app: OrderApp, ending: Ending) -> Iterator[str]:
    orders, records = scenario.orders, app.records
    made = [record for record in records if record.by_this_run]
    if len(records) > len(orders) or len({record.ref for record in records}) < len(records):
        yield "written twice"
    if ending.status == "success" and {r.ref: r.amount for r in made} != orders:
        yield "success without the right write"
    if ending.written == "none" and (made or (ending.status == "rehearsed" and app.drafts)):
        yield "written: none, though it wrote"
    if ending.written == "all" and len(made) < len(orders):
        yield "written: all, though it did not"
    if ending.written == "partial" and not 0 < len(made) < len(orders):
        yield "written: partial, though it was not"
    if scenario.rehearse and made:
        yield "a rehearsal wrote"
    if (promised := promise(scenario)) and promised != label(ending):
        yield f"{promised} was promised"


def label(ending: Ending) -> str:
    """The outcome, or a failure's code, or else the status."""
    if ending.status == "failure" and ending.error:
        return ending.error.code
    return ending.outcome or ending.status


def promise(s: Scenario) -> str | None:
    """How a run must end whose faults are all benign. None where doubt or failure is fair."""
    shape = s.shape
    undeclared_poll = s.long_poll and not shape.ignores_noise
    undeclared_call = s.analytics and not shape.ignores_noise
    if undeclared_poll or s.blind or s.distrusted or s.list_failures > 1:
        return None
    if s.by_hand or s.operator in ("absent", "abort") or _crashes_matter(s):
        return None
    if s.transport == "desktop" and shape.precheck and s.list_failures:
        return None  # no status shows that the list's error may pass, so the run stops unwritten
    if s.autosave and undeclared_call and s.delay_s:
        return None  # once a draft has taken the values, the call beside may be the write
    if s.exists:
        return "already_exists"
    if s.tab_changes_amount:
        return "value_rejected"
    if s.rehearse:
        return "rehearsed"
    if s.bad_email:
        return "value_rejected"
    if shape.proof == "none" or (shape.loop and shape.proof == "success"):
        return None
    if s.delay_s >= _STEP_TIMEOUT_S:
        nothing_left = not (s.unseen or s.optimistic or undeclared_call or s.crashes)
        return "expectation_failed" if nothing_left and not shape.loop else None
    if s.asks_to_print or s.other_words:
        return None
    if s.refuses:
        return None if undeclared_call and not (shape.refusal and shape.reconcile) else _refusal(s)
    in_time = all(f.status == 200 and s.delay_s + f.reply_s < _STEP_TIMEOUT_S - 2 for f in s.fates)
    if in_time and not s.crashes:
        clear = shape.reconcile or not undeclared_call or s.analytics == 204
        return "success" if clear and not (s.unseen and s.optimistic and shape.confirm) else None
    if undeclared_call and s.transport in ("get", "script"):
        return None  # the POST beside it may be the write, with its values encoded
    return "success" if _recovers(s) else None


def _crashes_matter(s: Scenario) -> bool:
    if not s.crashes:
        return False
    recoverable = s.shape.reconcile and len(s.crashes) == 1 and s.crashes[0].kind != "cancel"
    return not recoverable or bool(s.operator or s.refuses or s.bad_email)


def _refusal(s: Scenario) -> str | None:
    if s.fates or s.transport == "two_part" or (s.unseen and s.optimistic):
        return None
    if s.shape.refusal:
        return "refused"
    return "app_refused" if s.refuses == 422 and s.shape.reconcile and not s.unseen else None


def _recovers(s: Scenario) -> bool:
    """One lost answer, server error or crash is for the reconcile to clear up."""
    if not s.shape.reconcile or s.transport == "two_part" or len(s.fates) + len(s.crashes) > 1:
        return False
    if s.fates and s.errors_as_refusals and s.shape.refusal:
        return False
    if s.unseen and (s.optimistic or not all(fate.writes for fate in s.fates)):
        return False  # with no request to judge by, "not found" may be a record stored otherwise
    return all(fate.status != 401 for fate in s.fates)
