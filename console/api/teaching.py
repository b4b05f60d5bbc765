"""Teaching: an admin adds an app, and shows a worker a task on its live screen."""

import csv
import json
import re
from typing import Annotated, Literal, Self

from fastapi import Response
from pydantic import BeforeValidator, Field, model_validator

from ...broker.views import Published
from ...capabilities.errors import UsageError
from ...capabilities.model.base import Model, Name, Slug
from ...capabilities.runs.result import Result
from ...jobs.discovery.compile.input_types import PRIVATE, input_specs
from ...jobs.discovery.compile.words import slug, stems
from ...jobs.discovery.fleet.teachings import Teachings, TeachingView
from ...jobs.discovery.login.new_profile import bare_profile
from ...jobs.discovery.login.profile_text import split_address
from ...jobs.discovery.request import PlannerName
from ...jobs.discovery.teaching.messages import Command, TaughtInput, TeachingRequest
from ..auth import Admin
from ..routing import api_router
from ..services import Services
from .definitions import check_secrets, yaml_file
from .parameters import Id

router = api_router("Teaching")

_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]*")
_AUDITED_AS = {
    "approve": "teaching_write_approved",
    "decline": "teaching_write_declined",
    "harmless": "teaching_declared_harmless",
}


def _hyphenated(name: object) -> object:
    return "-".join(name.split()) if isinstance(name, str) else name


Line = Annotated[str, Field(min_length=1, max_length=2000)]
SpacedSlug = Annotated[Slug, BeforeValidator(_hyphenated)]


class NewApp(Model):
    """A web app whose login a worker is to find."""

    url: Line
    """The app's address, or that of its login page."""
    name: SpacedSlug | None = None
    """From its host if not given."""
    user: Line | None = None
    """Whom to log in as. Leave it out if the app has no login."""
    password_env: Line | None = None
    """The name of the workers' variable that holds the password."""
    totp_env: Line | None = None
    """The name of the workers' variable that holds a one-time code's seed."""
    origins: tuple[Line, ...] = Field(default=(), max_length=20)
    """Other origins that the login uses."""
    allow_writes: bool = False
    """Let the commits of published capabilities run with no approval."""


class AddedApp(Model):
    """An app that was added."""

    app: str
    result: Result | None
    """Of the run that looks for its login, if it has one."""


class GoalInput(Model):
    """A sample value for a planner to enter."""

    name: Name
    sample: Annotated[str, Field(min_length=1, max_length=20_000)]
    sensitive: bool = False


class NewTeaching(Model):
    """A task to teach."""

    app: Slug
    id: SpacedSlug
    """The capability's id. That of a published one of the same app makes its next version."""
    goal: str = Field(min_length=1, max_length=4000, pattern=r"\S")
    """The task in plain words: the capability's description, and a planner's goal."""
    entry: Line | None = None
    """Where it starts, relative to the app's address."""
    by: Literal["person", "planner"] = "person"
    planner: PlannerName | None = None
    """DESKHAND_PLANNER if not given."""
    inputs: tuple[GoalInput, ...] = Field(default=(), max_length=100)
    outputs: tuple[Name, ...] = Field(default=(), max_length=100)
    """What a planner must read."""
    lines: str = Field(default="", max_length=10_000)
    """Samples for the lines of a grid, as CSV with a header. They become the list `lines`."""

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [*(each.name for each in self.inputs), *self.outputs, *["lines"] * bool(self.lines)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f'the name "{twice[0]}" is used twice')
        return self


