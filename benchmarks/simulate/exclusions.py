"""The combinations that are never run, since no client could tell them from harmless ones."""

from collections.abc import Callable
from dataclasses import dataclass

from .scenario import Scenario


@dataclass(frozen=True, slots=True)
class Exclusion:
    """One way in which an app can defeat the guarantees."""

    name: str
    reason: str
    fits: Callable[[Scenario], bool]


def exclusion(scenario: Scenario) -> Exclusion | None:
    return next((each for each in EXCLUSIONS if each.fits(scenario)), None)


def _writes_without_saying_so(s: Scenario) -> bool:
    return any(fate.writes and fate.status != 200 for fate in s.fates)


def _may_lose_the_answer(s: Scenario) -> bool:
    """The write may land with no answer to it that the run can see in time."""
    late = s.delay_s + max((fate.reply_s for fate in s.fates), default=0) >= 9
    cut_short = bool(s.crashes) or s.asks_to_print
    return _writes_without_saying_so(s) or late or cut_short


def _may_not_write(s: Scenario) -> bool:
    return bool(s.refuses) or any(not fate.writes for fate in s.fates)


def _may_stop_after_the_header(s: Scenario) -> bool:
    refused_unseen = s.refuses == 200 and not s.shape.refusal
    return s.header_fails or refused_unseen or bool(s.crashes or s.by_hand) or s.asks_to_print


EXCLUSIONS: tuple[Exclusion, ...] = (
    Exclusion(
        "blind reconcile, lost answer",
        "A reconcile that can't find the record, and that no audit has caught yet, says the same "
        "of a write whose answer was lost as of one that never arrived.",
        lambda s: s.blind and not s.distrusted and _may_lose_the_answer(s),
    ),
    Exclusion(
        "blind precheck",
        "A precheck that can't find the record sees an app that does not have it.",
        lambda s: s.blind and s.exists,
    ),
    Exclusion(
        "false banner, no request",
        "On a desktop or a WebSocket, a banner that comes before a write that fails or is still "
        "to be sent is all there is to see, unless the reconcile has `confirm`.",
        lambda s: (
            s.unseen
            and s.optimistic
            and (_may_not_write(s) or s.delay_s > 0)
            and (not s.shape.confirm or bool(s.by_hand))
        ),
    ),
    Exclusion(
        "page retries, no request",
        "A desktop app's or a WebSocket's second send can't be held back: the app writes twice.",
        lambda s: (
            s.unseen
            and s.page_retries
            and (_writes_without_saying_so(s) or any(fate.status is None for fate in s.fates))
        ),
    ),
    Exclusion(
        "false refusal, no request",
        "On a desktop or a WebSocket, an app that writes and then shows a declared refusal looks "
        "like one that refused.",
        lambda s: (
            s.unseen
            and s.errors_as_refusals
            and bool(s.shape.refusal)
            and _writes_without_saying_so(s)
        ),
    ),
    Exclusion(
        "late list, no request",
        "A desktop's list that says it is empty while it loads, or after it has failed to, looks "
        "like an empty list.",
        lambda s: (
            s.transport == "desktop"
            and s.list_by_script
            and (s.list_lag_s + s.list_timer_s > 1 or s.list_failures > 0)
        ),
    ),
    Exclusion(
        "shallow reconcile, wrong record",
        "A reconcile that looks only for the reference says `done` of a header whose lines were "
        "never sent or were refused in undeclared words, and of an order with a mistyped amount.",
        lambda s: (
            s.shape.shallow
            and (
                s.by_hand == "wrong_amount"
                or (s.transport == "two_part" and _may_stop_after_the_header(s))
            )
        ),
    ),
)
