"""What proves a commit. The loader's warning and the engine's verdict both come from here."""

from collections.abc import Iterator

from .capability import Capability
from .steps import Step, path_to
from .targets import Condition


def proof_of(capability: Capability, step: Step) -> tuple[Condition, ...]:
    """The conditions that show a step's effect; none if nothing does.

    A commit with no `expect` is proven by the next `wait`, or by `success`, provided that only
    reads come between. After any other action the screen is no longer the commit's reply.
    """
    if step.expect or not step.commit:
        return step.expect
    path = path_to(capability.steps, step.id)
    if not path:
        return ()
    siblings = path[-2].steps if len(path) > 1 else capability.steps
    for later in siblings[siblings.index(path[-1]) + 1 :]:
        if later.action == "wait" and not later.if_:
            return later.expect
        if not later.spec.only_looks:
            return ()
    return capability.success if len(path) == 1 else ()


def unproven_commits(capability: Capability) -> Iterator[str]:
    """A warning for each commit that nothing proves."""
    for step in capability.commits:
        if not proof_of(capability, step):
            ending = "needs its reconcile" if step.reconcile else "ends in_doubt"
            yield (
                f'nothing proves the commit "{step.id}" of {capability.id}, so every run {ending}. '
                'Give the step an "expect" that appears only once the app has saved.'
            )
