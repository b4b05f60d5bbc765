"""Published capabilities, and what an app's policy says of an action."""

from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import Query
from pydantic import Field

from ...broker.runs.approvals import approvers
from ...capabilities.errors import UsageError
from ...capabilities.model.actions import Action
from ...capabilities.model.base import Model, OneOrMany, Slug, Values
from ...capabilities.model.capability import Capability
from ...capabilities.model.fields import FieldSpec
from ...capabilities.model.rules import Effect, Method
from ...capabilities.model.surfaces import SurfaceName
from ...capabilities.policy.decide import PolicySubject, decide
from ...capabilities.policy.urls import absolute
from ...capabilities.values.convert import parse_inputs
from ...capabilities.values.json_schema import public_fields
from ..auth import Admin
from ..routing import api_router
from ..services import Backend, Services
from .aliases import POLICY_INPUTS
from .parameters import Id

router = api_router("Capabilities")
Short = Annotated[str, Field(max_length=2000)]


class CapabilitySummary(Model):
    """What a caller needs to know of a published capability."""

    id: str
    version: int
    versions: list[int]
    description: str
    app: str
    surface: SurfaceName
    writes: bool
    inputs: dict[str, FieldSpec]
    outputs: dict[str, FieldSpec]
    outcomes: list[str]


class VersionChoice(Model):
    """The version of a capability that new runs should use."""

    version: int = Field(ge=1, le=2**31)


class PolicyQuestion(Model):
    """An action or a request to try an app's policy on."""

    app: Slug | None = None
    """The capability's own if not given, or else the only one that is published."""
    capability: Slug | None = None
    action: Action | None = None
    url: Short | None = None
    """Whole, or relative to the app's `base_url`."""
    control: OneOrMany[Short] = ()
    """The element's name."""
    selector: OneOrMany[Short] = ()
    """Those of the rules' selectors that the element matches."""
    commit: bool = False
    method: Method | None = None
    """Asks about a request that the page sends."""
    tags: OneOrMany[Short] = ()
    tenant: Short | None = None
    """The profile's own if not given."""
    inputs: dict[str, Any] = Field(default={}, validation_alias=POLICY_INPUTS)
    """Or `input`, as a rule spells it."""


class PolicyAnswer(Model):
    """What the policy would decide, and by which rule."""

    app: str
    effect: Effect
    rule: str | None
    """The id of the rule that decides; null if none does."""
    reason: str
    roles: tuple[str, ...]
    """Who may approve."""


@router.get("/capabilities")
def list_capabilities(services: Services) -> list[CapabilitySummary]:
    """List the current version of each published capability."""
    return [_summary(services, each) for each in services.broker.registry.capabilities()]


@router.get("/capabilities/{id}")
def get_capability(
    id: Id, services: Services, version: Annotated[int | None, Query(ge=1, le=2**31)] = None
) -> CapabilitySummary:
    return _summary(services, services.broker.registry.capability(id, version))


@router.post("/capabilities/{id}/current")
def make_current(id: Id, body: VersionChoice, services: Services, user: Admin) -> CapabilitySummary:
    """Choose the version for new runs. Those already queued keep theirs."""
    services.broker.registry.make_current(id, body.version, by=user.name)
    return get_capability(id, services)


@router.post("/policies/evaluate")
def evaluate_policy(body: PolicyQuestion, services: Services) -> PolicyAnswer:
    """Which rule would decide this action or request, and why. Nothing is done."""
    registry = services.broker.registry
    published = {capability.id: capability for capability in registry.capabilities()}
    capability = published.get(body.capability or "")
    if app := body.app or (capability and capability.app):
        profile = registry.profile(app)
    elif len(profiles := registry.profiles()) == 1:
        profile = profiles[0]
    else:
        raise UsageError('Give "app", or a published "capability", to choose the policy.')
    if body.tenant is not None:
        profile = profile.model_copy(update={"tenant": body.tenant})
    subject = PolicySubject(
        action=body.action,
        url=body.url and absolute(profile.base_url or "", body.url),
        controls=body.control,
        selectors=body.selector,
        commit=body.commit,
        method=body.method,
        capability=body.capability,
        tags=body.tags,
        inputs=_canonical_inputs(body.inputs, capability),
    )
    decision = decide(profile, subject)
    rule, asks = decision.rule, decision.effect == "require_approval"
    return PolicyAnswer(
        app=profile.app,
        effect=decision.effect,
        rule=rule and rule.id,
        reason=decision.reason,
        roles=approvers(rule.roles if rule else ()) if asks else (),
    )


def _canonical_inputs(inputs: Mapping[str, object], capability: Capability | None) -> Values:
    specs = capability.inputs if capability else dict.fromkeys(inputs, FieldSpec())
    optional = {name: spec.model_copy(update={"required": False}) for name, spec in specs.items()}
    return parse_inputs(optional, inputs, read_files=False)


def _summary(backend: Backend, capability: Capability) -> CapabilitySummary:
    return CapabilitySummary(
        id=capability.id,
        version=capability.version,
        versions=backend.broker.registry.versions(capability.id),
        description=capability.description,
        app=capability.app,
        surface=capability.surface,
        writes=bool(capability.commits),
        inputs=public_fields(capability.inputs),
        outputs=capability.outputs,
        outcomes=list(capability.outcomes),
    )
