"""The journal and the gate of a discovery: the run's own, with what a planner's steps change."""

from pydantic import JsonValue

from ....capabilities.model.profile import AppProfile
from ....capabilities.model.rules import Rule
from ....capabilities.model.steps import DialogRule
from ....capabilities.runs.live_view import Dialog
from ....capabilities.runs.progress import Progress
from ....capabilities.runs.result import Approval, Fault, Handoff
from ....surfaces.protocol import DialogAnswer, Request, SocketEvent
from ...replay.attempt import Attempt
from ...replay.journal import Claimed, HandBack, Journal, OperatorScreen


class StepRefused(Exception):
    """A decision was not carried out. The text tells the planner why."""


def require_commit_approval(profile: AppProfile) -> AppProfile:
    """The profile with no commit allowed outright: its rules were written for reviewed steps."""

    def guarded(rule: Rule) -> Rule:
        when = rule.when
        if rule.effect != "allow" or when.method or True not in (when.commit or ()):
            return rule
        if False in (when.commit or ()):
            return rule.model_copy(update={"when": when.model_copy(update={"commit": None})})
        reason = "Nobody has reviewed this write yet."
        return rule.model_copy(update={"effect": "require_approval", "reason": reason})

    policy = profile.policy.model_copy(update={"rules": tuple(map(guarded, profile.policy.rules))})
    return profile.model_copy(update={"policy": policy, "on_unexpected": "fail"})


class DiscoveryJournal:
    """A journal that keeps a claim from the engine: discovery follows the person itself."""

    claimed = False

    def __init__(self, journal: Journal, prefix: str = "") -> None:
        self.inner = journal
        self._prefix = prefix
        self.can_approve = True
        """A run that waits for an operator can't wait for an approval too."""

    @property
    def cancelled(self) -> bool:
        return self.inner.cancelled

    def event(self, kind: str, step: str | None, detail: dict[str, JsonValue]) -> None:
        self.inner.event(self._prefix + kind, step, detail)

    async def attach(self, name: str, data: bytes) -> str:
        return await self.inner.attach(self._prefix + name, data)

    def prove_ownership(self) -> None:
        self.inner.prove_ownership()

    async def intend(self, progress: Progress) -> None:
        try:
            await self.inner.intend(progress)
        except Claimed:
            raise StepRefused("An operator took the screen before the write.") from None

    async def save(self, progress: Progress) -> None:
        await self.inner.save(progress)

    async def hand_over(self, handoff: Handoff, visit: OperatorScreen) -> HandBack:
        raise Fault("needs_operator", f"A person is needed: {handoff.reason}")

    async def approve(self, approval: Approval) -> None:
        if not self.can_approve:
            raise StepRefused("This needs approval. Give the run back, and it will ask for it.")
        await self.inner.approve(approval)

    async def wants_audit(self, step: str) -> bool:
        return False

    async def record_audit(self, step: str, *, found: bool) -> None:
        """A draft has no published version to trust."""

    async def distrusts(self, step: str) -> bool:
        return False
