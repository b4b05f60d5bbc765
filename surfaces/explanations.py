"""For a surface that can say how a locator came to match."""

from typing import Protocol, runtime_checkable

from ..capabilities.model.targets import Locator
from .protocol import Element


@runtime_checkable
class ExplainsMatches(Protocol):
    """Answers a person who tries a locator. No step depends on it."""

    async def why_matched(self, element: Element, locator: Locator) -> str: ...

    async def matches_hidden(self, locator: Locator) -> bool:
        """Whether it would match an element that is not visible."""
        ...
