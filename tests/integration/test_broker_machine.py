"""Whatever happens in whatever order, on a real Redis, the rules of a run's life hold."""

import json
from contextlib import suppress

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from deskhand import Conflict
from deskhand.broker.errors import LeaseLost
from deskhand.capabilities.runs.result import Approval, Handoff
from support.keys import unowned_keys
from support.rig import LEASE_S, Rig, capability, error, pending, profile

picks = st.integers(0, 5)
ASKED = Approval(digest="d", step="post", action="Post it")
ACTS = ("intend", "intend_blind", "finish", "fail", "fault", "wait", "park", "ask", "shelve")


class RunsLife(RuleBasedStateMachine):
    def __init__(self, fleet):
        super().__init__()
        fleet.server.redis.flushall()
        self.rig = Rig(fleet)
        self.runs = []
        self.attempts = []
        """Every one ever begun, so that stale ones go on acting."""
        self.owner = {}
        self.may_have_written = set()
        self.epochs = {}
        self.final = {}

    @initialize(limit=st.sampled_from([None, 1, 2]))
    def begin(self, limit):
        self.limit = limit
        self.rig.client.publish(profile(max_sessions=limit, max_attempts=3))
        self.rig.client.publish(capability(version=2, serialize_by="vendor"))
        self.workers = [self.rig.worker(2), self.rig.worker(2)]
        for vendor in "aab":
            self.submit(vendor)
        self.take(0)

    def pick(self, items, index):
        return items[-1 - index % len(items)]

    def begun(self, assignment):
        if assignment:
            run_id = assignment.lease.run.id
            assert run_id not in self.owner, "two owners at once"
            assert (assignment.lease.progress.pending is not None) == (
                run_id in self.may_have_written
            )
            self.owner[run_id] = assignment
            self.attempts.append(assignment)

    @precondition(lambda self: len(self.runs) < 6)
    @rule(vendor=st.sampled_from("abc"))
    def submit(self, vendor):
        self.runs.append(self.rig.submit(str(len(self.runs)), vendor=vendor))

    @rule(worker=picks)
    def take(self, worker):
        self.begun(self.pick(self.workers, worker).take())

    @rule(worker=picks, run=picks)
    def deliver_again(self, worker, run):
        worker, run = self.pick(self.workers, worker), self.pick(self.runs, run)
        if assignment := worker.post.take(run.id):
            worker.held[run.id] = assignment
        self.begun(assignment)

    @rule(worker=picks)
    def lose_a_message(self, worker):
        self.pick(self.workers, worker).fetch()

    @rule(attempt=picks, acts=st.lists(st.sampled_from(ACTS), min_size=1, max_size=3))
    def act(self, attempt, acts):
        assignment = self.pick(self.attempts, attempt)
        run_id = assignment.lease.run.id
        for act in acts:
            assignment.lease._lost = False  # a worker that has not noticed
            try:
                over = self.perform(assignment, act)
            except LeaseLost:
                assert self.owner.get(run_id) is not assignment, "the owner was refused"
            else:
                assert self.owner.get(run_id) is assignment, "a stale worker was heard"
                if over:
                    del self.owner[run_id]

    def perform(self, assignment, act):
        lease = assignment.lease
        if act.startswith("intend"):
            if not lease.save(pending(reconcilable=act == "intend"), intent=True):
                self.may_have_written.add(lease.run.id)
        elif act == "park":
            lease.park(Handoff(reason="Help."), 600, frees_slot=True)
        elif act == "ask":
            lease.request_approval(ASKED, 900, frees_slot=True)
        elif act == "shelve":
            if lease.request_approval(ASKED, 900, frees_slot=True).state == "waiting":
                return lease.progress.written == "none" and lease.suspend()
        elif act in ("fault", "wait"):
            return lease.retry(error("app_unreachable"), 0 if act == "wait" else None)
        else:
            outside = self.rig.worker(0)
            self.rig.workers.remove(outside)
            status = "success" if act == "finish" else "failure"
            return outside.finish(assignment, status, keep_session=act == "finish")
        return False

    @rule(attempt=picks)
    def lose_a_lease(self, attempt):
        assignment = self.pick(self.attempts, attempt)
        if self.owner.get(assignment.lease.run.id) is assignment:
            self.rig.expire(assignment)
            del self.owner[assignment.lease.run.id]

    @rule(seconds=st.sampled_from([70, LEASE_S / 2]))
    def let_time_pass(self, seconds):
        for worker in self.workers:
            worker.post.beat(2, [each.lease for each in self.owner.values()])
            worker.held = dict(self.owner)
        self.rig.skip(seconds)

    @rule(run=picks, act=st.sampled_from(["cancel", "claim", "approve", "reject"]))
    def a_person_acts(self, run, act):
        run = self.pick(self.runs, run)
        with suppress(Conflict):
            if act == "cancel":
                run.cancel()
            elif act == "claim":
                holder = run.info().holder
                self.rig.broker.operator_controls.claim(run.id, "ann")
                assert holder is None, "two holders at once"
            elif asked := run.result().approval:
                approvals = self.rig.broker.approvals
                approvals.decide(run.id, act == "approve", asked.digest, "ann", ["operator"])

    @precondition(lambda self: "in_doubt" in self.final.values())
    @rule(done=st.booleans())
    def resolve(self, done):
        run_id = next(run for run, status in self.final.items() if status == "in_doubt")
        self.rig.client.run(run_id).resolve(done)
        self.may_have_written.discard(run_id)
        del self.final[run_id]

    @invariant()
    def the_rules_hold(self):
        broker = self.rig.broker
        records = broker.runs.records([run.id for run in self.runs], "order")
        assert len(records) == len(self.runs), "a run was lost"
        for run in records:
            assert run.epoch >= self.epochs.get(run.id, 0), "an epoch fell"
            self.epochs[run.id] = run.epoch
            assert self.final.get(run.id, run.status) == run.status, "a final status changed"
            assert (run.worker is not None) == (run.id in self.owner)
            if run.result().finished:
                self.final[run.id] = run.status
                if run.id in self.may_have_written:
                    assert run.status in ("success", "in_doubt"), "a write was forgotten"
        owned = [each.spec.inputs["vendor"] for each in self.owner.values()]
        assert len(owned) == len(set(owned)), "runs that share a value overlap"
        seats = [json.loads(seat) for seat in self.rig.redis.hvals("dh1:seats:books")]
        assert self.limit is None or len(owned) <= len(seats) <= self.limit

    def teardown(self):
        """However things stand, a healthy fleet brings every run to an end."""
        if not self.runs:
            return
        assert unowned_keys(self.rig.redis) == []
        for worker in self.rig.workers:
            worker.die()
        healthy = self.rig.worker(2)
        for _ in range(4):
            self.rig.skip(LEASE_S)
            healthy.work()
        assert all(run.result().finished for run in self.runs)
        counts = self.rig.broker.lists.counts()
        assert sum(counts.values()) == len(self.runs)
        assert self.rig.redis.hget("dh1:app:books", "open") == "0"


def test_one_owner_at_a_time_epochs_only_rise_and_a_final_status_never_changes(fleet):
    run_state_machine_as_test(
        lambda: RunsLife(fleet),
        settings=settings(
            max_examples=60,
            stateful_step_count=40,
            deadline=None,
            derandomize=True,
            database=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
