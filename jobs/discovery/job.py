"""One attempt at a discovery, a recording, a task or a repair."""

from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace

from ...capabilities.errors import UsageError
from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability, Provenance
from ...capabilities.model.steps import Reconcile
from ...capabilities.runs.error_groups import TRANSIENT
from ...capabilities.runs.progress import Ending, Progress
from ...capabilities.runs.result import ErrorInfo, Fault
from ..local.run import SessionFactory
from ..replay.engine import as_fault
from ..replay.job import Again, AttemptResult, Finished, Job
from ..replay.journal import Journal, Released
from ..replay.step_runner import StepRunner
from .compile.compiler import Compiler, loadable
from .compile.proof import Prover, Unproven
from .compile.samples import Samples
from .compile.trail import Trail
from .compile.words import final_phrase
from .explore.explorer import Explorer
from .explore.journal import DiscoveryJournal, StepRefused, require_commit_approval
from .explore.loop import Goal, PlannerLoop
from .explore.record_search import RecordSearch
from .explore.recording import record_person
from .explore.unmarked_requests import mark_possible_writes
from .planners.protocol import Planner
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
            self.capability = await self._prover.prove(request.capability, request.prove, made)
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
            if planner is None:
                phrase = await explorer.from_entry(lambda: self._record(explorer, goal, until))
            else:
                loop = PlannerLoop(explorer, planner, request.limits, self._journal)
                task = Goal(goal, until, request.outputs)
                phrase = await explorer.from_entry(lambda: loop.run(task))
            self._explored = True
            await runner.recorder.screenshot("done", None)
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

    async def _prove(self, trail: Trail) -> None:
        distrusted: set[str] = set()
        while True:
            compiler = Compiler(trail, distrusted)
            draft = compiler.capability(self._job.capability)
            try:
                for name, inputs in self._request.outcomes.items():
                    draft = await self._prover.with_outcome(draft, name, inputs, trail.screens)
                made = self._provenance(compiler.review())
                proven = await self._prover.prove(draft, self._request.prove, made)
                self.capability = await self._with_reconcile(proven, trail)
                return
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

    async def _with_reconcile(self, proven: Capability, trail: Trail) -> Capability:
        """With its key, and a reconcile if one can be learned. The review says if none could."""
        request, made = self._request, proven.provenance
        assert made is not None
        if not (request.key and proven.commits):
            return _reviewed(proven, made, "Pass --key to have one learned.")
        proven = loadable(proven.model_copy(update={"key": request.key}), trail.samples)
        if len(proven.commits) > 1 or not proven.traits.addresses:
            return _reviewed(proven, made, "One is learned only for a web task with one write.")
        try:
            look = await self._search_for_record(trail)
            if look is None:
                return _reviewed(proven, made, "No search was found that shows the record.")
            steps = tuple(
                step.model_copy(update={"reconcile": look}) if step.commit else step
                for step in proven.steps
            )
            learned = loadable(proven.model_copy(update={"steps": steps}), trail.samples)
            await self._prover.finds_record(learned, request.inputs)
            return await self._prover.prove(learned, request.prove, made)
        except Fault as fault:
            if fault.code == "cancelled":
                raise
            # The write is made and the steps are proven, so they are not thrown away for this.
            self._error = None
            return _reviewed(proven, made, f"The search for the record failed: {fault}")

    async def _search_for_record(self, trail: Trail) -> Reconcile | None:
        request = self._request
        absent = Samples(request.specs, request.prove, self._job.profile.locale)
        async with self._session(self._job.capability) as runner:
            explorer = Explorer(runner, request)
            search = RecordSearch(explorer, request.key, absent, trail.samples.mask(request.goal))
            return await explorer.from_entry(lambda: search.learn(trail))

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
            self.capability = _reviewed(draft, made)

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
        self.capability = await self._prover.prove(
            mended.model_copy(update=kept), request.prove, made
        )

    @asynccontextmanager
    async def _session(self, capability: Capability) -> AsyncGenerator[StepRunner]:
        job = replace(
            self._job,
            # A copy, because the explorer adds outputs to it.
            capability=capability.model_copy(update={"outputs": dict(capability.outputs)}),
            profile=require_commit_approval(self._job.profile),
            rehearse=self._request.mode == "repair" or self._explored,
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


def _reviewed(capability: Capability, made: Provenance, reason: str = "") -> Capability:
    """With a note for each commit that has no reconcile, and the reason for that."""
    notes = (
        f"{step.id} has no reconcile, so a crash or a lost reply leaves the run in doubt. {reason}"
        for step in capability.commits
        if step.reconcile is None
    )
    review = (*made.review, *map(str.strip, notes))
    return capability.model_copy(update={"provenance": made.model_copy(update={"review": review})})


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
