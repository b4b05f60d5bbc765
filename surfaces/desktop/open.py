"""The one module of this package that loads without the `desktop` extra."""

from collections.abc import Generator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ...capabilities.errors import UsageError

if TYPE_CHECKING:
    from .desktop import Desktop


@contextmanager
def needing_the_extra() -> Generator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f"A desktop needs {error.name}, which is missing: pip install 'deskhand[desktop]'"
        ) from None


def open_desktop() -> "Desktop":
    with needing_the_extra():
        from .desktop import Desktop

        return Desktop()
