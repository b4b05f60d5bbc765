"""What a step is about to be taken on."""

from dataclasses import dataclass

from ....surfaces.protocol import Element, Find, View
from ..screen.probes import Hit


@dataclass(frozen=True, slots=True)
class ResolvedTarget:
    view: View
    find: Find | None = None
    hit: Hit | None = None
    focus: Element | None = None
    """Where keys with no target will go, if policy cares."""
    expect_held: bool = False
    """What is to verify the step holds before its action."""
