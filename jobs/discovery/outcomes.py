"""Learns an outcome that answers a commit, by sending inputs that the app is said to refuse."""

from dataclasses import dataclass, replace
from itertools import takewhile

from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability, Outcome
from ...capabilities.model.steps import Step
from ...capabilities.model.targets import Condition, Target
from ...capabilities.runs.result import Fault
from ...capabilities.values.messages import quoted
from ...surfaces.discovery_protocol import Observable, Screen
from ..replay.step_runner import StepRunner
from .compile.landmarks import Landmarks
from .compile.proof import Prover
from .compile.samples import Samples
from .explore.refusals import new_alerts, place_of_errors
from .request import DiscoveryRequest

_MOST_TEXTS = 3
_LOOK_S = 10


@dataclass(frozen=True, slots=True)
class CommitAnswer:
    """An outcome and the place of its words, or else why none was learned."""

    outcome: Outcome | None = None
    place: Target | None = None
    why_not: str = ""
    may_have_written: bool = False
    """Nothing rules out a write, or only the app's words do."""


def own_values(request: DiscoveryRequest, name: str) -> Values:
    """The values in which an outcome's inputs differ from the sample."""
    return {k: v for k, v in request.outcomes[name].items() if v != request.inputs.get(k)}


def inputs_to_refuse(request: DiscoveryRequest, name: str) -> Values:
    """The sample has been written, so its key would be refused whatever else is wrong."""
    own = own_values(request, name)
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
    landmarks = Landmarks(samples, [])

    async def words_and_place() -> tuple[list[str], Target | None]:
        after = await runner.within_time_limit(observer.observe())
        alerts = new_alerts(after, [before])
        said = [landmarks.new(Screen("", "", (alert,)), [before], "alert") for alert in alerts]
        texts = dict.fromkeys(filter(None, said or [landmarks.new(after, [before], "")]))
        return list(texts), await place_of_errors(runner, observer, alerts)

    is_accepted = await _is_accepted(runner, commit, 1)
    texts, place = ([], None) if is_accepted else await words_and_place()
    if not is_accepted and runner.delivery != "rejected":
        # The words may only say that the app is at work, and it has `settle_s` to write.
        is_accepted = await _is_accepted(runner, commit, runner.profile.settle_s)
        if not is_accepted and place is None:  # an error stands, even one that has faded since
            texts, place = await words_and_place()
    if is_accepted:
        await runner.confirm_commit()
        why_not = "the app accepted its inputs, and now holds that write too"
        return CommitAnswer(why_not=why_not, may_have_written=True)
    if not texts or not await runner.note_refusal(" ".join(texts)):
        message = "The app neither took the inputs of an outcome nor refused them in words."
        raise Fault("discovery_failed", message)
    when = tuple(Condition(text=text) for text in texts[:_MOST_TEXTS])
    is_certain = runner.delivery in ("rejected", "none")
    return CommitAnswer(Outcome(when=when, written=False), place, may_have_written=not is_certain)


async def _is_accepted(runner: StepRunner, commit: Step, patience_s: float) -> bool:
    """Whether the commit's `expect` comes within this time."""
    end = runner.clock.now() + patience_s
    while True:
        left = max(end - runner.clock.now(), 0)
        if await runner.comes_to_hold(commit.expect[0], min(left, _LOOK_S)):
            if await runner.holds(commit.expect):
                return True
            await runner.wait_for_change(runner.clock.now() + min(left, 1))
        await runner.raise_if_stopped()
        if runner.clock.now() >= end:
            return False


async def confirmed(
    answer: CommitAnswer, prover: Prover, capability: Capability, inputs: Values, *, is_new: bool
) -> CommitAnswer:
    """The answer without its outcome, unless it is known that nothing was written.

    `is_new` says that the key is not the sample's, whose record a reconcile would find anyway.
    """
    if answer.outcome is None:
        return answer
    is_there = await prover.has_record(capability, inputs) if is_new else None
    if is_there:
        why_not = "the app seemed to refuse its inputs, and yet it now holds that write"
    elif is_there is None and answer.may_have_written:
        words = quoted(" ".join(each.text or "" for each in answer.outcome.when))
        why_not = (
            f"the app said {words}, but it can't be known whether it wrote. That takes a reconcile "
            "(--key), and a key other than the sample's. Look for the record in the app"
        )
    else:
        return replace(answer, may_have_written=False)
    return CommitAnswer(why_not=why_not, may_have_written=True)
