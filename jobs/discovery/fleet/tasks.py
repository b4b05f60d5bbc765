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
    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._store = Discoveries(broker.store)

    def queue(
        self, brief: DiscoveryRequest, app: str, by: str | None, run_id: str | None = None
    ) -> Run:
        """Any kind of discovery job, for the workers of the app's surface."""
        broker, run_id = self._broker, run_id or new_id()
        profile = broker.registry.profile(app)
        order = RunSpec(inputs=brief.inputs, brief=brief.model_dump(mode="json"))
        run = broker.runs.new_run(run_id, order.model_dump_json())
        terms = QueueOptions(f"discover.{profile.surface}", brief.id, 0, profile.app, by=by)
        broker.runs.submit(terms, [run])
        return Run(broker, run_id, created=True)

    def product(self, run_id: str) -> Capability | None:
        return self._store.product(run_id)

    def start(self, brief: DiscoveryRequest, app: str, task_id: str | None, by: str | None) -> str:
        """Returns the task's id."""
        run_id = new_id()
        task_id = task_id or run_id
        self._store.name_task(task_id, run_id)
        try:
            self.queue(brief, app, by, run_id)
        except DeskhandError as error:
            # With Redis away the run may have been queued all the same, and keeps its id.
            if not isinstance(error, Unavailable):
                self._store.forget_task(task_id)
            raise
        return task_id

    def run(self, task_id: str) -> Run:
        return Run(self._broker, self._store.run_of_task(task_id))

    def task(self, task_id: str) -> Task:
        run = self.run(task_id)
        result, events, brief = run.result(), run.events(), self._brief(run)
        return Task(
            id=task_id,
            goal=brief.samples(self._broker.registry.profile(result.app)).mask(brief.goal),
            status=result.status,
            actions=sum(event.kind == "step_done" for event in events),
            approvals=sum(event.kind == "approved" and "by" in event.detail for event in events),
            can_be_saved=result.status == "success" and self.product(run.id) is not None,
            result=result,
        )

    def save(self, task_id: str, name: str, prove: Mapping[str, object], by: str | None) -> Run:
        """Queue the proof of a finished task's steps. If it holds, they are published as `name`."""
        run = self.run(task_id)
        result, brief, draft = run.result(), self._brief(run), self.product(run.id)
        if result.status != "success":
            raise Conflict(f"The task is {result.status}. Only one that succeeded can be saved.")
        if draft is None:
            raise Conflict("The task's steps make no capability. Its timeline says why.")
        if any(known.id == name for known in self._broker.registry.capabilities()):
            raise Conflict(f'A capability "{name}" is published already. Choose another id.')
        saving = {
            "mode": "save",
            "id": name,
            "prove": parse_inputs(brief.specs, {**brief.inputs, **prove}, read_files=False),
            "capability": draft.model_copy(update={"id": name}),
        }
        return self.queue(checked(DiscoveryRequest, {**dict(brief), **saving}), result.app, by)

    def _brief(self, run: Run) -> DiscoveryRequest:
        order = self._broker.runs.record(run.id, "order").read_spec()
        return DiscoveryRequest.model_validate(order.brief)
