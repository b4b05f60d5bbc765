"""Which faults lead to another attempt, and how many attempts a run gets."""

from itertools import dropwhile

from ...capabilities.model.capability import Capability
from ...capabilities.model.profile import AppProfile
from ...capabilities.model.steps import Reconcile, path_to, walk
from ...capabilities.runs.error_groups import INTERRUPTS_A_WRITE, TRANSIENT
from ...capabilities.runs.progress import Progress
from ...capabilities.runs.result import ErrorCode, ErrorInfo
from .job import Again, AttemptResult, Finished

EXTRA_LOOKS = 3
"""Attempts past `max_attempts` to find out whether a commit landed. The fleet counts attempts in
`_attempt.lua`, which has the same number."""


def attempts_allowed(profile: AppProfile, progress: Progress) -> int:
    """How many attempts may end in a fault."""
    return profile.max_attempts + (EXTRA_LOOKS if progress.pending else 0)


def retry_or_end(progress: Progress, error: ErrorInfo, capability: Capability) -> AttemptResult:
    if error.code in _retried(progress, capability):
        return Again(progress, error)
    return Finished(progress.give_up(error))


def _retried(progress: Progress, capability: Capability) -> tuple[ErrorCode, ...]:
    """The faults after which another attempt can do some good."""
    intent = progress.pending or progress.landed
    if intent is None:
        return (*TRANSIENT, "timeout")
    look = path_to(capability.steps, intent.step)[-1].reconcile if intent.reconcilable else None
    if look is None or not (progress.pending or intent.last or look.resume_at):
        return ()
    if progress.pending or look.resume_at or _replaces_later_steps(look, intent.step, capability):
        return INTERRUPTS_A_WRITE
    # The write is known, so a reconcile could only hide what the app did to the steps after it.
    return ("surface_lost",)


def _replaces_later_steps(look: Reconcile, commit: str, capability: Capability) -> bool:
    """Whether a reconcile reads all that the steps after its commit are there for."""
    read = {step.output for step in walk(look.steps)}
    _, *later = dropwhile(lambda step: step.id != commit, walk(capability.steps))
    return all(step.spec.only_looks for step in later) and all(
        step.output in read or not capability.outputs[step.output].required
        for step in later
        if step.output
    )
