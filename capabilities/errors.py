"""The root exception, and the errors that mean "no run was started"."""

import traceback
from collections.abc import Sequence
from pathlib import Path


class DeskhandError(Exception):
    """Root of every error that Deskhand raises. Its text says what, where and what to do."""


class UsageError(DeskhandError):
    """Bad usage, a bad file or a bad input. The command line exits with 2."""

    def __init__(self, problems: str | Sequence[str]) -> None:
        self.problems: tuple[str, ...] = (
            (problems,) if isinstance(problems, str) else tuple(problems)
        )
        super().__init__("\n".join(self.problems))


class LoadError(UsageError):
    """A capability or an app profile can't be read."""


class InputError(UsageError):
    """Inputs don't fit the capability."""


def kind_and_place(error: Exception) -> str:
    """An unexpected error's type, file and line. Its text is left out: it may hold a secret."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
