"""For a surface that a very long page can keep busy."""

from typing import Protocol, runtime_checkable


@runtime_checkable
class ShowsPages(Protocol):
    """Tells a page that is slow because of its size from an app that does not answer."""

    @property
    def shows_large_page(self) -> bool: ...
