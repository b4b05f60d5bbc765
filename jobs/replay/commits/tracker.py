"""The one owner of the verdict on a write. Everything else only reports facts to it."""

from collections.abc import Sequence

from ....capabilities.model.base import Values
from ....capabilities.model.steps import Reconcile, Step, path_to
from ....capabilities.runs.progress import CommitFacts, Intent, Progress
from ....capabilities.runs.result import ErrorInfo
from ..bindings import Bindings
from ..journal import Journal
from .request_log import RequestLog
from .verdicts import NOT_WRITTEN, Finding, ReconcileFacts, VerdictRule, decide


class CommitTracker:
    """Records the intent before a write, gathers what is seen of it, and judges by `verdicts`.

    It alone changes the run's `Progress`.
    """

    def __init__(
        self,
        progress: Progress,
        steps: Sequence[Step],
        requests: RequestLog,
        bindings: Bindings,
        journal: Journal,
        *,
        sees_requests: bool,
    ) -> None:
        self.progress = progress
        self._steps = steps
        self._requests = requests
        self._bindings = bindings
        self._journal = journal
        self._sees_requests = sees_requests
        self._seen = progress.facts or CommitFacts()
        if progress.unanswered is not None:
            self._seen = self._seen.model_copy(update={"sent_again": True})
        self._met_login = self._lost_sight = False
        self._precaution = False
        """The intent was recorded for an operator, who has done nothing that could be the write."""
        self.intended = False
        """This attempt has recorded an intent."""
        self.moved_on = False
        """The capability has acted again since, so the screen is no longer the commit's reply."""

    @property
    def untouched(self) -> bool:
        return self.progress.written == "none"

    @property
    def in_flight(self) -> bool:
        """A commit of this attempt is under way, and facts about it are still coming in."""
        return self._requests.commit is not None

    @property
    def is_precaution(self) -> bool:
        return self.in_flight and self._precaution

    def awaits(self, step: Step) -> bool:
        """Whether the commit under way is this step's, and the screen is still its reply."""
        pending = self.progress.pending
        return self.in_flight and not self.moved_on and bool(pending and pending.step == step.id)

    @property
    def facts(self) -> CommitFacts:
        """What is known of the pending commit by now, or of the one that was judged last."""
        sent, seen = self._requests.commit, self._seen
        if sent is None:
            return seen
        if not self._sees_requests:
            # Nothing shows what an operator does at the machine itself.
            delivery = "unknown" if self._precaution or self._lost_sight else "unseen"
            return seen.model_copy(update={"delivery": delivery, "all_answered": True})
        delivery = sent.delivery(socket_open=self._requests.socket_open)
        if (seen.refusal or self._met_login) and not seen.proof and sent.has_accepted_part:
            delivery = "split"  # the last part was turned down, whatever its status
        got_login = self._met_login and not (self.moved_on or sent.later_call_was_turned_away)
        if got_login and not seen.proof and delivery in ("accepted", "mixed", "rejected"):
            delivery = "lost"
        if seen.by_hand and delivery == "none":
            delivery = "unjudged"  # their request may have passed for a harmless one
        if self._lost_sight and (
            delivery in ("none", "unjudged") or self._requests.write_is_to_come
        ):
            delivery = "unknown"
        failure = sent.first_failure
        return seen.model_copy(
            update={
                "delivery": delivery,
                "all_answered": sent.all_answered,
                "failed_request": failure and self._bindings.redactor.text(str(failure)),
            }
        )

    async def intend(self, intent: Intent, *, for_operator: bool = False) -> None:
        progress = self.progress.model_copy(
            update={
                "pending": intent,
                "facts": None,
                "outputs": dict(self._bindings.outputs),
                "earlier_outputs": self.progress.outputs,
            }
        )
        await (self._journal.save if for_operator else self._journal.intend)(progress)
        self.progress, self._precaution = progress, for_operator
        self._seen = CommitFacts(sent_again=progress.unanswered is not None)
        self.intended, self.moved_on, self._met_login = True, False, False
        self._requests.begin_commit()
        self._journal.event("intent", intent.step, {"by": "operator" if for_operator else "robot"})

    def saw_proof(self, seen: bool = True) -> None:
        self._seen = self._seen.model_copy(update={"proof": seen})

    def saw_task_done(self) -> None:
        """An operator finished the task, commits still ahead included, and it passed its checks."""
        if (pending := self.progress.pending) is not None:
            whole = pending.model_copy(update={"last": True})
            self.progress = self.progress.model_copy(update={"pending": whole})
        self.saw_proof()

    def saw_refusal(self, outcome: str | None, words: str | None) -> None:
        """With no `outcome`, it was the browser that blocked the form."""
        self._seen = self._seen.model_copy(update={"refusal": True, "outcome": outcome})
        self.saw_words(words)

    def saw_words(self, words: str | None) -> None:
        """What the app said in reply. The first words stand, as they are the most exact."""
        if words and not self._seen.words:
            self._seen = self._seen.model_copy(
                update={"words": self._bindings.redactor.text(words)}
            )

    def saw_login(self) -> None:
        self._met_login = True

    def saw_surface_lost(self) -> None:
        self._lost_sight = True

    def note_next_action(self) -> None:
        sent = self._requests.commit
        if sent is not None:
            self.moved_on = True
            sent.replied |= sent.has_left

    async def operator_may_write(self) -> None:
        """Recorded before their input goes on, so that it is still known after a crash."""
        if self.progress.pending is not None and not self._seen.by_hand:
            self._precaution = False
            self._seen = self._seen.model_copy(update={"by_hand": True})
            await self._save(facts=CommitFacts(by_hand=True))

    async def operator_post_unexplained(self) -> None:
        """Only a later screen can show that it was harmless, so after a crash it counts."""
        if self.is_precaution and self.progress.facts is None:
            await self._save(facts=CommitFacts(by_hand=True))

    def operator_tries_again(self) -> None:
        """A try that the app turned down with a 4xx wrote nothing, so only the next is judged."""
        sent = self._requests.commit
        if sent and sent.all_answered and sent.delivery(socket_open=False) == "rejected":
            self._requests.begin_commit()

    async def record_answer(self) -> None:
        """Keep the app's answer while the proof is still awaited: a crash must not lose it."""
        facts = self.facts
        accepted = (
            facts.delivery in ("accepted", "mixed", "split") and not self._requests.write_is_to_come
        )
        if accepted and facts != self.progress.facts:
            await self._save(facts=facts)

    async def withdraw(self, reason: str) -> bool:
        """Take back an intent whose input had no effect. Refused once anything has left."""
        sent = self._requests.commit
        if sent is None or self._seen.by_hand:
            return False
        if sent.frame_values if self._precaution else sent.has_left or sent.is_waiting:
            return False
        self._requests.end_commit()
        await self._resolve(done=False, known_by=reason)
        return True

    async def stop_unless_landed(self, error: ErrorInfo) -> None:
        await self._save(stop=error)

    def preview(self) -> VerdictRule:
        """The rule that would decide now. Nothing is changed."""
        return decide(self.facts, self._reconcile_facts())

    async def judge(self, finding: Finding | None = None, *, settled: bool = False) -> VerdictRule:
        """Close the pending commit's facts, decide, and record what follows."""
        pending = self.progress.pending
        assert pending is not None
        self._seen = facts = self.facts
        self._requests.end_commit()
        distrusted = finding == "not_done" and await self._journal.distrusts(pending.step)
        rule = decide(facts, self._reconcile_facts(finding, settled, distrusted))
        known_by = "reconcile" if finding else _KNOWN_BY.get(rule.name, rule.name)
        if rule.verdict == "written" or rule.verdict in NOT_WRITTEN:
            again = pending if rule.verdict == "send_again" else None
            await self._resolve(done=rule.verdict == "written", known_by=known_by, again=again)
        elif finding is None and (facts.proof or facts != self.progress.facts):
            await self._save(facts=facts, outputs=self._outputs() if facts.proof else None)
        return rule

    async def doubt_unanswered(self) -> Intent | None:
        """The app has refused a commit's second sending, perhaps because it has the first."""
        first = self.progress.unanswered
        if first is not None and self.progress.pending is None:
            again = {"pending": first, "earlier_outputs": self.progress.outputs}
            self.progress = self.progress.model_copy(update=again)
            await self._save()
            return first
        return None

    async def keep_outputs(self) -> None:
        """Save the outputs read so far, in case confirming the commit takes another attempt."""
        await self._save(outputs=self._outputs())

    def _reconcile_facts(
        self, finding: Finding | None = None, settled: bool = False, distrusted: bool = False
    ) -> ReconcileFacts:
        pending, look = self.progress.pending, self._reconcile()
        if pending is None or look is None:
            return ReconcileFacts()
        can_go_on = pending.last or look.resume_at is not None
        return ReconcileFacts(
            exists=True,
            confirms=look.confirm,
            can_go_on=can_go_on,
            finding=finding,
            settled=settled,
            distrusted=distrusted,
            prechecks=look.precheck,
        )

    def _reconcile(self) -> Reconcile | None:
        pending = self.progress.pending
        path = path_to(self._steps, pending.step) if pending and pending.reconcilable else []
        return path[-1].reconcile if path else None

    def _outputs(self) -> Values:
        return dict(self._bindings.outputs)

    async def _save(
        self,
        *,
        facts: CommitFacts | None = None,
        outputs: Values | None = None,
        stop: ErrorInfo | None = None,
    ) -> None:
        changes = {"facts": facts, "outputs": outputs, "stop": stop}
        given = {name: value for name, value in changes.items() if value is not None}
        self.progress = self.progress.model_copy(update=given)
        await self._journal.save(self.progress)

    async def _resolve(self, *, done: bool, known_by: str, again: Intent | None = None) -> None:
        intent, unanswered = self.progress.pending, again or self.progress.unanswered
        assert intent is not None
        self.progress = self.progress.resolved(done=done)
        if done:
            self.progress = self.progress.model_copy(update={"outputs": self._outputs()})
        else:
            self.progress = self.progress.model_copy(update={"unanswered": unanswered})
        self._journal.event("landed" if done else "not_landed", intent.step, {"known_by": known_by})
        # Were the worker to die now, nothing could check a last commit's `success` without a
        # reconcile. Left pending, that run is `in_doubt` and a person looks at it.
        if not done or intent.reconcilable or not intent.last:
            await self._journal.save(self.progress)


_KNOWN_BY = {
    "proven": "expect",
    "proven_by_screen": "expect",
    "nothing_left": "no request left",
    "refused": "its refusal",
}
