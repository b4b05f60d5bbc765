"""The order of one attempt: find out what was written, do what is left, and check the end."""

from collections.abc import Sequence
from contextlib import suppress

from ...capabilities.model.steps import Step, path_to
from ...capabilities.runs.progress import Ending, Intent
from ...capabilities.runs.result import ErrorInfo, Fault, Status
from .attempt import Attempt
from .bindings import Unbound
from .commits.endings import doubt, refused
from .commits.reconcile import RecordDiffers, audit, reconcile, undecided
from .control_flow import FinishedByHand, LoginShown, OutcomeShown, Rehearsed
from .job import Again, AttemptResult, Finished
from .journal import PastLogin
from .screen.refusals import REFUSED
from .steps import outputs
from .steps.flow import Flow
from .steps.locate import look_ahead
from .steps.verify import ANSWER_S, await_answers, await_input_timers, conclude, confirm


class AttemptFlow:
    """Settles any pending commit, takes the steps that are left, and makes the ending."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._flow = Flow(attempt)
        self._caveat: str | None = None
        """What a success must say of how it is known."""

    async def run(self) -> AttemptResult:
        attempt = self._attempt
        attempt.bindings.store(attempt.tracker.progress.outputs)
        try:
            try:
                return await self._recover_or_start()
            except Rehearsed:
                await attempt.recorder.screenshot("before", attempt.cursor.step)
                attempt.recorder.event("rehearsed", attempt.cursor.step)
                return await self._end_early("rehearsed")
            except OutcomeShown as outcome:
                return await self._outcome(outcome)
            except FinishedByHand:
                attempt.recorder.event("verified", attempt.cursor.step)
                return await self._finished_by_hand()
        except LoginShown:
            raise Fault("session_expired", "The app asked for a login part-way.") from None

    async def reset(self) -> bool:
        """Whether the profile's steps brought the app to a clean state."""
        attempt = self._attempt
        if not attempt.profile.reset:
            return False
        try:
            with self._flow.waiter.ignoring("outcome"):
                await self._flow.steps(attempt.profile.reset)
        except (Fault, LoginShown, Rehearsed, OutcomeShown) as error:
            attempt.recorder.event("reset_failed", attempt.cursor.step, reason=str(error))
            return False
        return True

    async def _recover_or_start(self) -> AttemptResult:
        attempt, tracker = self._attempt, self._attempt.tracker
        looked = tracker.progress.pending is not None
        if looked and (verdict := await self._ask_the_reconcile(attempt.job.unsettled_s)):
            return verdict
        if (landed := tracker.progress.landed) is not None:
            return await self._go_on_after(landed, looked=looked)
        return await self._from_the_top()

    async def _ask_the_reconcile(self, unsettled_s: float) -> AttemptResult | None:
        """Have the pending commit judged with its finding. None if the run goes on."""
        attempt, tracker = self._attempt, self._attempt.tracker
        pending, stop, facts = tracker.progress.pending, tracker.progress.stop, tracker.facts
        assert pending is not None
        step = self._step(pending)
        try:
            finding, differs = await reconcile(attempt, self._flow, pending), None
        except RecordDiffers as fault:
            finding, differs = "done", fault
        if finding == "done":
            await attempt.recorder.screenshot("reconciled", step)
        rule = await tracker.judge(finding, settled=unsettled_s <= 0)
        if rule.verdict == "wait":
            error = stop or ErrorInfo(code="timeout", step=step.id, message=rule.reason)
            return Again(tracker.progress, error, wait_s=unsettled_s)
        if rule.verdict == "in_doubt":
            if finding == "neither":
                raise undecided(attempt, step)
            return Finished(tracker.progress.give_up(doubt(step, rule, facts, stop)))
        if rule.verdict == "written":
            if differs:
                raise differs
            unproven = facts.delivery == "accepted" and not (facts.proof or facts.by_hand)
            if unproven and not (step.reconcile and step.reconcile.precheck):
                self._caveat = (
                    "The app did not show the proof. The reconcile found the record, but without "
                    '"precheck" it may be an older one.'
                ) + (f' The app showed: "{facts.words}"' if facts.words else "")
            # A found record does not excuse a wrong value, an abort or a later step's failure.
            wrong = stop and stop.code in ("output_mismatch", "output_unreadable")
            stands = wrong or facts.proof or facts.by_hand
            return Finished(tracker.progress.give_up(stop)) if stop and stands else None
        attempt.bindings.reset_outputs(tracker.progress.outputs)
        if rule.verdict != "send_again":
            return Finished(refused(tracker.progress, step, rule, facts, stop))
        return None if stop is None else Finished(tracker.progress.give_up(stop))

    async def _from_the_top(self) -> AttemptResult:
        attempt, capability = self._attempt, self._attempt.capability
        for step in capability.commits:
            if step.reconcile and step.reconcile.precheck:
                intent = Intent(step=step.id, last=False, reconcilable=True)
                try:
                    finding = await reconcile(attempt, self._flow, intent)
                except RecordDiffers as fault:
                    words = f"The record that is there has other values. {fault}"
                    return await self._end_early("business_outcome", "already_exists", words)
                if finding == "neither":
                    raise undecided(attempt, step)
                if finding == "done":
                    return await self._end_early("business_outcome", "already_exists")
                attempt.bindings.reset_outputs({})

        await attempt.begin()

        async def work() -> AttemptResult:
            await self._check_fingerprint()
            return await self._finish(capability.steps)

        return await self._flow.logged_in(capability.entry, work)

    async def _go_on_after(self, landed: Intent, *, looked: bool) -> AttemptResult:
        """Continue after a landed commit at its `resume_at`. Starting over would write twice."""
        attempt, steps = self._attempt, self._attempt.capability.steps
        look = self._step(landed).reconcile
        if look is None:
            await attempt.begin()
        resume_at = look and look.resume_at
        if resume_at is None and not landed.last:
            message = (
                f'Step "{landed.step}" was written, and the run was interrupted before its next '
                "commit. It has no resume_at to go on from, so finish the task by hand."
            )
            raise Fault("partial_write", message)
        if look and not looked and await reconcile(attempt, self._flow, landed) != "done":
            message = f'Step "{landed.step}" was written, but its reconcile does not show it.'
            raise Fault("expectation_failed", message, expected='its "done" conditions')
        if resume_at is None:
            return self._success()
        at = next(index for index, step in enumerate(steps) if step.id == resume_at)
        attempt.recorder.event("resumed", steps[at])
        if landed.rounds and path_to(steps, landed.step)[0] is steps[at]:
            if landed.last and all(step.action == "wait" for step in steps[at + 1 :]):
                # No round is left that could lead from the reconcile's page to that of `success`.
                return self._success()
            await self._flow.step(steps[at], first_round=landed.rounds[0] + 1)
            at += 1
        return await self._finish(steps[at:])

    async def _check_fingerprint(self) -> None:
        capability = self._attempt.capability
        if not capability.fingerprint:
            return
        unmet = "The entry page is not the one that this capability was made for."
        look_ahead(self._attempt, capability.steps)
        try:
            await self._flow.waiter.holding(
                capability.fingerprint, capability.steps[0].timeout_s, unmet, settled=False
            )
        except Fault as fault:
            if fault.code == "expectation_failed":
                fault.code = "app_changed"
            raise

    async def _finish(self, steps: Sequence[Step]) -> AttemptResult:
        attempt, capability = self._attempt, self._attempt.capability
        await self._flow.steps(steps)
        if capability.success or attempt.cursor.app_may_react:
            unmet = "The steps are done, but the success conditions do not hold."
            timeout_s = capability.steps[-1].timeout_s
            waiter = self._flow.waiter
            await confirm(attempt, waiter, capability.success, timeout_s, unmet, settled=True)
        await attempt.gate.clear()
        await conclude(attempt, self._flow.waiter)
        outputs.check(capability, attempt.bindings, attempt.bindings.outputs)
        if capability.success:
            await attempt.learn(None, right=True)
        return await self._confirmed()

    async def _finished_by_hand(self) -> AttemptResult:
        attempt, tracker = self._attempt, self._attempt.tracker
        if tracker.in_flight:
            with self._flow.waiter.ignoring("outcome", "interruption"):
                await await_input_timers(attempt, self._flow.waiter)
                tracker.saw_task_done()
                await conclude(attempt, self._flow.waiter)
        return await self._confirmed()

    async def _confirmed(self) -> AttemptResult:
        """The steps are done. Ask the last commit's reconcile, where that is called for."""
        attempt, tracker = self._attempt, self._attempt.tracker
        if tracker.progress.pending is not None:
            await tracker.keep_outputs()
            return await self._ask_the_reconcile(attempt.profile.settle_s) or self._success()
        landed, note = tracker.progress.landed, None
        is_new = landed and landed.last and landed.reconcilable and tracker.intended
        if landed and is_new and await attempt.journal.wants_audit(landed.step):
            await tracker.keep_outputs()
            found = await audit(attempt, self._flow, landed)
            if found is False:
                note = (
                    f'The reconcile of step "{landed.step}" does not find this record, so it will '
                    "no longer allow a second send. The app may have stored a value differently: "
                    "look at the record, and mend the reconcile in a new version."
                )
            return self._success(note, keep_session=bool(found))
        return self._success()

    async def _outcome(self, shown: OutcomeShown) -> AttemptResult:
        attempt, tracker, waiter = self._attempt, self._attempt.tracker, self._flow.waiter
        outcome, step = attempt.capability.outcomes.get(shown.name), attempt.cursor.step
        attempt.recorder.event("outcome", step, name=shown.name, words=shown.words)
        attempt.recorder.report(PastLogin())
        is_refusal = outcome is None or outcome.written is False or shown.words is not None
        if outcome is not None and outcome.written:
            is_refusal = False
        pending = tracker.progress.pending
        if pending and tracker.in_flight and is_refusal and not tracker.moved_on:
            # The place for errors may also show a warning beside a record that was saved.
            proof = () if outcome else attempt.cursor.proof_of(self._step(pending))
            with waiter.ignoring("outcome", "interruption"), suppress(Unbound):
                tracker.saw_proof(await await_answers(attempt, waiter, ANSWER_S, proof))
            tracker.saw_refusal(shown.name, shown.words)
            if tracker.preview().verdict == "refused":
                await attempt.recorder.screenshot("after", step)
                await tracker.judge()
        if not tracker.untouched:
            raise WrittenOutcome(shown, declared=is_refusal and tracker.in_flight)
        with waiter.ignoring("outcome", "login"):
            await self._flow.steps(outcome.steps if outcome else ())
        attempt.cursor.return_to(step)
        return await self._end_early("business_outcome", shown.name, shown.words)

    async def _end_early(
        self, status: Status, outcome: str | None = None, words: str | None = None
    ) -> AttemptResult:
        attempt = self._attempt
        # The app may keep a half-made record in the session, unless all that it got was refused.
        clean = attempt.cursor.forms_sent <= (status == "business_outcome")
        read, unasked = dict(attempt.bindings.outputs), attempt.requests.unasked_write
        if attempt.gate.trouble is not None:
            clean = False
        elif attempt.profile.reset:
            clean = await self.reset()
        await attempt.end()
        ending = Ending(status=status, outputs=read, outcome=outcome, message=words)
        if status == "rehearsed" and (unasked := unasked or attempt.requests.unasked_write):
            message = attempt.bindings.redactor.text(
                f"The page sent the run's values by itself ({unasked}), and may have saved a "
                'draft. If that request saves nothing, name it in the profile\'s "ignore_requests".'
            )
            ending = ending.model_copy(update={"written": "unknown", "message": message})
        return Finished(ending, keep_session=clean and not attempt.gate.was_attended)

    def _success(self, note: str | None = None, *, keep_session: bool = True) -> AttemptResult:
        attempt = self._attempt
        read = dict(attempt.bindings.outputs)
        written = attempt.tracker.progress.landed is not None
        if missing := ", ".join(f'"{n}"' for n in attempt.capability.missing_outputs(read)):
            note = f"The reconcile found the write in the app. Outputs that are missing: {missing}."
        note = " ".join(filter(None, (note, self._caveat, *attempt.lists.notes()))) or None
        ending = Ending(
            status="success", written="all" if written else "none", outputs=read, message=note
        )
        return Finished(ending, keep_session=keep_session and not attempt.gate.was_attended)

    def _step(self, intent: Intent) -> Step:
        return path_to(self._attempt.capability.steps, intent.step)[-1]


class WrittenOutcome(Fault):
    """The app said no at a point where something is, or may be, written."""

    def __init__(self, shown: OutcomeShown, *, declared: bool) -> None:
        said = f' The app said: "{shown.words}"' if shown.words else ""
        if declared:
            why = "The app showed a refusal, but its answers leave open whether it wrote."
        elif shown.name == REFUSED:
            why = "The app refused a step after a commit was written."
        else:
            why = (
                f'The outcome "{shown.name}" appeared after a commit. It counts as an outcome only '
                'in reply to the first commit, and only if it declares "written: false".'
            )
        super().__init__("expectation_failed", why + said)
        self.declared = declared
