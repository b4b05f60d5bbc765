"""Sends an operator to the app's own search for the record of a write in doubt."""

from fastapi import Response
from fastapi.responses import RedirectResponse

from ...broker.errors import NotFound
from ...capabilities.model.steps import path_to
from ...capabilities.policy.urls import absolute
from ...capabilities.values import templates
from ...capabilities.values.convert import spell
from ..api.parameters import Id
from ..auth import Operator
from ..routing import page_router
from ..services import Services

router = page_router()


@router.get("/runs/{id}/look-up")
def look_up(id: Id, services: Services, user: Operator) -> Response:
    """A redirect, since the address may hold a sensitive value, which no page shows."""
    broker = services.broker
    run, inputs = broker.runs.record(id, "progress"), broker.runs.info(id).inputs
    profile = broker.registry.profile(run.app)
    if not profile.base_url or not run.version:
        raise NotFound("Deskhand knows no address at which to look for this record.")
    capability = broker.registry.capability(run.capability, run.version)
    pending = run.read_progress().pending
    path = path_to(capability.steps, pending.step) if pending else []
    look = path[-1].reconcile if path else None
    entry = (look and look.entry) or ""
    names = templates.names(entry)
    if not set(names) <= capability.inputs.keys():
        entry = ""
    elif any(capability.inputs[name].holds_sensitive for name in names):
        broker.lists.record("revealed", id, user.name)

    def spelled(name: str) -> str:
        return spell(inputs.get(name), capability.inputs[name], profile.locale)

    return RedirectResponse(
        absolute(profile.base_url, templates.render(entry, spelled, "url")), 303
    )
