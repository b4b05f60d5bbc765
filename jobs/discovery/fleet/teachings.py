"""Teachings on the queue: adding an app, starting and steering a teaching, and publishing it."""

from datetime import datetime

from ....broker.broker import Broker
from ....broker.errors import Conflict, NotFound
from ....broker.fleet.discoveries import Discoveries
from ....broker.fleet.teachings import TeachingStore
from ....broker.runs.records import SPEC, RunRecord, RunSpec
from ....broker.runs.runs import QueueOptions
from ....broker.store import new_id
from ....broker.views import Published
from ....capabilities.errors import UsageError
from ....capabilities.model.base import Model
from ....capabilities.model.capability import Capability
from ....capabilities.model.profile import AppProfile
from ....capabilities.policy.urls import origin
from ....capabilities.redaction import REDACTED
from ....capabilities.runs.result import Result
from ...client.handles import Run
from ..compile.words import final_phrase
from ..login.new_profile import lacks_login, secret_variables
from ..teaching.messages import Command, ConnectRequest, TaughtInput, TeachingRequest, TeachingState

TEACH, CONNECT = "teach:", "connect:"
"""How the names of these runs begin, which keeps them out of a capability's lists and counts."""


class TeachingView(Model):
    """A teaching as its teacher sees it. Sensitive samples are masked."""

    id: str
    """Also that of its run."""
    name: str
    """The id that the capability gets."""
    goal: str
    by: str | None
    holder: str | None
    has_planner: bool
    state: TeachingState
    result: Result
    capability: Capability | None
    """Set once it is proven, with the version that it has or would get."""
    published: bool


class RecentTeaching(Model):
    """A line of the list of teachings, and of apps that were added."""

    name: str
    by: str | None
    at: datetime
    is_app: bool
    result: Result


