"""What a step is about to be taken on."""

from dataclasses import dataclass

from ....surfaces.protocol import Element, Find, View
from ..screen.locator_fallback import Hit


@dataclass(frozen=True, slots=True)
class ResolvedTarget:
    """A step's element, with the view in which it was found."""

    view: View
    find: Find | None = None
    hit: Hit | None = None
    focus: Element | None = None
    """Where keys with no target will go, if policy cares."""
    expect_held: bool = False
    """The step's `expect` is already true, before its action."""
    drop: Element | None = None
    """Where a `drag` ends."""
