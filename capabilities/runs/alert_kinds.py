"""The kinds of news that an alert can carry."""

from typing import Literal

AlertKind = Literal[
    "needs_person", "batch_finished", "broken_step", "app_down", "no_worker", "storage", "schedule"
]