class Teachings:
    """The console's side of teaching."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._store = TeachingStore(broker.store)

    def add_app(self, bare: AppProfile, user: str | None, entry: str, by: str) -> Run | None:
        """Publish the profile. If it has a password, also queue the search for its login."""
        for known in self._broker.registry.profiles():
            if known.app == bare.app and not lacks_login(known):
                raise Conflict(f'There is an app "{bare.app}" already. Choose another name.')
            shared = secret_variables(known) & secret_variables(bare)
            elsewhere = origin(known.base_url or "") != origin(bare.base_url or "")
            if shared and elsewhere and known.app != bare.app:
                raise Conflict(
                    f'{min(shared)} holds a secret of the app "{known.app}", and would be typed '
                    "into another site. If you mean that, upload a profile."
                )
        self._broker.registry.publish(bare, by)
        if user is None:
            return None
        return self._queue(ConnectRequest(user=user, entry=entry), CONNECT + bare.app, bare, by)

    def start(self, request: TeachingRequest, app: str, by: str) -> Run:
        profile = self._broker.registry.profile(app)
        if not profile.traits.addresses:
            raise UsageError("Only a task in a web app can be taught here.")
        if lacks_login(profile):
            raise Conflict(f'The login of "{app}" has not been found yet.')
        if request.planner == "rules" and final_phrase(request.goal) is None:
            raise UsageError(
                "The rules planner needs the words that the app shows at the end. Quote them in "
                'the description, as in: until "Saved".'
            )
        self._require_free(request.id, app)
        return self._queue(request, TEACH + request.id, profile, by)

    def go_on(self, run_id: str, by: str) -> Run:
        """Start a teaching from the draft of one that has ended."""
        run = self._record(run_id)
        if not run.result().finished:
            raise Conflict("This teaching is still under way.")
        return self.start(_request(run).model_copy(update={"draft_of": run_id}), run.app, by)

    def send(self, run_id: str, command: Command, by: str) -> None:
        run = self._record(run_id)
        if run.result().finished:
            raise Conflict("This teaching has ended.")
        if run.holder != by:
            who = f"{run.holder} is in control." if run.holder else "Take control first."
            raise Conflict(who)
        self._store.send(run_id, by, command.model_dump_json(exclude_defaults=True))

    def view(self, run_id: str) -> TeachingView:
        run = self._record(run_id)
        request, result = _request(run), run.result()
        state = stored_state(self._store, run_id) or TeachingState(inputs=request.inputs)
        made = Discoveries(self._broker.store).product(run_id)
        capability, published = None, False
        if made and result.status == "success":
            capability, published = self._versioned(made)
        goal = request.goal
        for hidden in (each for each in (*state.inputs, *request.inputs) if each.sensitive):
            goal = goal.replace(hidden.sample, REDACTED)
        return TeachingView(
            id=run_id,
            name=request.id,
            goal=goal,
            by=run.by,
            holder=run.holder,
            has_planner=request.planner is not None,
            state=state.model_copy(update={"inputs": tuple(map(_masked, state.inputs))}),
            result=result,
            capability=capability,
            published=published,
        )

    def draft(self, run_id: str) -> Capability:
        """The proven capability; or else the steps so far, with none of their checks."""
        view = self.view(run_id)
        state = view.state
        if view.capability:
            return view.capability
        if not state.steps:
            raise Conflict("No step has been taken yet.")
        return Capability(
            schema_version=1,
            id=view.name,
            description=view.goal,
            app=view.result.app,
            entry=_request(self._record(run_id)).entry or "/",
            inputs=state.specs,
            outputs=state.outputs,
            steps=state.steps,
        )

    def publish(self, run_id: str, by: str) -> Published:
        """The first publication also gives the app's profile the `refusal` that was learned."""
        view, registry = self.view(run_id), self._broker.registry
        if (made := view.capability) is None:
            raise Conflict("Only a teaching that is proven can be published.")
        self._require_free(made.id, made.app)
        if view.state.refusal and not view.published:
            profile = registry.profile(made.app)
            places = tuple(dict.fromkeys((*(profile.refusal or ()), *view.state.refusal)))
            registry.publish(profile.model_copy(update={"refusal": places}), by)
        return registry.publish(made, by)

    def recent(self) -> list[RecentTeaching]:
        runs = self._broker.runs.records(self._store.latest())
        return [
            RecentTeaching(
                name=run.capability.partition(":")[2],
                by=run.by,
                at=(result := run.result()).submitted_at,
                is_app=run.capability.startswith(CONNECT),
                result=result,
            )
            for run in runs
        ]

    def _versioned(self, made: Capability) -> tuple[Capability, bool]:
        """With the version that it was published as, and true; or else with the next one."""
        registry = self._broker.registry
        try:
            versions = registry.versions(made.id)
        except NotFound:
            return made, False
        for version in reversed(versions):
            same = made.model_copy(update={"version": version})
            if registry.capability(made.id, version) == same:
                return same, True
        return made.model_copy(update={"version": versions[-1] + 1}), False

    def _require_free(self, name: str, app: str) -> None:
        for known in self._broker.registry.capabilities():
            if known.id == name and known.app != app:
                raise Conflict(f'"{name}" is a task of the app "{known.app}". Choose another name.')

    def _queue(
        self, request: TeachingRequest | ConnectRequest, name: str, profile: AppProfile, by: str
    ) -> Run:
        broker, run_id = self._broker, new_id()
        spec = RunSpec(inputs={}, brief=request.model_dump(mode="json"))
        options = QueueOptions(f"discover.{profile.surface}", name, 0, profile.app, by=by)
        broker.runs.submit(options, [broker.runs.new_run(run_id, spec.model_dump_json())])
        self._store.add(run_id)
        return Run(broker, run_id, created=True)

    def _record(self, run_id: str) -> RunRecord:
        run = self._broker.runs.record(run_id, SPEC)
        if not run.capability.startswith(TEACH):
            raise NotFound(f"Run {run_id} is no teaching.")
        return run


def stored_state(store: TeachingStore, run_id: str) -> TeachingState | None:
    text = store.state(run_id)
    return TeachingState.model_validate_json(text) if text else None


def _request(run: RunRecord) -> TeachingRequest:
    return TeachingRequest.model_validate(run.read_spec().brief)


def _masked(taught: TaughtInput) -> TaughtInput:
    hidden = {"sample": REDACTED, "other": taught.other and REDACTED, "refused": ""}
    return taught.model_copy(update=hidden) if taught.sensitive else taught
