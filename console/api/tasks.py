"""Tasks: a one-off goal in plain words, done on a worker under the app's policy."""

from typing import Any

from fastapi import Response
from pydantic import Field

from ...broker.accounts.users import User
from ...capabilities.errors import UsageError
from ...capabilities.model.base import Model, Name, Slug
from ...capabilities.runs.result import Event, Result
from ...jobs.discovery.compile.input_types import typed_samples
from ...jobs.discovery.fleet.tasks import Task, Tasks
from ...jobs.discovery.request import DiscoveryRequest, Limits, PlannerName, checked
from ..auth import Admin, Submitter, Viewer
from ..masking import result_for_user
from ..routing import api_router
from ..services import Backend, Services
from .operator import ApprovalDecision, approve_run
from .parameters import Id

router = api_router("Tasks")


class TaskRequest(Model):
    """A one-off goal for a planner to carry out in an app."""

    goal: str = Field(min_length=1, max_length=4000)
    """In plain words. A quoted phrase in it is the text that shows that it is done."""
    app: Slug | None = None
    """A published app profile. It may be left out if there is only one."""
    id: Slug | None = None
    """Your own id for the task. One that is taken is refused with 409."""
    entry: str | None = Field(default=None, max_length=2000)
    inputs: dict[str, Any] = Field(default={}, max_length=100)
    """The planner sees their names, and not their values."""
    sensitive: tuple[Name, ...] = ()
    outputs: tuple[Name, ...] = Field(default=(), max_length=100)
    planner: PlannerName | None = None
    """DESKHAND_PLANNER if not given."""
    max_steps: int = Field(default=40, ge=1, le=200)


class Timeline(Model):
    """A task's events, with counts of its actions and approvals."""

    id: str
    actions: int
    approvals: int
    events: list[Event]


class SaveRequest(Model):
    """A request to turn a finished task into a published capability."""

    id: Slug
    """The new capability's id."""
    prove: dict[str, Any] = {}
    """Other values for its inputs, with which it must replay."""


@router.post("/tasks", status_code=202)
def start_task(body: TaskRequest, response: Response, services: Services, user: Submitter) -> Task:
    """Queue a task. Each of its writes waits for an approval."""
    given = {
        **typed_samples(body.inputs, {}, sensitive=body.sensitive, read_files=False),
        **body.model_dump(include={"goal", "entry", "outputs"}),
        "mode": "task",
        # Policy rules go by this name, so it is not the caller's to choose.
        "id": "task",
        "planner": body.planner or services.settings.planner,
        "limits": Limits(steps=body.max_steps),
    }
    app = body.app or _only_app(services)
    task_id = Tasks(services.broker).start(
        checked(DiscoveryRequest, given), app, body.id, user.name
    )
    response.headers["Location"] = f"/api/tasks/{task_id}"
    return _task(task_id, services, user)


@router.get("/tasks/{id}")
def get_task(id: Id, services: Services, user: Viewer) -> Task:
    """The task so far. Its run can be claimed, cancelled and resolved like any other."""
    return _task(id, services, user)


@router.post("/tasks/{id}/approve")
def approve_task(id: Id, body: ApprovalDecision, services: Services, user: Viewer) -> Task:
    """Decide on the step that it waits at, by `result.approval.digest`."""
    approve_run(Tasks(services.broker).run(id).id, body, services, user)
    return _task(id, services, user)


@router.get("/tasks/{id}/replay")
def get_task_timeline(id: Id, services: Services) -> Timeline:
    """Each decision, action, refusal and approval, in order."""
    tasks = Tasks(services.broker)
    task, events = tasks.task(id), tasks.run(id).events()
    return Timeline(id=id, actions=task.actions, approvals=task.approvals, events=events)


@router.post("/tasks/{id}/save", status_code=202)
def save_task(id: Id, body: SaveRequest, services: Services, user: Admin) -> Result:
    """Queue the proof of a finished task. If that run succeeds, the capability is published."""
    return Tasks(services.broker).save(id, body.id, body.prove, user.name).result()


def _task(task_id: str, backend: Backend, user: User) -> Task:
    task = Tasks(backend.broker).task(task_id)
    return task.model_copy(update={"result": result_for_user(backend, user, task.result)})


def _only_app(backend: Backend) -> str:
    apps = [profile.app for profile in backend.broker.registry.profiles()]
    if len(apps) != 1:
        raise UsageError(f'Name the app, in "app". Published: {", ".join(apps) or "none"}.')
    return apps[0]
