"""The short form of `./run simulate`, and proof that its oracle can fail."""

import subprocess
import sys

import pytest

from deskhand.benchmarks.simulate.app import OrderApp, Record
from deskhand.benchmarks.simulate.campaign import rule_names, switched_off, tally
from deskhand.benchmarks.simulate.exclusions import EXCLUSIONS, exclusion
from deskhand.benchmarks.simulate.generate import generate
from deskhand.benchmarks.simulate.oracle import violations
from deskhand.benchmarks.simulate.scenario import Crash, Scenario, Shape, WriteBehaviour
from deskhand.benchmarks.simulate.trial import play
from deskhand.capabilities.runs.progress import Ending

RIGHT = Record("PO-1741", "25.00")
RECONCILED = Shape(reconcile=True)
DROPPED, LOST_REPLY, FAILED = (
    WriteBehaviour(None, writes=False),
    WriteBehaviour(None),
    WriteBehaviour(500, writes=False),
)
KILLED = Crash("kill", call=0, after_intent=True, after_s=3)
NEEDS_THE_RULE = {
    "split": Scenario(Shape(reconcile=True, shallow=True), "two_part", (FAILED,)),
    "refused": Scenario(Shape(refusal="profile"), refuses=200),
    "nothing_left": Scenario(delay_s=12),
    "confirm": Scenario(RECONCILED._replace(confirm=True), "desktop", (FAILED,), optimistic=True),
    "proven": Scenario(),
    "proven_by_screen": Scenario(transport="desktop"),
    "ask": Scenario(RECONCILED, fates=(LOST_REPLY,)),
    "found": Scenario(RECONCILED, fates=(LOST_REPLY,)),
    "unsettled": Scenario(RECONCILED, fates=(WriteBehaviour(504, write_s=17),)),
    "by_hand": Scenario(
        RECONCILED, fates=(LOST_REPLY,), operator="resume", by_hand="wrong_ref", crashes=(KILLED,)
    ),
    "distrusted": Scenario(RECONCILED, fates=(LOST_REPLY,), blind=True, distrusted=True),
    "lost": Scenario(RECONCILED, fates=(DROPPED,)),
    "refused_and_absent": Scenario(
        RECONCILED._replace(refusal="profile"), "fetch", refuses=200, analytics=503
    ),
    "rejected": Scenario(RECONCILED, refuses=422),
}
DEFEATS_THE_ENGINE = {
    "blind reconcile, lost answer": Scenario(RECONCILED, fates=(LOST_REPLY,), blind=True),
    "blind precheck": Scenario(RECONCILED._replace(precheck=True), blind=True, exists=True),
    "false banner, no request": Scenario(transport="socket", fates=(DROPPED,), optimistic=True),
    "page retries, no request": Scenario(
        transport="desktop", fates=(LOST_REPLY,), page_retries=True
    ),
    "false refusal, no request": Scenario(
        Shape(refusal="profile"), "desktop", (WriteBehaviour(500),), errors_as_refusals=True
    ),
    "late list, no request": Scenario(
        RECONCILED._replace(precheck=True),
        "desktop",
        list_by_script=True,
        list_lag_s=8,
        exists=True,
    ),
    "shallow reconcile, wrong record": Scenario(
        Shape(reconcile=True, shallow=True), "two_part", (LOST_REPLY,), header_fails=True
    ),
}
ONCE_WENT_WRONG = {
    "a banner before a delayed post that meets the login": Scenario(
        Shape(loop=True), "fetch", (WriteBehaviour(302, writes=False),), optimistic=True, delay_s=3
    ),
    "a post that is delayed past the step's time": Scenario(
        transport="fetch", optimistic=True, delay_s=12
    ),
    "lines that are refused with a 200 after their header": Scenario(
        Shape(refusal="profile"), "two_part", refuses=200
    ),
    "a failing analytics call before a delayed post": Scenario(
        RECONCILED, delay_s=3, analytics=503
    ),
    "a delayed post that is verified before it leaves": Scenario(
        transport="fetch", optimistic=True, delay_s=12, operator="verify", by_hand="right"
    ),
    "a banner that is taken back after the step's time": Scenario(
        transport="fetch", fates=(WriteBehaviour(200, reply_s=17),), refuses=200, optimistic=True
    ),
    "GET that reloads, undeclared POST": Scenario(transport="get", reload_s=0.02, analytics=204),
    "a delayed write whose values a draft has sent already": Scenario(
        transport="script", optimistic=True, delay_s=12, autosave=True
    ),
    "a desktop's precheck on a list that is still loading": Scenario(
        RECONCILED._replace(precheck=True),
        "desktop",
        list_by_script=True,
        list_lag_s=0.5,
        exists=True,
    ),
    "a mistyped record that is verified": Scenario(operator="verify", by_hand="wrong_ref"),
    "a loop whose last round is reconciled": Scenario(
        Shape(loop=True, reconcile=True), fates=(WriteBehaviour(), LOST_REPLY)
    ),
    "a blocked form whose commit has no proof": Scenario(Shape(proof="none"), bad_email=True),
}


