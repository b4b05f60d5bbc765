"""One attempt at a run: follow the capability, and say what a fault means for the run."""

from contextlib import suppress

from ...capabilities.errors import UsageError, kind_and_place
from ...capabilities.model.capability import Capability
from ...capabilities.model.profile import AppProfile
from ...capabilities.runs.error_groups import INTERRUPTS_A_WRITE, TRANSIENT
from ...capabilities.runs.result import ErrorInfo, Fault
from ...capabilities.secrets import Secrets
from ...surfaces.protocol import NotActed, Surface
from .attempt import Attempt
from .attempt_flow import AttemptFlow, WrittenOutcome
from .control_flow import ControlFlow, NeedsReconcile
from .debug.pause import pause
from .job import Again, AttemptResult, Finished, Job
from .journal import Journal, Released
from .recorder import Screenshot
from .retry import retry_or_end
from .steps.flow import Flow
from .unrecorded import UnrecordedJournal


async def replay(job: Job, surface: Surface, journal: Journal) -> AttemptResult:
    """Make one attempt. Raises nothing but `Released`."""
    pending = job.progress.pending
    if pending is not None and not pending.reconcilable:
        message = "The attempt ended after its intent to commit, and the step has no reconcile."
        error = ErrorInfo(code="worker_lost", step=pending.step, message=message)
        return Finished(job.progress.give_up(job.progress.stop or error))
    attempt = Attempt(job, surface, journal)
    try:
        verdict = await _unless_refused_as_a_repeat(await _attempt(attempt), attempt)
    finally:
        attempt.gate.shut()
    await attempt.end()
    if surface.traits.shared_screen and isinstance(verdict, Finished):
        # An idle session would log out on the one screen, in the middle of another run.
        return Finished(verdict.ending)
    return verdict


async def _attempt(attempt: Attempt) -> AttemptResult:
    course = AttemptFlow(attempt)
    try:
        return await course.run()
    except Released:
        raise
    except NeedsReconcile as reason:
        step = attempt.cursor.step
        error = ErrorInfo(code="expectation_failed", step=step and step.id, message=str(reason))
        await attempt.end()
        if (await attempt.tracker.judge()).verdict == "in_doubt":
            return Finished(attempt.tracker.progress.give_up(error))
        return Again(attempt.tracker.progress, error, wait_s=0)
    except Exception as error:
        return await _after_fault(as_fault(error), attempt, course)


async def _unless_refused_as_a_repeat(verdict: AttemptResult, attempt: Attempt) -> AttemptResult:
    """A reconcile may have missed the first sending, which the app then refuses to take twice."""
    if not isinstance(verdict, Finished):
        return verdict
    ending = verdict.ending
    said_no = ending.outcome or (ending.error and ending.error.code == "app_refused")
    if not said_no or (first := await attempt.tracker.doubt_unanswered()) is None:
        return verdict
    message = (
        "The write got no answer and was not found, so it was tried again. The app then said no "
        f"({ending.message or ending.outcome or 'app_refused'}), perhaps because it has the first."
    )
    error = ErrorInfo(code="app_refused", step=first.step, message=message)
    return Finished(attempt.tracker.progress.give_up(error))


async def _after_fault(fault: Fault, attempt: Attempt, course: AttemptFlow) -> AttemptResult:
    tracker, step = attempt.tracker, attempt.cursor.step
    was_in_flight = tracker.in_flight
    if was_in_flight:
        attempt.gate.shut()
    attempt.journal.prove_ownership()
    shot = Screenshot(None, "")
    if fault.code != "surface_lost" and attempt.policy.under_way is not attempt.policy.blank:
        shot = await attempt.recorder.screenshot("failure", step)
    error = attempt.recorder.error(fault, step, shot, attempt.view and attempt.view.url)
    if shot.path is not None and attempt.view and attempt.view.settled and fault.code != "timeout":
        error = await attempt.recorder.with_snapshot(error, fault.sought)
    attempt.recorder.event("fault", step, code=error.code, message=error.message)
    if fault.code not in ("cancelled", "surface_lost"):
        await pause(attempt, step, error)
    if was_in_flight:
        return await _after_fault_in_commit(fault, error, shot, attempt)
    if fault.code not in TRANSIENT and attempt.gate.trouble is None:
        with suppress(ControlFlow):
            await course.reset()
    progress = tracker.progress
    if progress.pending and tracker.intended:
        # A later step failed while a proven commit waited for its confirmation.
        if fault.code not in INTERRUPTS_A_WRITE:
            await tracker.stop_unless_landed(error)
        return Again(tracker.progress, error)
    out_of_time = fault.code == "timeout" and attempt.clock.now() >= attempt.capability.timeout_s
    if out_of_time and tracker.untouched:
        # The whole task took too long, and would again.
        return Finished(progress.give_up(error))
    return retry_or_end(progress, error, attempt.capability)


async def _after_fault_in_commit(
    fault: Fault, error: ErrorInfo, shot: Screenshot, attempt: Attempt
) -> AttemptResult:
    """The fault came while a commit was under way, so the tracker says what it means."""
    tracker = attempt.tracker
    await attempt.end()
    tracker.saw_words(shot.text)
    if fault.code == "surface_lost":
        tracker.saw_surface_lost()
    rule = await tracker.judge()
    if rule.verdict == "ask":
        could_be_sent_again = fault.code in INTERRUPTS_A_WRITE or (
            tracker.facts.delivery == "lost"
            and fault.code == "expectation_failed"
            and not (isinstance(fault, WrittenOutcome) and not fault.declared)
        )
        if not could_be_sent_again and not (tracker.facts.proof and not tracker.moved_on):
            await tracker.stop_unless_landed(error)
        return Again(tracker.progress, error)
    if rule.verdict == "in_doubt":
        if rule.name == "split":
            error = error.model_copy(update={"message": f"{rule.reason} {error.message}"})
        return Finished(tracker.progress.give_up(error))
    return retry_or_end(tracker.progress, error, attempt.capability)


def as_fault(error: Exception) -> Fault:
    if isinstance(error, Fault):
        return error
    if isinstance(error, NotActed):
        return Fault("target_blocked", str(error))
    if isinstance(error, UsageError):
        return Fault("limit_exceeded", str(error))
    return Fault("internal_error", f"Deskhand failed with {kind_and_place(error)}.")


async def log_out(profile: AppProfile, secrets: Secrets, surface: Surface) -> None:
    """Take the profile's logout steps, as far as they go, before an idle session is closed."""
    if not profile.logout:
        return
    capability = Capability(
        schema_version=1,
        id="logout",
        app=profile.app,
        surface=profile.surface,
        steps=profile.logout,
        timeout_s=30,
        on_unexpected="fail",
    )
    attempt = Attempt(Job(capability, profile, {}, secrets), surface, UnrecordedJournal("A logout"))
    flow = Flow(attempt)
    with suppress(Fault, ControlFlow, NotActed), flow.waiter.ignoring("login"):
        await attempt.begin()
        if profile.base_url and profile.logout[0].action != "goto":
            await flow.actor.open("")
        await flow.steps(profile.logout)
        await flow.waiter.decide([], 10)
    await attempt.end()
