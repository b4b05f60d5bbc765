"""How a discovery's journal and policy differ from a replay's, since its steps are unreviewed."""

from pydantic import JsonValue

from ....capabilities.errors import DeskhandError
from ....capabilities.model.profile import AppProfile
from ....capabilities.model.rules import Rule
from ....capabilities.runs.progress import Progress
from ....capabilities.runs.result import Approval, Fault, Handoff
from ...replay.journal import Claimed, CodeRequest, Fact, HandBack, Journal, OperatorScreen


class StepRefused(DeskhandError):
    """A decision was not carried out. The text tells the planner why."""


def require_commit_approval(profile: AppProfile) -> AppProfile:
    """The profile, with approval needed for every commit: its rules assume reviewed steps."""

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
    """Hides an operator's claim from the engine, as discovery records their steps itself."""

    claimed = False

    def __init__(self, journal: Journal, prefix: str = "") -> None:
        self.inner = journal
        self._prefix = prefix
        self.can_approve = True
        """False while an operator holds the run: it can't wait for an approval as well."""

    @property
    def cancelled(self) -> bool:
        return self.inner.cancelled

    def event(self, kind: str, step: str | None, detail: dict[str, JsonValue]) -> None:
        self.inner.event(self._prefix + kind, step, detail)

    async def attach(self, name: str, data: bytes) -> str:
        return await self.inner.attach(self._prefix + name, data)

    def report(self, fact: Fact) -> None:
        if not self._prefix:  # a proof replays a draft, which is not the run that the host follows
            self.inner.report(fact)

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

    async def reserve_code(self, request: CodeRequest) -> int:
        return await self.inner.reserve_code(request)

    async def wants_audit(self, step: str) -> bool:
        return False

    async def record_audit(self, step: str, *, found: bool) -> None:
        """A draft has no published version to trust."""

    async def distrusts(self, step: str) -> bool:
        return False
