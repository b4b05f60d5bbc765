"""A typed API for business software that has none."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .broker.errors import (
        BatchPaused,
        Conflict,
        KeyConflict,
        NotFound,
        Unavailable,
        WaitTimeout,
        WrongKey,
    )
    from .capabilities.errors import DeskhandError, InputError, UsageError
    from .capabilities.runs.result import Result
    from .capabilities.settings import Settings
    from .jobs.client.client import Client
    from .jobs.client.handles import Batch, Run

__all__ = [
    "Batch", "BatchPaused", "Client", "Conflict", "DeskhandError", "InputError", "KeyConflict",
    "NotFound", "Result", "Run", "Settings", "Unavailable", "UsageError", "WaitTimeout", "WrongKey",
]  # fmt: skip

_HOMES = {
    "broker.errors": (
        "BatchPaused", "Conflict", "KeyConflict", "NotFound", "Unavailable", "WaitTimeout",
        "WrongKey",
    ),
    "capabilities.errors": ("DeskhandError", "InputError", "UsageError"),
    "capabilities.runs.result": ("Result",),
    "capabilities.settings": ("Settings",),
    "jobs.client.client": ("Client",),
    "jobs.client.handles": ("Batch", "Run"),
}  # fmt: skip
"""Each is loaded on demand, since every import of the package passes here."""


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".{home}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
