"""Where an attempt stands in its capability."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ....capabilities.model.capability import Capability
from ....capabilities.model.proofs import proof_of
from ....capabilities.model.steps import Step, walk
from ....capabilities.model.targets import Condition
from ....capabilities.runs.progress import Intent


class Round(NamedTuple):
    loop: Step
    number: int
    final: bool
    """Known to be the loop's last."""


class ScreenBefore(NamedTuple):
    """How the screen was when a step acted."""

    step: Step
    document: str
    proof_held: bool
    """What is to show the step's effect held already, so its holding afterwards proves little."""
    acted_at: float
    """By the attempt's clock."""


@dataclass(slots=True)
class Cursor:
    capability: Capability
    step: Step | None = None
    """The step under way, be it a login's or an interruption's."""
    main: Step | None = None
    """The capability's own step that was begun last."""
    acted: bool = False
    """The main step's action has been sent."""
    last_acted: Step | None = None
    """The step whose action was sent last."""
    acted_at: float = 0
    """When that action was begun, by the attempt's clock."""
    rounds: list[Round] = field(default_factory=list[Round])
    logging_in: bool = False
    unproven: ScreenBefore | None = None
    """The latest commit that has no `expect` of its own."""

    def proof_of(self, step: Step) -> tuple[Condition, ...]:
        return proof_of(self.capability, step)

    def commits_ahead(self) -> list[Step]:
        """The commits that may still be made, the nearest first."""
        steps = list(walk(self.capability.steps))
        here = next((index for index, step in enumerate(steps) if step is self.main), None)
        ahead = steps if here is None else steps[here + self.acted :]
        again = [step for r in self.rounds if not r.final for step in walk(r.loop.steps)]
        return [step for step in (*ahead, *again) if step.commit]

    def intent(self, step: Step) -> Intent:
        """For the step under way, which is about to write."""
        others = self.commits_ahead()
        if step.commit and not self.acted:
            others = others[1:]
        # A write that no step declares may be followed by more of its kind.
        final = step.commit or step is self.capability.steps[-1]
        return Intent(
            step=step.id,
            rounds=tuple(r.number for r in self.rounds),
            last=final and not others,
            reconcilable=step.reconcile is not None,
        )

    def intent_by_hand(self) -> Intent | None:
        """For a person who holds the screen, and could make any commit that is still ahead."""
        ahead = self.commits_ahead()
        if not ahead:
            return None
        alone = len(ahead) == 1 and any(step is ahead[0] for step in self.capability.steps)
        return Intent(
            step=ahead[0].id, last=alone, reconcilable=alone and ahead[0].reconcile is not None
        )
