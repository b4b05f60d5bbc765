"""The pages on which an admin adds an app and teaches a task."""

import json

from fastapi import Request, Response

from ...jobs.discovery.fleet.teachings import Teachings
from ...jobs.discovery.login.new_profile import lacks_login
from ..api.fleet import get_fleet
from ..api.parameters import Id
from ..auth import Admin
from ..routing import page_router
from ..services import Services
from .rendering import render

router = page_router()


@router.get("/teach")
def teach(request: Request, services: Services, _: Admin) -> Response:
    profiles, recent = services.broker.registry.profiles(), Teachings(services.broker).recent()
    return render(
        request,
        "teach.html",
        profiles=profiles,
        unconnected={each.app for each in profiles if lacks_login(each)},
        connections={each.name: each.result for each in reversed(recent) if each.is_app},
        teachings=[each for each in recent if not each.is_app],
        fleet=get_fleet(services),
    )


@router.get("/teach/new/{id}")
def new_teaching(request: Request, id: Id, services: Services, _: Admin) -> Response:
    profile = services.broker.registry.profile(id)
    return render(request, "teach_new.html", profile=profile, planner=services.settings.planner)


@router.get("/teach/{id}")
def teaching(request: Request, id: Id, services: Services, _: Admin) -> Response:
    view = Teachings(services.broker).view(id)
    lists = (each.sample for each in view.state.inputs if each.is_list and not each.sensitive)
    return render(
        request,
        "teaching.html",
        teaching=view,
        state=view.state,
        run=view.result,
        lines=json.loads(next(lists, "[]")),
        fleet=get_fleet(services) if view.result.status == "queued" else None,
    )
