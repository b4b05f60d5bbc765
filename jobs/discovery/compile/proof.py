"""The proof: a replay with no planner, on other inputs, in a fresh session. It never writes."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from ....capabilities.errors import InputError
from ....capabilities.model.base import Values
from ....capabilities.model.capability import Capability, Outcome, Provenance
from ....capabilities.model.steps import Step, walk
from ....capabilities.model.targets import Condition, Target
from ....capabilities.runs.progress import Ending, Progress
from ....capabilities.runs.result import ErrorInfo, Fault
from ....capabilities.values.convert import parse_inputs
from ....surfaces.discovery_protocol import Observable, Screen, SentRequest
from ....surfaces.protocol import Surface
from ...local.run import SessionFactory
from ...replay.engine import replay
from ...replay.job import Again, Job
from ...replay.journal import Journal
from ...replay.step_runner import StepRunner
from ..explore.journal import DiscoveryJournal
from ..explore.refusals import new_alerts, place_of_errors
from ..explore.write_detection import WriteDetector
from ..explore.write_holding import WriteHold
from .landmarks import Landmarks
from .samples import Samples

_REFUSAL_S = 4
"""How long a step that is meant to fail waits for what it expects."""


class Unproven(Fault):
    """A proof's replay did not end as it should. `error` is that replay's error."""

    def __init__(self, why: str, error: ErrorInfo | None = None) -> None:
        where = f' at step "{error.step}"' if error and error.step else ""
        what = f" ({error.code}): {error.message}" if error else ""
        super().__init__(
            "discovery_failed",
            f"{why}{where}{what}",
            expected=error and error.expected,
            observed=error and error.observed,
        )
        self.error = error


class Prover:
    """Replays a draft up to its first commit, to prove it or to learn an outcome."""

    def __init__(self, job: Job, sessions: SessionFactory, journal: Journal) -> None:
        self._job = job
        self._sessions = sessions
        self._journal = _ReadOnlyJournal(journal, "proof_")
        self.harmless: Sequence[str] = ()
        """The names of controls whose requests may leave."""
        self.cleared: Sequence[str] = ()
        """The ids of the steps whose requests left while they were learned."""
        self.blocked: list[SentRequest] = []
        """The calls that pages made by themselves in any replay, and that were failed."""
        self.refusal: Target | None = None
        """Where the app showed the words of an outcome."""

    async def prove(self, capability: Capability, inputs: Values, made: Provenance) -> Capability:
        """The capability with the record of its proof. Raises `Unproven`."""
        ending = await self._replay(capability, inputs)
        if ending.status == "business_outcome":
            raise Unproven(f'The inputs of the proof end in the outcome "{ending.outcome}".')
        if ending.status not in ("success", "rehearsed"):
            raise Unproven("The proof failed", ending.error)
        proof = {
            "proof": "rehearsal" if ending.status == "rehearsed" else "replay",
            "unmarked_steps": None,
            "draft": None,
            "proven_at": datetime.now(UTC).replace(microsecond=0),
            "other_inputs": tuple(n for n, v in inputs.items() if v != self._job.inputs.get(n)),
        }
        return capability.model_copy(update={"provenance": made.model_copy(update=proof)})

    async def finds_record(self, capability: Capability, inputs: Values) -> None:
        """Raises `Unproven` unless the commit's precheck finds the record of these inputs."""
        ending = await self._replay(capability, inputs)
        if ending.outcome != "already_exists":
            raise Unproven("The reconcile does not find the record that was written", ending.error)

    async def has_record(self, capability: Capability, inputs: Values) -> bool | None:
        """Whether the commit's precheck finds the record of these inputs. None if it can't tell."""
        if not any(step.reconcile and step.reconcile.precheck for step in capability.commits):
            return None
        ending = await self._replay(capability, inputs)
        if ending.outcome == "already_exists":
            return True
        return False if ending.status == "rehearsed" else None

    async def with_outcome(
        self, capability: Capability, name: str, inputs: Values, usual: Sequence[Screen]
    ) -> Capability | None:
        """Learn what the app says to these inputs, and prove that a replay knows it.

        None if the app has nothing against them before the first commit.
        """
        impatient_steps = tuple(
            step.model_copy(update={"timeout_s": _REFUSAL_S}) for step in capability.steps
        )
        screens: list[Screen] = []

        async def observe(job: Job, surface: Surface) -> None:
            if isinstance(surface, Observable):
                observer = surface.observer()
                screens.append(await observer.observe())
                if job.profile.traits.addresses:
                    runner = StepRunner(job, surface, self._journal)
                    alerts = new_alerts(screens[0], usual)
                    self.refusal = self.refusal or await place_of_errors(runner, observer, alerts)

        ending = await self._replay(_with_steps(capability, impatient_steps), inputs, observe)
        unlearned = f'The outcome "{name}" was not learned'
        if ending.status == "rehearsed":
            return None
        if ending.error is None or not screens:
            raise Unproven(f"{unlearned}: its inputs end as {ending.outcome or ending.status}.")
        if ending.error.code not in ("expectation_failed", "target_not_found"):
            raise Unproven(f"{unlearned}. Its replay failed", ending.error)
        samples = Samples(capability.inputs, inputs, self._job.profile.locale)
        for secret in self._job.secrets.known():
            samples.redactor.add(secret)
        text = Landmarks(samples, []).new(screens[0], usual, "alert", "", "heading")
        if text is None:
            raise Unproven(f"{unlearned}: the app says nothing new. Its replay stops", ending.error)
        outcomes = {**capability.outcomes, name: Outcome(when=(Condition(text=text),))}
        learned = capability.model_copy(update={"outcomes": outcomes})
        ending = await self._replay(learned, inputs)
        if ending.outcome != name:
            raise Unproven(f"{unlearned}: a second replay did not end in it", ending.error)
        return learned

    async def _replay(
        self,
        capability: Capability,
        inputs: Values,
        observe: Callable[[Job, Surface], Awaitable[None]] | None = None,
    ) -> Ending:
        """`observe` is given the screen on which the replay ended."""
        try:
            values = parse_inputs(capability.inputs, inputs, read_files=False)
        except InputError as error:
            raise Unproven(
                f"The inputs of the proof do not fit the app's fields: {error}"
            ) from None
        profile_changes: dict[str, object] = {"on_unexpected": "fail"}
        looks = (commit.reconcile.steps for commit in capability.commits if commit.reconcile)
        cleared = [*self.cleared, *(step.id for steps in looks for step in walk(steps))]
        hold = WriteHold(WriteDetector(self.harmless), cleared)
        if observe:
            profile_changes["refusal"] = None  # it would end the replay as `refused`
        if observe and not capability.traits.shared_screen:
            # A reset would leave the screen that is to be observed.
            profile_changes["reset"] = ()
        job = replace(
            self._job,
            capability=capability.model_copy(update={"on_unexpected": "fail"}),
            profile=self._job.profile.model_copy(update=profile_changes),
            inputs=values,
            rehearse=True,
            progress=Progress(),
            request_screen=hold,
        )
        async with self._sessions() as surface:
            result = await replay(job, surface, self._journal)
            self.blocked += hold.blocked
            if isinstance(result, Again):
                return result.progress.give_up(result.error)
            if result.ending.status == "aborted":
                raise Fault("cancelled", "The run was cancelled.")
            if observe:
                await observe(job, surface)
            return result.ending


def _with_steps(capability: Capability, steps: tuple[Step, ...]) -> Capability:
    return capability.model_copy(update={"steps": steps})


class _ReadOnlyJournal(DiscoveryJournal):
    """A journal that refuses every intent, so that a proof can't commit."""

    async def intend(self, progress: Progress) -> None:
        raise Fault("policy_denied", "A proof may not commit.")

    save = intend
