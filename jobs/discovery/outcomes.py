"""Learns an outcome that answers a commit, by sending inputs that the app is said to refuse."""

from dataclasses import dataclass
from itertools import takewhile

from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability, Outcome
from ...capabilities.model.targets import Condition, Target
from ...capabilities.runs.result import Fault
from ...surfaces.discovery_protocol import Observable, Screen
from ..replay.step_runner import StepRunner
from .compile.landmarks import Landmarks
from .compile.samples import Samples
from .explore.refusals import new_alerts, place_of_errors
from .request import DiscoveryRequest

_MOST_TEXTS = 3


@dataclass(frozen=True, slots=True)
class CommitAnswer:
    """An outcome and the place of its words, or else why none was learned."""

    outcome: Outcome | None = None
    place: Target | None = None
    why_not: str = ""


def inputs_to_refuse(request: DiscoveryRequest, name: str) -> Values:
    """The sample has been written, so its key would be refused whatever else is wrong."""
    own = {k: v for k, v in request.outcomes[name].items() if v != request.inputs.get(k)}
    return {**request.prove, **own} if own else request.inputs


async def answer_to_commit(
    runner: StepRunner, capability: Capability, samples: Samples
) -> CommitAnswer:
    """Takes the steps through the first commit, which needs approval as any other write does."""
    commit = capability.commits[0]
    if commit not in capability.steps or not commit.expect:
        return CommitAnswer(why_not="its commit is in a loop, or has no expect")
    assert isinstance(runner.surface, Observable)
    observer = runner.surface.observer()
    samples.redactor = runner.bindings.redactor

    async def to_the_commit() -> Screen:
        await runner.replay(list(takewhile(lambda s: s is not commit, capability.steps)))
        await runner.settle()
        return await runner.within_time_limit(observer.observe())

    before = await runner.from_entry(to_the_commit)
    unchecked = commit.model_copy(update={"expect": (), "reconcile": None})
    try:
        await runner.perform(unchecked)
    except Fault as fault:
        if fault.code == "value_rejected" and await runner.withdraw_commit("nothing left"):
            return CommitAnswer(why_not="the browser refuses the form itself, as value_rejected")
        if fault.code != "expectation_failed":  # such as a 422, with the app's words on the page
            raise
    await runner.comes_to_hold(commit.expect[0], 1)
    if await runner.holds(commit.expect):
        await runner.confirm_commit()
        return CommitAnswer(why_not="the app accepted its inputs, and now holds that write too")
    after = await runner.within_time_limit(observer.observe())
    alerts, landmarks = new_alerts(after, [before]), Landmarks(samples, [])
    said = [landmarks.new(Screen("", "", (alert,)), [before], "alert") for alert in alerts]
    texts = list(dict.fromkeys(filter(None, said or [landmarks.new(after, [before], "")])))
    if not texts or not await runner.note_refusal(" ".join(texts)):
        message = "The app neither took the inputs of an outcome nor refused them in words."
        raise Fault("discovery_failed", message)
    when = tuple(Condition(text=text) for text in texts[:_MOST_TEXTS])
    return CommitAnswer(
        Outcome(when=when, written=False), await place_of_errors(runner, observer, alerts)
    )