@router.post("/apps", status_code=202)
def add_app(body: NewApp, services: Services, user: Admin) -> AddedApp:
    """Publish a profile for a web app, and queue a run that finds its login and adds it."""
    if (body.user is None) != (body.password_env is None):
        raise UsageError("Give both the user name and the password's variable, or neither.")
    for variable in filter(None, (body.password_env, body.totp_env)):
        if not _VARIABLE.fullmatch(variable):
            raise UsageError(
                "Give the name of the workers' variable, in capitals, as in SHOP_PASSWORD. The "
                "secret itself is never entered here."
            )
    try:
        base_url, entry = split_address(body.url.strip())
    except ValueError:
        raise UsageError("That is no address. Give one such as https://shop.example.com.") from None
    bare = bare_profile(
        base_url,
        body.name,
        body.password_env,
        body.totp_env,
        body.origins,
        allow_writes=body.allow_writes,
    )
    check_secrets(bare)
    run = Teachings(services.broker).add_app(bare, body.user, entry, user.name)
    services.broker.lists.record("app_added", bare.app, user.name, base_url)
    return AddedApp(app=bare.app, result=run and run.result())


@router.post("/teachings", status_code=202)
def start_teaching(
    body: NewTeaching, response: Response, services: Services, user: Admin
) -> TeachingView:
    """Queue a teaching. Claim its run, and work on its live view."""
    plans = body.by == "planner"
    inputs = (
        TaughtInput(
            name=each.name,
            sample=each.sample,
            sensitive=each.sensitive or bool(stems(each.name) & PRIVATE),
        )
        for each in body.inputs
    )
    request = TeachingRequest(
        id=body.id,
        goal=body.goal.strip(),
        entry=body.entry,
        planner=(body.planner or services.settings.planner) if plans else None,
        inputs=(*(inputs if plans else ()), *_lines(body.lines)),
        outputs=body.outputs if plans else (),
    )
    run = Teachings(services.broker).start(request, body.app, user.name)
    services.broker.lists.record("teaching_started", run.id, user.name, body.id)
    response.headers["Location"] = f"/api/teachings/{run.id}"
    return get_teaching(run.id, services, user)


@router.get("/teachings/{id}")
def get_teaching(id: Id, services: Services, _: Admin) -> TeachingView:
    """The steps and inputs so far, any step that is held, and the capability once it is proven."""
    return Teachings(services.broker).view(id)


@router.post("/teachings/{id}/commands")
def steer_teaching(id: Id, body: Command, services: Services, user: Admin) -> TeachingView:
    """For whoever holds the run's lock. 409, with the reason, if the worker refuses."""
    Teachings(services.broker).send(id, body, user.name)
    action = _AUDITED_AS.get(body.type, "teaching_steered")
    services.broker.lists.record(action, id, user.name, body.type.replace("_", " "))
    return get_teaching(id, services, user)


@router.post("/teachings/{id}/continue", status_code=202)
def continue_teaching(id: Id, services: Services, user: Admin) -> TeachingView:
    """Start a new teaching that first takes this one's steps, up to its write."""
    run = Teachings(services.broker).go_on(id, user.name)
    services.broker.lists.record("teaching_started", run.id, user.name, f"from the draft of {id}")
    return get_teaching(run.id, services, user)


@router.post("/teachings/{id}/publish")
def publish_teaching(id: Id, services: Services, user: Admin) -> Published:
    return Teachings(services.broker).publish(id, user.name)


@router.get("/teachings/{id}/yaml", response_class=Response)
def download_teaching(id: Id, services: Services, user: Admin) -> Response:
    """The proven capability; or else the steps so far, with none of their checks."""
    return yaml_file(Teachings(services.broker).draft(id), services, user)


def _lines(text: str) -> list[TaughtInput]:
    if not text.strip():
        return []
    header, *rows = filter(str.strip, text.splitlines())
    delimiter = max(",;\t", key=header.count)
    names, *rows = csv.reader([header, *rows], delimiter=delimiter, skipinitialspace=True)
    names = [slug(name, "_") for name in names]
    if not rows or any(len(row) != len(names) for row in rows) or len(set(names)) < len(names):
        raise UsageError("Give the lines as a row of names, and under it rows of as many values.")
    sample = json.dumps([dict(zip(names, map(str.strip, row), strict=True)) for row in rows])
    if len(sample) > 20_000:
        raise UsageError("Give fewer or shorter sample lines.")
    hidden = input_specs([{"lines": sample}])["lines"].holds_sensitive
    return [TaughtInput(name="lines", sample=sample, is_list=True, sensitive=hidden)]
