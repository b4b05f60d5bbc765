"""Schedules as the command line and the console show them: with no input's value."""

from datetime import datetime

from ...broker.broker import Broker
from ...broker.fleet.schedules import Firing, Schedules
from ...capabilities.model.base import Model


class ScheduleInfo(Model):
    """A schedule, when it is next due, and its latest firings."""

    name: str
    capability: str
    source: str | None
    cron: str | None
    timezone: str
    folder: str | None
    next_at: datetime | None
    problem: str | None
    firings: tuple[Firing, ...]
    """Newest first."""


def list_schedules(broker: Broker) -> list[ScheduleInfo]:
    """A limited token sees a chain only if it reaches both capabilities."""
    reached = {None, *(capability.id for capability in broker.registry.capabilities())}
    shown = {"name", "capability", "source", "cron", "timezone", "folder"}
    return [
        ScheduleInfo(
            **each.spec.model_dump(include=shown),
            next_at=each.state.next_at,
            problem=each.state.problem,
            firings=tuple(
                sorted((*each.state.ended, *each.state.started), key=lambda f: f.at, reverse=True)
            ),
        )
        for each in Schedules(broker.store).all()
        if each.spec.source in reached
    ]
