"""Schedules. They are added on the command line, since one names a folder of the keepers'."""

from ...jobs.schedules import views
from ..routing import api_router
from ..services import Services

router = api_router("Schedules")


@router.get("/schedules")
def list_schedules(services: Services) -> list[views.ScheduleInfo]:
    """Each schedule, with its next time and its latest firings."""
    return views.list_schedules(services.broker)
