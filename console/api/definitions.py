"""Capabilities and app profiles as YAML files: out of the fleet, and into it."""

from typing import Annotated
from urllib.parse import quote

from fastapi import Query, Response, UploadFile

from ...broker.accounts.users import User
from ...broker.errors import Forbidden
from ...broker.views import Published
from ...capabilities.loading.documents import MAX_BYTES
from ...capabilities.loading.load import check_pair, decoded, dump_yaml, parse_any
from ...capabilities.loading.pairing import unmatched_rule_inputs
from ...capabilities.model.capability import Capability
from ...capabilities.model.profile import AppProfile
from ...capabilities.model.proofs import unproven_commits
from ...capabilities.settings import Settings
from ...jobs.discovery.login.new_profile import secret_variables
from ...jobs.discovery.login.profile_text import commented
from ..auth import Admin
from ..routing import api_router
from ..services import Backend, Services
from .parameters import Id

router = api_router("Teaching")

_OWN_SETTINGS = {f"DESKHAND_{name.upper()}" for name in Settings.model_fields}
_OWN_SERVICES = ("OPENAI_", "AZURE_OPENAI_", "AWS_", "FSSPEC_")
"""How the variables begin with which a worker reaches its models and its evidence store."""


class Uploaded(Published):
    """A file that was published, and what a reviewer should know of it."""

    warnings: tuple[str, ...] = ()


def check_secrets(profile: AppProfile) -> None:
    """A profile says where its secrets are typed, so it must not name the fleet's own."""
    for variable in sorted(secret_variables(profile)):
        if variable.upper() in _OWN_SETTINGS or variable.upper().startswith(_OWN_SERVICES):
            raise Forbidden(
                f"{variable} is one of Deskhand's own settings. No app may be given it."
            )


def yaml_file(model: Capability | AppProfile, backend: Backend, user: User) -> Response:
    name, text = (
        (model.id, dump_yaml(model))
        if isinstance(model, Capability)
        else (model.app, commented(model))
    )
    backend.broker.lists.record("yaml_downloaded", name, user.name)
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}.yaml"}
    return Response(text, headers=headers, media_type="application/yaml")


@router.get("/capabilities/{id}/yaml", response_class=Response)
def download_capability(
    id: Id,
    services: Services,
    user: Admin,
    version: Annotated[int | None, Query(ge=1, le=2**31)] = None,
) -> Response:
    return yaml_file(services.broker.registry.capability(id, version), services, user)


@router.get("/apps/{id}/yaml", response_class=Response)
def download_profile(id: Id, services: Services, user: Admin) -> Response:
    return yaml_file(services.broker.registry.profile(id), services, user)


@router.post("/definitions")
def upload_definition(file: UploadFile, services: Services, user: Admin) -> Uploaded:
    """Publish a capability or an app profile. Each fault of the file comes with its line."""
    registry, name = services.broker.registry, (file.filename or "the file")[-100:]
    model = parse_any(decoded(file.file.read(MAX_BYTES + 1), name), name)
    if isinstance(model, Capability):
        check_pair(model, registry.profile(model.app))
        warnings = list(unproven_commits(model))
    else:
        check_secrets(model)
        under = [each for each in registry.capabilities() if each.app == model.app]
        warnings = unmatched_rule_inputs(model, under)
    published = services.client.publish(model, by=user.name)
    return Uploaded(**dict(published), warnings=tuple(warnings))
