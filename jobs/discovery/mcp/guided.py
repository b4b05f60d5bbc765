"""A discovery whose planner is an outside agent, which calls in for each step."""

import asyncio
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ....capabilities.errors import UsageError
from ....capabilities.loading.load import dump_yaml
from ....capabilities.model.base import Model, Name, Slug
from ....capabilities.model.profile import AppProfile
from ....capabilities.runs.result import Result
from ....capabilities.secrets import Secrets
from ....capabilities.settings import Settings
from ....capabilities.values.messages import suggestion
from ....surfaces.local import LocalOptions, LocalSessions, local_sessions
from ...client.client import Client
from ...evidence import Evidence
from ..compile.input_types import typed_samples
from ..compile.output import write_capability
from ..local import LocalDiscovery, job_for
from ..planners.prompt_text import in_words
from ..planners.protocol import Decision, Prompt, Usage
from ..request import DiscoveryRequest, checked

_LIMITS = {"steps": 100, "seconds": 3600}


@dataclass(frozen=True, slots=True)
class GuideOptions:
    """What whoever started the server allows. The agent can change none of it."""

    profiles: tuple[AppProfile, ...]
    out: Path | None
    commit: bool
    publish: bool


class GuideRequest(Model):
    """Begin to learn a task. It ends any discovery that is under way."""

    id: Slug
    """The new capability's id."""
    goal: str
    """The task in plain words. A quoted phrase in it is the text that shows that it is done."""
    app: str | None = None
    """Needed if there are several."""
    entry: str | None = None
    """The path to start at."""
    inputs: dict[str, Any] = {}
    """A sample value for each input, by name."""
    prove: dict[str, Any] = {}
    """Other values, with which the finished capability is replayed."""
    sensitive: tuple[Name, ...] = ()
    outputs: tuple[Name, ...] = ()
    """The names of the values that must be read."""
    outcomes: dict[Slug, dict[str, Any]] = {}
    """For each way in which the app may say no: inputs that provoke it."""


class GuideReply(Model):
    """The next screen to decide on, or the result of the discovery."""

    text: str
    result: Result | None = None
    capability: str | None = None
    """The proven capability, as YAML."""


class _Agent:
    """A planner that passes prompts to an MCP client, and waits for its decisions."""

    name = "mcp"
    model: str | None = None

    def __init__(self) -> None:
        self.usage = Usage()
        self.prompts: asyncio.Queue[Prompt] = asyncio.Queue()
        self.decisions: asyncio.Queue[Decision] = asyncio.Queue()

    async def decide(self, prompt: Prompt) -> Decision:
        self.prompts.put_nowait(prompt)
        return await self.decisions.get()

    async def close(self) -> None:
        """Nothing to close: the server owns the agent's connection."""


class GuidedDiscovery:
    """Runs one discovery at a time, with an MCP client's calls as its decisions."""

    def __init__(self, settings: Settings, options: GuideOptions, client: Client | None) -> None:
        self._settings = settings
        self._options = options
        self._client = client
        self._agent = _Agent()
        self._run: LocalDiscovery | None = None
        self._work: asyncio.Task[GuideReply] | None = None
        self._reply_pending = False
        """The agent has not been shown what came of its last call."""

    def profiles(self) -> dict[str, AppProfile]:
        known = self._options.profiles
        if not known and self._client:
            known = self._client.broker.registry.profiles()
        return {profile.app: profile for profile in known}

    async def start(self, start: GuideRequest) -> GuideReply:
        profile = await asyncio.to_thread(self._profile, start)
        samples = typed_samples(
            start.inputs, start.prove, start.outcomes, sensitive=start.sensitive, read_files=False
        )
        given = start.model_dump(include={"id", "goal", "entry", "outputs"})
        request = checked(DiscoveryRequest, {**given, **samples, "limits": _LIMITS})
        secrets, run_id = Secrets(profile), uuid.uuid4().hex
        secrets.check()
        await self.stop()
        agent = self._agent = _Agent()
        self._run = LocalDiscovery(
            run_id,
            job_for(request, profile, secrets),
            Evidence(f"{self._settings.evidence}/{run_id}"),
            request=request,
            planner=lambda: agent,
            approved=self._options.commit,
        )
        sessions = local_sessions(profile, secrets, LocalOptions(self._settings.browser))
        self._work = asyncio.create_task(self._discover(self._run, sessions))
        return await self._next_reply()

    async def step(self, decision: Decision) -> GuideReply:
        if self._work is None:
            raise UsageError("No discovery is under way. Start one first.")
        # After a call that was cut short, the decision was made for a screen that is gone.
        if not self._reply_pending:
            self._agent.decisions.put_nowait(decision)
        return await self._next_reply()

    async def stop(self) -> None:
        work, self._work = self._work, None
        if work and self._run:
            if self._run.interrupt():
                self._run.interrupt()
            await asyncio.gather(work, return_exceptions=True)

    async def _next_reply(self) -> GuideReply:
        assert self._work is not None
        work, self._reply_pending = self._work, True
        asked = asyncio.create_task(self._agent.prompts.get())
        try:
            await asyncio.wait((work, asked), return_when=asyncio.FIRST_COMPLETED)
        finally:
            asked.cancel()
        self._reply_pending = False
        if work.done():
            self._work = None
            return work.result()
        return GuideReply(text=in_words(asked.result()))

    async def _discover(self, run: LocalDiscovery, sessions: LocalSessions) -> GuideReply:
        try:
            result = await run.run(sessions.open)
        finally:
            await sessions.close()
        if run.capability is None:
            why = result.error.message if result.error else result.status
            return GuideReply(text=f"No capability was made. {why}", result=result)
        made, notes = run.capability, ["The capability is proven."]
        if self._options.out:
            write_capability(made, self._file(made.id))
            notes.append(f"It is in {self._file(made.id)}.")
        if self._options.publish and self._client:
            await asyncio.to_thread(self._client.publish, made, by="mcp")
            notes.append("It is published.")
        text = dump_yaml(made)
        return GuideReply(text=f"{' '.join(notes)}\n\n{text}", result=result, capability=text)

    def _profile(self, start: GuideRequest) -> AppProfile:
        profiles = self.profiles()
        if not profiles:
            raise UsageError("This server has no app. Start it with --app FILE or --base-url URL.")
        app = start.app or (next(iter(profiles)) if len(profiles) == 1 else "")
        if app not in profiles:
            raise UsageError(f'"app" must name one of the apps.{suggestion(app, profiles)}')
        taken = self._options.out and self._file(start.id).exists()
        if self._options.publish and self._client:
            published = self._client.broker.registry.capabilities()
            taken = taken or any(known.id == start.id for known in published)
        if taken:
            raise UsageError(f'There is a capability "{start.id}" already. Choose another id.')
        return profiles[app]

    def _file(self, name: str) -> Path:
        return (self._options.out or Path()) / f"{name}.yaml"
