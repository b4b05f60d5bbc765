"""The ownership lock and approvals, with scripted workers and scripted people."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from deskhand import Conflict
from deskhand.broker.errors import Forbidden
from deskhand.capabilities.runs.live_view import OperatorInput
from deskhand.capabilities.runs.result import Approval, Handoff
from support.waiting import eventually

ASKED = Approval(digest="plain", step="post", action="Post it", roles=("supervisor",), ttl_s=900)


@pytest.fixture
def parked(rig):
    run = rig.submit()
    assignment = rig.worker().take()
    assignment.lease.park(Handoff(reason="Confirm."), 600, frees_slot=True)
    return run, assignment


def typing(epoch):
    return OperatorInput(epoch=epoch, type="text", text="canary")


def audited(rig):
    return [(entry.action, entry.by) for entry in reversed(rig.broker.lists.audit().items)][2:]


def test_of_racing_claims_one_wins(rig, parked):
    run, _ = parked
    before = run.info().epoch

    def claim(name):
        with suppress(Conflict):
            return rig.broker.operator_controls.claim(run.id, name), name

    with ThreadPoolExecutor(8) as pool:
        (winner,) = filter(None, pool.map(claim, "abcdefgh"))
    assert winner == (before + 1, run.info().holder)
    assert (run.result().status, run.result().handoff.reason) == ("waiting_operator", "Confirm.")


def test_a_run_with_no_screen_cannot_be_claimed(rig):
    run = rig.submit()
    with pytest.raises(Conflict, match="queued"):
        rig.broker.operator_controls.claim(run.id, "ann")
    rig.worker().take().lease.request_approval(ASKED, 900, frees_slot=True)
    with pytest.raises(Conflict, match="waiting_approval"):
        rig.broker.operator_controls.claim(run.id, "ann")


def test_only_the_holders_input_under_the_current_epoch_reaches_the_worker(rig, parked):
    (run, assignment), desk = parked, rig.broker.operator_controls
    old = desk.claim(run.id, "ann")
    desk.send(run.id, typing(old), "ann")
    assert "canary" not in repr(rig.dump())
    desk.release(run.id, old, "ann")
    new = desk.claim(run.id, "bob")
    for epoch, by in ((old, "ann"), (old, "bob"), (new, "ann")):
        with pytest.raises(Conflict):
            desk.send(run.id, typing(epoch), by)
        with pytest.raises(Conflict):
            desk.abort(run.id, epoch, by)
        with pytest.raises(Conflict):
            desk.hand_back(run.id, epoch, "resume", by)
    desk.send(run.id, typing(new), "bob")
    assert assignment.lease.poll().inputs == (typing(new),)


def test_a_refused_resume_gives_the_reason_and_leaves_the_lock(rig, parked):
    (run, assignment), desk = parked, rig.broker.operator_controls
    epoch = desk.claim(run.id, "ann")
    with ThreadPoolExecutor(1) as pool:
        refused = pool.submit(desk.hand_back, run.id, epoch, "resume", "ann", 90)
        assignment.lease.answer(
            eventually(lambda: assignment.lease.poll().hand_back_id), "Still open."
        )
        with pytest.raises(Conflict, match="Still open"):
            refused.result()
        assert (run.info().holder, run.info().epoch) == ("ann", epoch)
        accepted = pool.submit(desk.hand_back, run.id, epoch, "verify", "ann", 90)
        wish = eventually(lambda: assignment.lease.poll().hand_back_id)
        assert assignment.lease.answer(wish, None).state == "verify"
        accepted.result()
    assert (run.result().status, run.info().holder, run.info().epoch) == (
        "running",
        None,
        epoch + 1,
    )
    assert audited(rig) == [("claimed", "ann"), ("resume_refused", "ann"), ("verified", "ann")]
    assert "Still open" not in repr([run.events(), rig.broker.lists.audit()])


def test_a_resume_that_the_worker_does_not_answer_is_withdrawn(rig, parked):
    run, assignment = parked
    epoch = rig.broker.operator_controls.claim(run.id, "ann")
    with pytest.raises(Conflict, match="has not checked"):
        rig.broker.operator_controls.hand_back(run.id, epoch, "resume", "ann", timeout=0.05)
    assert assignment.lease.poll().hand_back_request is None


def test_an_operator_who_walks_away_loses_the_lock_and_the_handoff_then_times_out(rig, parked):
    (run, assignment), desk = parked, rig.broker.operator_controls
    epoch = desk.claim(run.id, "ann")
    for _ in range(25):
        rig.skip(30)
        desk.send(run.id, typing(epoch), "ann")
    assert assignment.lease.poll().holder == "ann"
    rig.skip(60)
    with pytest.raises(Conflict, match="lapsed"):
        desk.send(run.id, typing(epoch), "ann")
    assert (assignment.lease.poll().state, run.info().holder) == ("parked", None)
    rig.skip(600)
    assert assignment.lease.poll().state == "unanswered"


async def test_an_open_live_view_keeps_the_lock(rig, parked):
    run, assignment = parked
    rig.broker.operator_controls.claim(run.id, "ann")
    rig.skip(40)
    assert assignment.lease.poll().watchers == 0
    view = rig.broker.operator_controls.watch(run.id, "ann")
    assert (await anext(view)).status == "waiting_operator"
    rig.skip(40)
    state = assignment.lease.poll()
    assert (state.holder, state.watchers) == ("ann", 1)
    rig.workers[0].finish(assignment)
    assert [update.status async for update in view] == ["success"]


def test_an_abort_reaches_the_worker(rig, parked):
    run, assignment = parked
    rig.broker.operator_controls.abort(
        run.id, rig.broker.operator_controls.claim(run.id, "ann"), "ann"
    )
    assert assignment.lease.poll().state == "cancelled"


def test_a_workers_death_during_a_handoff_ends_the_lock_and_requeues_the_run(rig, parked):
    run, assignment = parked
    epoch = rig.broker.operator_controls.claim(run.id, "ann")
    rig.expire(assignment)
    with pytest.raises(Conflict):
        rig.broker.operator_controls.send(run.id, typing(epoch), "ann")
    assert (run.result().status, run.result().handoff, run.info().holder) == ("queued", None, None)


@pytest.fixture
def asking(rig):
    run = rig.submit(by="sam")
    assignment = rig.worker().take()
    assert ask(assignment) == "waiting"
    return run, assignment


def ask(assignment, approval=ASKED):
    return assignment.lease.request_approval(approval, approval.ttl_s, frees_slot=True).state


def decide(rig, run, approved=True, **changes):
    terms = {"digest": run.result().approval.digest, "by": "sue", "roles": ["supervisor"]}
    rig.broker.approvals.decide(run.id, approved, **terms | changes)


def shelve(rig, assignment):
    assignment.lease.suspend()
    rig.workers[0].held.clear()


def test_an_approval_needs_the_role_the_digest_and_a_second_person(rig, asking):
    run, assignment = asking
    with pytest.raises(Forbidden, match="needs the role supervisor"):
        decide(rig, run, roles=["admin", "operator"])
    with pytest.raises(Forbidden, match="somebody else"):
        decide(rig, run, by="sam")
    with pytest.raises(Conflict, match="digest"):
        decide(rig, run, digest=ASKED.digest)
    assert ask(assignment) == "waiting"


def test_an_approval_is_used_once_and_is_on_the_record(rig, asking):
    run, assignment = asking
    digest = run.result().approval.digest
    decide(rig, run, reason="Checked.")
    with pytest.raises(Conflict):
        rig.broker.approvals.decide(run.id, True, digest, "sue", ["supervisor"])
    assert [ask(assignment), ask(assignment)] == ["approved", "waiting"]
    assert audited(rig) == [("approved", "sue")]
    assert run.events()[-1].detail == {"by": "sue", "reason": "Checked."}


def test_an_approval_outlives_the_screen_but_covers_only_what_was_shown(rig, asking):
    run, assignment = asking
    shelve(rig, assignment)
    assert (run.result().status, run.info().worker) == ("waiting_approval", None)
    decide(rig, run)
    replayed = rig.workers[0].take()
    assert ask(replayed, ASKED.model_copy(update={"digest": "other values"})) == "waiting"
    assert ask(replayed) == "approved"


def test_an_approval_given_while_the_screen_closes_is_not_lost(rig, asking):
    run, assignment = asking
    decide(rig, run)
    shelve(rig, assignment)
    assert ask(rig.workers[0].take()) == "approved"


def test_an_approval_that_is_not_used_in_time_expires(rig, asking):
    run, assignment = asking
    decide(rig, run)
    rig.skip(900)
    assert ask(assignment) == "waiting"


def test_a_request_that_nobody_answers_expires_on_the_worker(rig, asking):
    run, assignment = asking
    rig.skip(900)
    with pytest.raises(Conflict, match="too late"):
        decide(rig, run)
    assert ask(assignment) == "expired"


@pytest.mark.parametrize(
    ("happening", "status", "code"),
    [
        (lambda rig, run: rig.skip(900), "failure", "approval_required"),
        (lambda rig, run: decide(rig, run, False), "failure", "approval_rejected"),
        (lambda rig, run: run.cancel(), "aborted", "cancelled"),
    ],
)
def test_a_run_that_waits_off_its_worker_still_ends(rig, asking, happening, status, code):
    run, assignment = asking
    shelve(rig, assignment)
    happening(rig, run)
    rig.sweep()
    result = run.result()
    assert (result.status, result.error.code, result.written) == (status, code, "none")


def test_a_rejection_stands_even_if_the_worker_dies_before_it_hears(rig, asking):
    run, assignment = asking
    decide(rig, run, False, reason="Too much.")
    rig.expire(assignment)
    assert run.result().error.message == "The approval was rejected. Too much."


def test_a_batch_is_approved_together_for_a_while_and_not_by_its_submitter(rig):
    worker, batch = rig.worker(3), rig.batch(3, by="sam")
    first, second, third = worker.take_all()
    ask(first)
    with pytest.raises(Forbidden):
        rig.broker.approvals.approve_batch(batch.id, "sam")
    assert rig.broker.approvals.approve_batch(batch.id, "ada", roles=["admin", "supervisor"]) == 1
    assert [ask(first), ask(second)] == ["approved", "approved"]
    rig.skip(900)
    assert ask(third) == "waiting"


def test_a_rules_role_is_needed_through_the_batch_too(rig):
    worker, batch = rig.worker(4), rig.batch(4, by="sam")
    large, small, later_large, later_small = worker.take_all()
    for_any_admin = ASKED.model_copy(update={"roles": ()})
    ask(large)
    with pytest.raises(Forbidden, match="needs the role supervisor"):
        rig.broker.approvals.approve_batch(batch.id, "ada", roles=["admin"])
    assert (ask(small, for_any_admin), audited(rig).count(("batch_approved", "ada"))) == (
        "waiting",
        0,
    )
    assert rig.broker.approvals.approve_batch(batch.id, "ada", roles=["admin"]) == 1
    assert [ask(large), ask(later_large)] == ["waiting", "waiting"]
    assert [ask(small, for_any_admin), ask(later_small, for_any_admin)] == ["approved", "approved"]


def test_a_notice_comes_until_it_is_acknowledged(rig, parked):
    (run, assignment), notices = parked, rig.broker.notices
    rig.workers[0].finish(assignment)
    needed, finished = notices.read("one", 0)
    assert [(n.kind, n.status, n.run_id) for n in (needed, finished)] == [
        ("needs_person", "waiting_operator", run.id),
        ("finished", "success", run.id),
    ]
    assert notices.read("two", 0) == []
    notices.ack(needed.id)
    assert notices.read("two", 0, again_after_s=0) == [finished]


@pytest.mark.parametrize(("by", "takes_over"), [("ann", True), (None, True), ("bob", False)])
def test_only_its_submitter_or_a_holder_of_the_key_takes_a_paused_batch_over(rig, by, takes_over):
    first = rig.batch(2, key_column="number", by="ann")
    first.pause()
    worker = rig.worker()
    second = rig.batch(3, key_column="number", by=by)
    assert worker.work() == (["0", "1", "2"] if takes_over else ["2"])
    second.cancel()
    first.resume()
    assert worker.work() == ([] if takes_over else ["0", "1"])
