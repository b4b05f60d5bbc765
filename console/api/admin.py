"""Users, webhooks and the audit record."""

from collections.abc import Iterable

from ...broker.accounts.users import RANKS, User
from ...broker.accounts.webhooks import EventType, Webhook
from ...broker.runs.search import AuditQuery
from ...broker.views import AuditEntry, Page
from ...capabilities.model.base import Model, OneOrMany
from ..auth import Admin, Operator, Viewer
from ..routing import api_router
from ..services import Backend, Services
from .parameters import Cursor, Id, Limit
from .searching import Name, Period

router = api_router("Administration")


class NewUser(Model):
    """A user to add, with their roles."""

    name: str
    roles: OneOrMany[str]
    capabilities: OneOrMany[str] = ()
    """Limits the token to the capabilities whose id fits one of these globs."""
    apps: OneOrMany[str] = ()
    """Limits the token to these apps."""


class IssuedToken(Model):
    """A new user's bearer token."""

    name: str
    token: str
    """Shown only now."""
    warning: str | None = None


class NewWebhook(Model):
    """An address to post events to."""

    url: str
    events: OneOrMany[EventType] = ()
    """All of them if not given."""


class IssuedSecret(Model):
    """A new webhook's id and signing secret."""

    id: str
    secret: str
    """Signs each delivery. Shown only now."""


@router.get("/me")
def get_me(user: Viewer) -> User:
    """The user that the request's token belongs to."""
    return user


@router.get("/users")
def list_users(services: Services, _: Admin) -> list[User]:
    return services.users.all()


@router.post("/users", status_code=201)
def add_user(body: NewUser, services: Services, user: Admin) -> IssuedToken:
    token = services.users.add(
        body.name, body.roles, user.name, capabilities=body.capabilities, apps=body.apps
    )
    unused = ", ".join(unused_roles(services, body.roles))
    warning = f"No published rule names {unused}, so it allows only viewing." if unused else None
    return IssuedToken(name=body.name, token=token, warning=warning)


def unused_roles(backend: Backend, roles: Iterable[str]) -> list[str]:
    """Those that are neither built in nor named by a profile's rule, and so may be mistyped."""
    profiles = backend.broker.registry.profiles()
    named = {role for each in profiles for rule in each.policy.rules for role in rule.roles}
    return sorted(set(roles) - named - set(RANKS))


@router.delete("/users/{id}", status_code=204)
def revoke_user(id: Id, services: Services, user: Admin) -> None:
    """Remove a user. Their token, sign-ins and live views stop working."""
    services.users.revoke(id, user.name)


@router.get("/webhooks")
def list_webhooks(services: Services, _: Admin) -> list[Webhook]:
    return services.webhooks.all()


@router.post("/webhooks", status_code=201)
def add_webhook(body: NewWebhook, services: Services, user: Admin) -> IssuedSecret:
    hook = services.webhooks.add(body.url, body.events, user.name)
    return IssuedSecret(id=hook.webhook.id, secret=hook.secret)


@router.delete("/webhooks/{id}", status_code=204)
def remove_webhook(id: Id, services: Services, user: Admin) -> None:
    services.webhooks.remove(id, user.name)


@router.get("/audit")
def list_audit(
    services: Services,
    _: Operator,
    period: Period,
    subject: Name = "",
    by: Name = "",
    action: Name = "",
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Page[AuditEntry]:
    """Who did what and when, newest first. Under a filter, a short page may not be the last."""
    query = AuditQuery(subject or None, by or None, action or None, period.since, period.before)
    return services.broker.search.audit(query, limit, cursor)
