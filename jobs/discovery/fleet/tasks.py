"""Discovery jobs on the queue, and tasks: one-off goals, done under policy."""

from collections.abc import Mapping

from ....broker.broker import Broker
from ....broker.errors import Conflict, Unavailable
from ....broker.fleet.discoveries import Discoveries
from ....broker.runs.records import RunSpec
from ....broker.runs.runs import QueueOptions
from ....broker.store import new_id
from ....capabilities.errors import DeskhandError
from ....capabilities.model.base import Model
from ....capabilities.model.capability import Capability
from ....capabilities.runs.result import Result, Status
from ....capabilities.values.convert import parse_inputs
from ...client.handles import Run
from ..request import DiscoveryRequest, checked


class Task(Model):
    """A one-off goal that was queued, and how far it has come."""

    id: str
    goal: str
    """With each input's value replaced by its name."""
    status: Status
    actions: int
    """How many steps were taken on the app."""
    approvals: int
    """How many approvals were given."""
    can_be_saved: bool
    result: Result


class Tasks:
    """Queues discovery jobs, follows tasks, and saves a finished task as a capability."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._store = Discoveries(broker.store)

    def queue(
        self, request: DiscoveryRequest, app: str, by: str | None, run_id: str | None = None
    ) -> Run:
        """Queue a discovery job of any mode for the workers of the app's surface."""
        broker, run_id = self._broker, run_id or new_id()
        profile = broker.registry.profile(app)
        spec = RunSpec(inputs=request.inputs, brief=request.model_dump(mode="json"))
        run = broker.runs.new_run(run_id, spec.model_dump_json())
        # A name of its own keeps it out of the lists, counts and webhooks of the capability's runs.
        name = f"repair:{request.id}" if request.mode == "repair" else request.id
        options = QueueOptions(f"discover.{profile.surface}", name, 0, profile.app, by=by)
        broker.runs.submit(options, [run])
        return Run(broker, run_id, created=True)

    def product(self, run_id: str) -> Capability | None:
        return self._store.product(run_id)

    def start(
        self, request: DiscoveryRequest, app: str, task_id: str | None, by: str | None
    ) -> str:
        """Returns the task's id."""
        run_id = new_id()
        task_id = task_id or run_id
        self._store.name_task(task_id, run_id)
        try:
            self.queue(request, app, by, run_id)
        except DeskhandError as error:
            # If Redis was unreachable, the run may have been queued anyway, so it keeps its id.
            if not isinstance(error, Unavailable):
                self._store.forget_task(task_id)
            raise
        return task_id

    def run(self, task_id: str) -> Run:
        return Run(self._broker, self._store.run_of_task(task_id))

    def task(self, task_id: str) -> Task:
        run = self.run(task_id)
        result, events, request = run.result(), run.events(), self._request(run)
        return Task(
            id=task_id,
            goal=request.samples(self._broker.registry.profile(result.app)).mask(request.goal),
            status=result.status,
            actions=sum(event.kind == "step_done" for event in events),
            approvals=sum(event.kind == "approved" and "by" in event.detail for event in events),
            can_be_saved=result.status == "success" and self.product(run.id) is not None,
            result=result,
        )

    def save(self, task_id: str, name: str, prove: Mapping[str, object], by: str | None) -> Run:
        """Queue the proof of a finished task's steps. If it holds, they are published as `name`."""
        run = self.run(task_id)
        result, request, draft = run.result(), self._request(run), self.product(run.id)
        if result.status != "success":
            raise Conflict(f"The task is {result.status}. Only one that succeeded can be saved.")
        if draft is None:
            raise Conflict("The task's steps make no capability. Its timeline says why.")
        if any(known.id == name for known in self._broker.registry.capabilities()):
            raise Conflict(f'A capability "{name}" is published already. Choose another id.')
        saving = {
            "mode": "save",
            "id": name,
            "prove": parse_inputs(request.specs, {**request.inputs, **prove}, read_files=False),
            "capability": draft.model_copy(update={"id": name}),
        }
        return self.queue(checked(DiscoveryRequest, {**dict(request), **saving}), result.app, by)

    def _request(self, run: Run) -> DiscoveryRequest:
        spec = self._broker.runs.record(run.id, "order").read_spec()
        return DiscoveryRequest.model_validate(spec.brief)
