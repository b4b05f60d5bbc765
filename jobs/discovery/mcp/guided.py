"""A discovery whose planner is an outside agent, which calls in for each step."""

import asyncio
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ....capabilities.errors import UsageError
from ....capabilities.loading.load import dump_yaml, load_capability
from ....capabilities.model.base import Model, Name, Slug
from ....capabilities.model.capability import Capability
from ....capabilities.model.profile import AppProfile
from ....capabilities.runs.result import Result
from ....capabilities.secrets import Secrets
from ....capabilities.settings import Settings
from ....capabilities.values.messages import suggestion
from ....surfaces.local import LocalOptions, LocalSessions, local_sessions
from ...client.client import Client
from ...evidence import Evidence
from ..compile.input_types import typed_samples
from ..compile.output import draft_path, write_capability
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
    key: tuple[Name, ...] = ()
    """The inputs that identify the record that the task writes. `prove` must change one."""
    search: str | None = None
    """The path of the page that lists or searches for that record."""
    continue_draft: bool = False
    """Go on from the verified steps of the last discovery with this id that failed."""


class GuideReply(Model):
    """The next screen to decide on, or the result of the discovery."""

    text: str
    result: Result | None = None
    capability: str | None = None
    """The proven capability, as YAML."""
    draft: str | None = None
    """Otherwise the steps that were verified, as YAML."""


def error_lines(result: Result) -> list[str]:
    """A model may be shown only a reply's text, so that says all that the error does."""
    error = result.error
    facts = {
        "Step": error and error.step,
        "Expected": error and error.expected,
        "Observed": error and error.observed,
        "Written": result.written,
        "Screenshot": error and error.screenshot,
        "Evidence": result.evidence,
    }
    first = f"{error.code}: {error.message}" if error else result.status
    return [first, *(f"{name}: {fact}" for name, fact in facts.items() if fact)]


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
        self._drafts: dict[str, Capability] = {}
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
        given = start.model_dump(include={"id", "goal", "entry", "outputs", "key"})
        given["search"] = start.search and {"entry": start.search}
        given["draft"] = self._draft(start.id) if start.continue_draft else None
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
            return self._failure(result, run.draft)
        made, notes = run.capability, ["The capability is proven."]
        if self._options.out:
            write_capability(made, self._file(made.id))
            notes.append(f"It is in {self._file(made.id)}.")
        if self._options.publish and self._client:
            await asyncio.to_thread(self._client.publish, made, by="mcp")
            notes.append("It is published.")
        text = dump_yaml(made)
        return GuideReply(text=f"{' '.join(notes)}\n\n{text}", result=result, capability=text)

    def _failure(self, result: Result, draft: Capability | None) -> GuideReply:
        lines = ["No capability was made.", *error_lines(result)]
        if draft:
            self._drafts[draft.id] = draft
            lines.append(
                'Its verified steps are kept. To go on, start again with "continue_draft".'
            )
        if draft and self._options.out:
            write_capability(draft, draft_path(self._file(draft.id)))
            lines.append(f"They are in {draft_path(self._file(draft.id))}.")
        return GuideReply(text="\n".join(lines), result=result, draft=draft and dump_yaml(draft))

    def _draft(self, name: str) -> Capability:
        if name in self._drafts:
            return self._drafts[name]
        if self._options.out and draft_path(self._file(name)).exists():
            return load_capability(draft_path(self._file(name)))
        raise UsageError(f'No discovery of "{name}" has left a draft.')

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
