"""One attempt at a discovery, a recording, a task or a repair."""

import json
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from ...capabilities.errors import UsageError
from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability, Provenance
from ...capabilities.model.steps import walk
from ...capabilities.model.targets import Target
from ...capabilities.runs.error_groups import TRANSIENT
from ...capabilities.runs.progress import Ending, Progress
from ...capabilities.runs.result import ErrorInfo, Fault
from ..local.run import SessionFactory
from ..replay.engine import as_fault
from ..replay.job import Again, AttemptResult, Finished, Job
from ..replay.journal import Journal, Released
from ..replay.step_runner import StepRunner
from .compile.compiler import Compiler
from .compile.proof import Prover, Unproven
from .compile.samples import Samples
from .compile.trail import Move, Trail
from .compile.words import final_phrase
from .drafts import retake, unfinished_draft
from .explore import write_holding
from .explore.explorer import Explorer
from .explore.journal import DiscoveryJournal, StepRefused, require_commit_approval
from .explore.loop import Goal, PlannerLoop
from .explore.read_back import ReadBack, StoredValue
from .explore.recording import record_person
from .explore.unmarked_requests import mark_possible_writes
from .login.profile_text import refusal_line
from .outcomes import CommitAnswer, answer_to_commit, confirmed, inputs_to_refuse, own_values
from .planners.protocol import Planner
from .reconciling import ReconcileLearner, in_doubt, with_notes
from .repair.repairer import Repairer
from .request import DiscoveryRequest

_MAX_PROOFS = 3