def test_no_generated_run_breaks_a_promise():
    total = tally(range(1000))
    assert total.seeds == {}
    assert total.promised > total.runs / 4
    assert {"success", "in_doubt", "refused", "app_refused", "rehearsed"} <= set(total.endings)


@pytest.mark.parametrize("name", ONCE_WENT_WRONG)
def test_a_rare_combination_keeps_the_promises(name):
    assert play(ONCE_WENT_WRONG[name]).violations == []


def test_the_right_record_entered_by_hand_is_verified():
    trial = play(Scenario(operator="verify", by_hand="right"))
    assert (trial.ending.status, trial.records) == ("success", [RIGHT])


@pytest.mark.parametrize("rule", rule_names())
def test_each_rule_of_the_tracker_is_needed(rule):
    scenario = NEEDS_THE_RULE[rule]
    assert exclusion(scenario) is None
    assert not play(scenario).violations
    with switched_off(rule):
        assert play(scenario).violations


@pytest.mark.parametrize("name", [each.name for each in EXCLUSIONS])
def test_what_is_left_out_does_defeat_the_engine(name):
    scenario = DEFEATS_THE_ENGINE[name]
    assert exclusion(scenario).name == name
    assert play(scenario).violations


@pytest.mark.parametrize(
    ("records", "status", "written", "expected"),
    [
        ([RIGHT], "success", "all", []),
        ([RIGHT, RIGHT], "in_doubt", "unknown", ["written twice"]),
        ([RIGHT, Record("PO-1471", "25.00")], "in_doubt", "unknown", ["written twice"]),
        ([Record("PO-1741", "99.00")], "success", "all", ["success without the right write"]),
        ([Record("PO-1741", None)], "success", "all", ["success without the right write"]),
        ([RIGHT], "failure", "none", ["written: none, though it wrote"]),
        ([], "failure", "all", ["written: all, though it did not"]),
    ],
)
def test_the_oracle_goes_by_the_records(records, status, written, expected):
    scenario = Scenario(other_words=True)
    app = OrderApp(scenario, print)
    app.records = records
    assert list(violations(scenario, app, Ending(status=status, written=written))) == expected


def test_doubt_after_a_benign_fault_is_a_violation():
    scenario = Scenario(RECONCILED, fates=(WriteBehaviour(None),))
    app = OrderApp(scenario, print)
    app.records = [RIGHT]
    ending = Ending(status="in_doubt", written="unknown")
    assert list(violations(scenario, app, ending)) == ["success was promised"]


def test_a_seed_replays_with_the_same_timeline_in_another_process():
    seed = next(n for n in range(1000) if generate(n).crashes and generate(n).by_hand)
    command = [sys.executable, "-P", "-m", "deskhand.benchmarks.simulate", "--seed", str(seed)]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    timeline = play(generate(seed), seed).timeline
    assert "\n".join(f"{at:8.3f}  {line}" for at, line in timeline) in printed
    assert any("app gets" in line for _, line in timeline)
