"""One attempt at a discovery, a recording, a task or a repair."""

from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace

from ...capabilities.runs.error_groups import TRANSIENT
from ...capabilities.errors import UsageError
from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability, Provenance
from ...capabilities.runs.progress import Ending, Progress
from ...capabilities.runs.result import ErrorInfo, Fault
from ..local.run import SessionFactory
from ..replay.step_runner import StepRunner
from ..replay.engine import as_fault
from ..replay.job import Again, AttemptResult, Finished, Job
from ..replay.journal import Journal, Released
from ..replay.recorder import Screenshot
from .compile.compiler import Compiler
from .compile.trail import Trail
from .compile.proof import Prover, Unproven
from .compile.words import final_phrase
from .explore.explorer import Explorer
from .explore.journal import DiscoveryJournal, StepRefused, require_commit_approval
from .explore.loop import Goal, PlannerLoop
from .explore.recording import record_person
from .explore.unmarked_requests import mark_possible_writes
from .planners.protocol import Planner
from .repair.repairer import Repairer
from .request import DiscoveryRequest

_PROOFS = 3


class Discovery:
    def __init__(
        self,
        brief: DiscoveryRequest,
        job: Job,
        sessions: SessionFactory,
        journal: Journal,
        planner: Callable[[], Planner],
    ) -> None:
        self._brief = brief
        self._job = job
        self._sessions = sessions
        self._journal = DiscoveryJournal(journal)
        self._make_planner = planner
        self._planner: Planner | None = None
        self._prover = Prover(job, sessions, journal)
        self._progress = job.progress
        self._outputs: Values = {}
        self._error: ErrorInfo | None = None
        self._senders: list[str] = []
        self._explored = False
        self.capability: Capability | None = None
        """Proven; or for a task, the draft, if its steps make one."""

    async def attempt(self) -> AttemptResult:
        """Raises nothing but `Released`."""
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
        written = "none" if self._progress.landed is None else "all"
        ending = Ending(status="success", written=written, outputs=self._outputs)
        return Finished(mark_possible_writes(self._senders, ending))

    def interrupted(self) -> AttemptResult:
        """For an attempt that was stopped from outside."""
        return self._failed(Fault("cancelled", "The run was interrupted."))

    async def _work(self) -> None:
        brief = self._brief
        if brief.mode == "save":
            assert brief.capability is not None
            made = brief.capability.provenance or Provenance(made_by="task")
            self._senders = _unmarked_steps(made)
            self.capability = await self._prover.prove(brief.capability, brief.prove, made)
        elif brief.mode == "repair":
            await self._repair()
        else:
            trail = await self._explore()
            await (self._draft(trail) if brief.mode == "task" else self._prove(trail))

    async def _explore(self) -> Trail:
        brief = self._brief
        planner = None if brief.mode == "record" else self._plan()
        async with self._session(self._job.capability) as attempt:
            explorer = Explorer(attempt, brief)
            self._senders = explorer.senders
            goal = explorer.samples.mask(brief.goal)
            until = final_phrase(goal)
            if planner is None:
                phrase = await explorer.from_the_entry(lambda: self._record(explorer, goal, until))
            else:
                loop = PlannerLoop(explorer, planner, brief.limits, self._journal)
                quest = Goal(goal, until, brief.outputs)
                phrase = await explorer.from_the_entry(lambda: loop.pursue(quest))
            self._explored = True
            await attempt.recorder.screenshot("done", None)
            if brief.mode == "task":
                self._outputs = dict(attempt.bindings.outputs)
        return Trail(explorer.first, explorer.moves, phrase, explorer.samples)

    async def _record(self, explorer: Explorer, goal: str, until: str | None) -> str | None:
        reason = f"Do this once in the window, with the sample values, and then resume: {goal}"
        await record_person(explorer, self._journal, reason, approves=True)
        try:
            await explorer.read_by_label(self._brief.outputs)
            return await explorer.verify_end(until or explorer.receipt(), self._brief.outputs)
        except StepRefused as refusal:
            raise Fault("discovery_failed", f"The recording is not complete. {refusal}") from None

    async def _prove(self, trail: Trail) -> None:
        distrusted: set[str] = set()
        while True:
            compiler = Compiler(trail, distrusted)
            draft = compiler.capability(self._job.capability)
            try:
                for name, inputs in self._brief.outcomes.items():
                    draft = await self._prover.with_outcome(draft, name, inputs, trail.screens)
                made = self._made(compiler.review())
                self.capability = await self._prover.prove(draft, self._brief.prove, made)
                return
            except Unproven as unproven:
                # Words that were taken for the page's own may have been the first record's.
                doubt = _doubted(unproven.error)
                if doubt is None:
                    raise
                before = compiler.capability(self._job.capability)
                distrusted.add(doubt)
                again = Compiler(trail, distrusted).capability(self._job.capability)
                if len(distrusted) >= _PROOFS or not _still_checked(before, again, doubt):
                    raise

    async def _draft(self, trail: Trail) -> None:
        """A task is done whether or not its steps make a capability."""
        compiler = Compiler(trail)
        try:
            draft = compiler.capability(self._job.capability)
        except Fault as fault:
            self._journal.event("no_draft", None, {"reason": str(fault)})
        else:
            unmarked = {"unmarked_steps": compiler.unmarked_steps()}
            made = self._made(compiler.review()).model_copy(update=unmarked)
            self.capability = draft.model_copy(update={"provenance": made})

    async def _repair(self) -> None:
        brief, planner = self._brief, self._plan()
        assert brief.capability is not None
        old = brief.capability.model_copy(update={"on_unexpected": "fail", "timeout_s": 86_400})
        async with self._session(old) as attempt:
            mender = Repairer(attempt, brief, planner, self._journal)
            self._senders = mender.explorer.senders
            mended = await mender.mend()
        kept = {key: getattr(brief.capability, key) for key in ("on_unexpected", "timeout_s")}
        made = self._made(tuple(mender.review)).model_copy(update={"repair_of": old.version})
        self.capability = await self._prover.prove(
            mended.model_copy(update=kept), brief.prove, made
        )

    @asynccontextmanager
    async def _session(self, capability: Capability) -> AsyncGenerator[StepRunner]:
        job = replace(
            self._job,
            # The explorer adds to its outputs.
            capability=capability.model_copy(update={"outputs": dict(capability.outputs)}),
            profile=require_commit_approval(self._job.profile),
            rehearse=self._brief.mode == "repair",
        )
        async with self._sessions() as surface:
            attempt = StepRunner(job, surface, self._journal)
            try:
                yield attempt
            except Released:
                raise
            except Exception as error:
                attempt.close()
                self._journal.prove_ownership()
                self._error = await attempt.describe_failure(_as_fault(error))
                raise
            finally:
                self._progress = attempt.progress
                attempt.close()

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
        if fault.code in TRANSIENT and self._progress.written == "none" and not self._senders:
            return Again(self._progress, error)
        ending = _as_it_stands(self._progress, explored=self._explored).give_up(error)
        return Finished(mark_possible_writes(self._senders, ending))

    def _plan(self) -> Planner:
        self._planner = self._make_planner()
        return self._planner

    def _made(self, review: tuple[str, ...]) -> Provenance:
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


def _as_it_stands(progress: Progress, *, explored: bool) -> Progress:
    """Once the goal is reached, its last write is known to be the last."""
    if not explored or progress.landed is None:
        return progress
    return progress.model_copy(update={"landed": progress.landed.model_copy(update={"last": True})})


def _doubted(error: ErrorInfo | None) -> str | None:
    if error is not None and error.code == "app_changed":
        return "fingerprint"
    return error.step if error is not None and error.code == "expectation_failed" else None


def _still_checked(before: Capability, after: Capability, doubt: str) -> bool:
    """Another proof is worth its time only if the step now expects something else."""
    step = next((step for step in after.steps if step.id == doubt), None)
    return after != before and (step is None or bool(step.expect))