class Discovery:
    """Carries out a `DiscoveryRequest`: explores the app, compiles the steps and proves them."""

    def __init__(
        self,
        request: DiscoveryRequest,
        job: Job,
        sessions: SessionFactory,
        journal: Journal,
        planner: Callable[[], Planner],
    ) -> None:
        self._request = request
        self._job = job
        self._sessions = sessions
        self._journal = DiscoveryJournal(journal)
        self._make_planner = planner
        self._planner: Planner | None = None
        self._prover = Prover(job, sessions, journal)
        self._progress = job.progress
        self._outputs: Values = {}
        self._error: ErrorInfo | None = None
        self._unmarked_steps: list[str] = []
        self._explored = False
        self._on_reply: Sequence[StoredValue] = ()
        self._answers: dict[tuple[str, str], CommitAnswer] = {}
        """What the app answered to each outcome's commit, by its name and its own values."""
        self._maybe_written: set[str] = set()
        """The keys that those commits may have written, as JSON."""
        self.draft: Capability | None = None
        """The verified steps, for `DiscoveryRequest.draft`, if no capability came of them."""
        self.refusal: Target | None = None
        """The profile's `refusal` as it should be, if a new place for errors was seen."""
        self.capability: Capability | None = None
        """The proven capability. For a task: the unproven draft, if its steps make one."""

    async def attempt(self) -> AttemptResult:
        """Every failure is returned as a result. Only `Released` is raised."""
        if self._progress.written != "none":
            # The planner would start from the top, and so make the write again.
            message = "The attempt ended after a write was begun, so it is not taken up again."
            step = self._progress.pending or self._progress.landed or None
            error = ErrorInfo(code="worker_lost", step=step and step.step, message=message)
            return Finished(self._progress.give_up(error))
        try:
            await self._work()
        except Released:
            raise
        except Exception as error:
            return self._failed(_as_fault(error))
        finally:
            if self._planner is not None:
                await self._planner.close()
                usage = self._planner.usage
                tokens = {"input": usage.input_tokens, "output": usage.output_tokens}
                if usage.total:
                    self._journal.event("tokens", None, dict(tokens))
        self.draft = None
        written = "none" if self._progress.landed is None else "all"
        ending = Ending(status="success", written=written, outputs=self._outputs)
        return Finished(mark_possible_writes(self._unmarked_steps, ending))

    def interrupted(self) -> AttemptResult:
        """For an attempt that was stopped from outside."""
        return self._failed(Fault("cancelled", "The run was interrupted."))

    async def _work(self) -> None:
        request = self._request
        if request.mode == "save":
            assert request.capability is not None
            made = request.capability.provenance or Provenance(made_by="task")
            self._unmarked_steps = _unmarked_steps(made)
            self._prover.harmless, self._prover.cleared = request.harmless, self._unmarked_steps
            self.capability = await self._prover.prove(request.capability, request.prove, made)
        elif (
            request.draft
            and request.draft.provenance
            and request.draft.provenance.draft == "unproven"
        ):
            # Its goal was reached, so its write is not made again.
            self._explored, self.draft = True, request.draft
            self._unmarked_steps = _unmarked_steps(request.draft.provenance)
            await self._finish(request.draft.model_copy(update={"id": request.id}), None)
        elif request.mode == "repair":
            await self._repair()
        else:
            trail = await self._explore()
            await (self._draft(trail) if request.mode == "task" else self._prove(trail))

    async def _explore(self) -> Trail:
        request = self._request
        planner = None if request.mode == "record" else self._start_planner()
        async with self._session(self._job.capability) as runner:
            explorer = Explorer(runner, request)
            self._unmarked_steps = explorer.unmarked_steps
            goal = explorer.samples.mask(request.goal)
            until = final_phrase(goal)
            loop = (
                PlannerLoop(explorer, planner, request.limits, self._journal) if planner else None
            )

            async def lead() -> str | None:
                taken = await retake(explorer, request.draft) if request.draft else ()
                if loop is None:
                    return await self._record(explorer, goal, until)
                return await loop.run(Goal(goal, until, request.outputs, history=tuple(taken)))

            try:
                phrase = await explorer.from_entry(lead)
            finally:
                self._keep_unfinished(explorer)
            self._explored = True
            await runner.recorder.screenshot("done", None)
            await self._read_reply(explorer)
            if request.mode == "task":
                self._outputs = dict(runner.bindings.outputs)
        return Trail(explorer.first, explorer.moves, phrase, explorer.samples)

    async def _record(self, explorer: Explorer, goal: str, until: str | None) -> str | None:
        reason = f"Do this once in the window, with the sample values, and then resume: {goal}"
        await record_person(explorer, self._journal, reason, approves=True)
        try:
            await explorer.read_by_label(self._request.outputs)
            return await explorer.verify_end(
                until or explorer.confirmation_text(), self._request.outputs
            )
        except StepRefused as refusal:
            raise Fault("discovery_failed", f"The recording is not complete. {refusal}") from None

    def _keep_unfinished(self, explorer: Explorer) -> None:
        trail = Trail(explorer.first, explorer.moves, None, explorer.samples)
        self.draft = unfinished_draft(trail, self._job.capability, self._provenance(()))

    async def _read_reply(self, explorer: Explorer) -> None:
        """Note what the last screen, which is still open, shows of the values that were written."""
        if self._request.key and any(move.step.commit for move in explorer.moves):
            read_back = ReadBack(
                explorer, [move.step for move in explorer.moves], self._request.key
            )
            read_back.before = explorer.first
            self._on_reply = await read_back.by_label(explorer.screen, fields=False)

    async def _prove(self, trail: Trail) -> None:
        distrusted: set[str] = set()
        while True:
            compiler = Compiler(trail, distrusted)
            draft = compiler.capability(self._job.capability)
            marks = {"draft": "unproven", "unmarked_steps": compiler.unmarked_steps()}
            made = self._provenance(compiler.review()).model_copy(update=marks)
            steps = tuple(map(write_holding.with_own_proof, draft.steps))
            draft = draft.model_copy(update={"provenance": made, "steps": steps})
            self.draft = self._with_blocked_requests(draft, trail.moves)
            try:
                return await self._finish(self.draft, trail)
            except Unproven as unproven:
                # A text that looked fixed may have been the sample record's data: try without it.
                failed_check = _failed_check(unproven.error)
                if failed_check is None:
                    raise
                before = compiler.capability(self._job.capability)
                distrusted.add(failed_check)
                again = Compiler(trail, distrusted).capability(self._job.capability)
                if len(distrusted) >= _MAX_PROOFS or not _still_checked(
                    before, again, failed_check
                ):
                    raise

    async def _finish(self, draft: Capability, trail: Trail | None) -> None:
        """Prove a draft that reaches its goal, and learn its outcomes and its reconcile."""
        request, prover, made = self._request, self._prover, draft.provenance
        assert made is not None
        prover.harmless, prover.cleared = request.harmless, made.unmarked_steps or ()
        answering_commit: list[str] = []
        for name, inputs in request.outcomes.items():
            learned = await prover.with_outcome(draft, name, inputs, trail.screens if trail else ())
            answering_commit += [name] * (learned is None)
            draft = learned or draft
        self._note_refusal(prover.refusal)
        proven = await prover.prove(draft, request.prove, made)
        moves = trail.moves if trail else ()
        proven = self._with_blocked_requests(proven, moves)
        proven = with_notes(proven, *write_holding.review_notes(moves, proven.block_requests))
        stand_in = self._job.capability.model_copy(update={"block_requests": proven.block_requests})
        samples = trail.samples if trail else request.samples(self._job.profile)
        learner = ReconcileLearner(request, samples, prover, lambda: self._session(stand_in))
        proven = await learner.learn(proven, trail, self._on_reply)
        self._error = None
        for name in answering_commit:
            proven = await self._with_commit_outcome(proven, name)
        if self.refusal:
            proven = with_notes(
                proven, f"The app's profile should have {refusal_line(self.refusal)}"
            )
        self.capability = proven

    async def _with_commit_outcome(self, proven: Capability, name: str) -> Capability:
        answer = await self._answer_to_commit(proven, name)
        if answer.outcome is None:
            return with_notes(proven, f'The outcome "{name}" was not learned: {answer.why_not}')
        self._note_refusal(answer.place)
        return proven.model_copy(update={"outcomes": {**proven.outcomes, name: answer.outcome}})

    async def _answer_to_commit(self, proven: Capability, name: str) -> CommitAnswer:
        """A proof may be tried again, but an outcome's values are sent only once."""
        request, inputs = self._request, inputs_to_refuse(self._request, name)
        own = json.dumps(list(own_values(request, name).values()))
        if (known := self._answers.get((name, own))) is not None:
            return known
        record = json.dumps([inputs.get(key) for key in proven.key or sorted(inputs)])
        if record in self._maybe_written:
            return CommitAnswer(
                why_not="it was not sent, as an earlier one may have written its key"
            )
        # The wait for the app's answer may be longer than a run's own limit, and the words of
        # another outcome must not end it.
        patient = proven.model_copy(update={"timeout_s": 86_400, "outcomes": {}})
        async with self._session(patient, writing=inputs) as runner:
            samples = Samples(request.specs, inputs, self._job.profile.locale)
            answer = await answer_to_commit(runner, patient, samples)
        is_new = any(inputs[key] != request.inputs[key] for key in proven.key)
        answer = await confirmed(answer, self._prover, proven, inputs, is_new=is_new)
        self._answers[name, own] = answer
        if answer.may_have_written:
            self._maybe_written.add(record)
        return answer

    def _note_refusal(self, place: Target | None) -> None:
        known = self.refusal or self._job.profile.refusal or ()
        if set(place or ()) - set(known):
            self.refusal = tuple(dict.fromkeys((*known, *(place or ()))))

    def _with_blocked_requests(self, capability: Capability, moves: Sequence[Move]) -> Capability:
        if not moves:
            return capability
        blocked = [*(call for move in moves for call in move.blocked), *self._prover.blocked]
        needed = [call for move in moves for call in move.calls]
        profile = self._job.profile
        globs = write_holding.blocked_globs(
            blocked, needed, self._request.samples(profile), profile
        )
        return capability.model_copy(update={"block_requests": globs})

    async def _draft(self, trail: Trail) -> None:
        """Keep a task's steps as a draft. The task succeeds even if they make no capability."""
        compiler = Compiler(trail)
        try:
            draft = compiler.capability(self._job.capability)
        except Fault as fault:
            self._journal.event("no_draft", None, {"reason": str(fault)})
        else:
            unmarked = {"unmarked_steps": compiler.unmarked_steps()}
            made = self._provenance(compiler.review()).model_copy(update=unmarked)
            draft = draft.model_copy(update={"provenance": made})
            draft = self._with_blocked_requests(draft, trail.moves)
            self.capability = with_notes(draft, *in_doubt(draft))

    async def _repair(self) -> None:
        request, planner = self._request, self._start_planner()
        assert request.capability is not None
        old = request.capability.model_copy(update={"on_unexpected": "fail", "timeout_s": 86_400})
        async with self._session(old) as runner:
            repairer = Repairer(runner, request, planner, self._journal)
            self._unmarked_steps = repairer.explorer.unmarked_steps
            mended = await repairer.repair()
        kept = {key: getattr(request.capability, key) for key in ("on_unexpected", "timeout_s")}
        made = self._provenance(tuple(repairer.review)).model_copy(
            update={"repair_of": old.version}
        )
        # The old steps were reviewed, and the new ones were screened as they were taken.
        self._prover.cleared = [step.id for step in walk(mended.steps)]
        self.capability = await self._prover.prove(
            mended.model_copy(update=kept), request.prove, made
        )

    @asynccontextmanager
    async def _session(
        self, capability: Capability, writing: Values | None = None
    ) -> AsyncGenerator[StepRunner]:
        """Once the goal is reached, a session commits only if it is `writing` other inputs."""
        profile, is_repair = (
            require_commit_approval(self._job.profile),
            self._request.mode == "repair",
        )
        job = replace(
            self._job,
            # A copy, because the explorer adds outputs to it.
            capability=capability.model_copy(update={"outputs": dict(capability.outputs)}),
            # Whoever leads a discovery sees the app's errors, and may mend the form.
            profile=profile if is_repair else profile.model_copy(update={"refusal": None}),
            inputs=self._job.inputs if writing is None else writing,
            rehearse=is_repair or (self._explored and writing is None),
            progress=self._progress,
        )
        async with self._sessions() as surface:
            runner = StepRunner(job, surface, self._journal)
            try:
                yield runner
            except Released:
                raise
            except Exception as error:
                runner.close()
                self._journal.prove_ownership()
                self._error = await runner.describe_failure(_as_fault(error))
                raise
            finally:
                self._progress = runner.progress
                runner.close()

    def _failed(self, fault: Fault) -> AttemptResult:
        proof = fault.error if isinstance(fault, Unproven) else None
        error = self._error or ErrorInfo(
            code=fault.code,
            step=proof and proof.step,
            screenshot=proof and proof.screenshot,
            message=str(fault),
            expected=fault.expected,
            observed=fault.observed,
        )
        self._journal.event("fault", error.step, {"code": error.code, "message": error.message})
        if (
            fault.code in TRANSIENT
            and self._progress.written == "none"
            and not self._unmarked_steps
        ):
            return Again(self._progress, error)
        ending = _mark_last_write(self._progress, explored=self._explored).give_up(error)
        return Finished(mark_possible_writes(self._unmarked_steps, ending))

    def _start_planner(self) -> Planner:
        self._planner = self._make_planner()
        return self._planner

    def _provenance(self, review: tuple[str, ...]) -> Provenance:
        planner = self._planner
        return Provenance(
            made_by="recording" if planner is None else planner.name,
            model=planner.model if planner else None,
            tokens=(planner.usage.total or None) if planner else None,
            review=review,
        )


