"""The table of verdicts, tried on every combination of facts."""

from itertools import product
from typing import get_args

import pytest

from deskhand.capabilities.runs.progress import CommitFacts, Delivery
from deskhand.jobs.replay.commits.verdicts import NOT_WRITTEN, RULES, ReconcileFacts, decide

BOTH = (False, True)
COMMITS = [
    CommitFacts(delivery=delivery, all_answered=answered, proof=p, refusal=r, by_hand=h)
    for delivery, answered, p, r, h in product(get_args(Delivery), BOTH, BOTH, BOTH, BOTH)
    # The tracker reports neither of these.
    if not (answered and delivery == "unknown") and not (h and delivery == "none")
]
LOOKS = [ReconcileFacts()] + [
    ReconcileFacts(True, *rest)
    for rest in product(BOTH, BOTH, (None, "done", "not_done", "neither"), BOTH, BOTH)
]
CASES = [(commit, look, decide(commit, look)) for commit, look in product(COMMITS, LOOKS)]


def where(*verdicts):
    cases = [(commit, look) for commit, look, rule in CASES if rule.verdict in verdicts]
    assert cases
    return cases


def test_written_needs_the_proof_and_no_failed_request_or_else_the_record():
    for commit, look in where("written"):
        unfailed = commit.delivery in ("accepted", "unseen", "unjudged", "none")
        assert look.finding == "done" or (commit.proof and unfailed and look.finding is None)
        assert commit.delivery != "split"


def test_a_write_is_sent_again_only_if_it_was_lost_and_a_trusted_look_misses_it_late_enough():
    for commit, look in where("send_again"):
        assert commit.delivery in ("lost", "unknown")
        assert (look.finding, look.settled, look.distrusted) == ("not_done", True, False)


def test_nothing_that_an_operator_may_have_written_is_called_not_written():
    assert not any(commit.by_hand for commit, _ in where(*NOT_WRITTEN))


def test_an_accepted_write_is_called_not_written_only_on_the_apps_own_refusal():
    for commit, _ in where(*NOT_WRITTEN):
        assert commit.refusal or commit.delivery not in ("accepted", "mixed", "unseen", "unjudged")


def test_confirm_never_lets_the_screen_alone_decide():
    for _, look in where("written"):
        assert look.finding == "done" or not (look.confirms and look.can_go_on)


def test_the_reconcile_is_asked_only_where_it_exists_and_has_not_answered():
    assert all(look.exists and look.finding is None for _, look in where("ask"))


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_no_rule_is_hidden_by_those_above_it(rule):
    assert any(decided is rule for _, _, decided in CASES)
