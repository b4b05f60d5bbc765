"""The verdict on a commit: a pure function of the facts, written as a table.

The first rule that fits decides. If none does, the commit is in doubt.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ....capabilities.runs.progress import CommitFacts

Finding = Literal["done", "not_done", "neither"]
CommitVerdict = Literal[
    "written", "not_sent", "refused", "send_again", "app_refused", "ask", "wait", "in_doubt"
]
"""`ask` means to run the reconcile, and `wait` to run it again once `settle_s` has passed."""

NOT_WRITTEN: tuple[CommitVerdict, ...] = ("not_sent", "refused", "send_again", "app_refused")


@dataclass(frozen=True, slots=True)
class ReconcileFacts:
    """What the commit's reconcile can say, or has said."""

    exists: bool = False
    confirms: bool = False
    """It has `confirm: true`."""
    can_go_on: bool = True
    """The run could go on after a look: the commit is the last, or has `resume_at`."""
    finding: Finding | None = None
    """None until it has been asked."""
    settled: bool = False
    """The look began after `settle_s` had passed."""
    distrusted: bool = False
    """It has failed to find a record that was certainly written."""
    prechecks: bool = False
    """It found no such record before the run, so one that it finds now is this run's."""


@dataclass(frozen=True, slots=True)
class VerdictRule:
    """One row of the table."""

    name: str
    verdict: CommitVerdict
    fits: Callable[[CommitFacts, ReconcileFacts], bool]
    reason: str
    """For the timeline, and for the error of a run that ends on it."""


_NO_ANSWER_TO_JUDGE = ("none", "unjudged")


def _proven(commit: CommitFacts, look: ReconcileFacts) -> bool:
    return commit.proof and not commit.refusal and look.finding is None


def _turned_down(commit: CommitFacts) -> bool:
    """Apps answer so to a duplicate, and the record that is found may then be an older one."""
    said_no = commit.delivery == "rejected" or (commit.refusal and commit.delivery == "mixed")
    return said_no and not commit.proof


def _absent(look: ReconcileFacts) -> bool:
    return look.finding == "not_done"


RULES: tuple[VerdictRule, ...] = (
    VerdictRule(
        "split",
        "in_doubt",
        lambda c, _: c.delivery == "split",
        "The app accepted one part of the write and not another.",
    ),
    VerdictRule(
        "refused",
        "refused",
        lambda c, _: c.refusal and c.all_answered and not (c.proof or c.by_hand),
        "The write was refused.",
    ),
    VerdictRule(
        "nothing_left",
        "not_sent",
        lambda c, r: c.delivery == "none" and (not c.proof or _absent(r)),
        "No request left the browser.",
    ),
    VerdictRule(
        "confirm",
        "ask",
        lambda c, r: (
            _proven(c, r)
            and r.exists
            and r.can_go_on
            and (r.confirms or c.by_hand or c.sent_again or c.delivery in _NO_ANSWER_TO_JUDGE)
        ),
        "The screen alone is not enough.",
    ),
    VerdictRule(
        "proven",
        "written",
        lambda c, r: _proven(c, r) and c.delivery == "accepted",
        "The app accepted every request and showed the proof.",
    ),
    VerdictRule(
        "proven_by_screen",
        "written",
        lambda c, r: _proven(c, r) and c.delivery in ("unseen", *_NO_ANSWER_TO_JUDGE),
        "The app showed the proof, and there is no request to judge by.",
    ),
    VerdictRule(
        "ask",
        "ask",
        lambda _, r: r.exists and r.finding is None,
        "Only the reconcile can tell.",
    ),
    VerdictRule(
        "found",
        "written",
        lambda c, r: r.finding == "done" and (r.prechecks or not _turned_down(c)),
        "The reconcile found the record.",
    ),
    VerdictRule(
        "unsettled",
        "wait",
        lambda _, r: r.finding in ("not_done", "neither") and not r.settled,
        "The write is not in the app yet, and may still land.",
    ),
    VerdictRule(
        "by_hand",
        "in_doubt",
        lambda c, r: _absent(r) and c.by_hand,
        "The reconcile does not find the record, but an operator may have written it differently.",
    ),
    VerdictRule(
        "distrusted",
        "in_doubt",
        lambda _, r: _absent(r) and r.distrusted,
        "The reconcile does not find the record, but it has missed a written record before.",
    ),
    VerdictRule(
        "lost",
        "send_again",
        lambda c, r: _absent(r) and c.delivery in ("lost", "unknown"),
        "The app did not take the write, and the reconcile does not find it.",
    ),
    VerdictRule(
        "refused_and_absent",
        "refused",
        lambda c, r: _absent(r) and c.refusal,
        "The write was refused, and the reconcile does not find it.",
    ),
    VerdictRule(
        "rejected",
        "app_refused",
        lambda c, r: _absent(r) and c.delivery == "rejected",
        "The app refused the write, and the reconcile does not find it.",
    ),
)

_ANYTHING_ELSE = VerdictRule(
    "anything_else", "in_doubt", lambda _c, _r: True, "Nothing shows whether the write was made."
)


def decide(commit: CommitFacts, look: ReconcileFacts) -> VerdictRule:
    """The rule that decides this commit."""
    return next((rule for rule in RULES if rule.fits(commit, look)), _ANYTHING_ELSE)