def _unmarked_steps(draft: Provenance) -> list[str]:
    if draft.unmarked_steps is not None:
        return list(draft.unmarked_steps)
    # A draft that 0.1.0 stored names them only in its review notes.
    return [line.partition(" ")[0] for line in draft.review if " (no commit) sent " in line]


def _as_fault(error: Exception) -> Fault:
    if isinstance(error, UsageError | StepRefused):
        return Fault("discovery_failed", str(error))
    if isinstance(error, TimeoutError):
        return Fault("timeout", "The screen could not be read in time.")
    return as_fault(error)


def _mark_last_write(progress: Progress, *, explored: bool) -> Progress:
    """Once the goal is reached, its last write is known to be the last."""
    if not explored or progress.landed is None:
        return progress
    return progress.model_copy(update={"landed": progress.landed.model_copy(update={"last": True})})


def _failed_check(error: ErrorInfo | None) -> str | None:
    if error is not None and error.code == "app_changed":
        return "fingerprint"
    return error.step if error is not None and error.code == "expectation_failed" else None


def _still_checked(before: Capability, after: Capability, failed_check: str) -> bool:
    """Another proof is worth running only if the step now expects something else."""
    step = next((step for step in after.steps if step.id == failed_check), None)
    return after != before and (step is None or bool(step.expect))
