"""A journal that keeps nothing."""

from pydantic import JsonValue

from ...capabilities.runs.progress import Progress
from ...capabilities.runs.result import Fault
from .journal import CodeRequest, Fact, HandBack
from .local_codes import reserve_code


class UnrecordedJournal:
    """The journal of steps that belong to no run, and so can ask no one."""

    cancelled = claimed = False

    def __init__(self, subject: str) -> None:
        """`subject` names the steps in messages, as in "A logout"."""
        self._subject = subject

    def event(self, kind: str, step: str | None, detail: dict[str, JsonValue]) -> None: ...

    def report(self, fact: Fact) -> None: ...

    def prove_ownership(self) -> None: ...

    async def attach(self, name: str, data: bytes) -> str:
        return name

    async def intend(self, progress: Progress) -> None:
        raise Fault("policy_denied", f"{self._subject} may not commit.")

    save = intend

    async def hand_over(self, handoff: object, visit: object) -> HandBack:
        raise Fault("needs_operator", f"{self._subject} has no operator.")

    async def approve(self, approval: object) -> None:
        raise Fault("approval_required", f"{self._subject} has no approver.")

    async def reserve_code(self, request: CodeRequest) -> int:
        return reserve_code(request)

    async def wants_audit(self, step: str) -> bool:
        return False

    async def record_audit(self, step: str, *, found: bool) -> None:
        """There is no commit to audit."""

    async def distrusts(self, step: str) -> bool:
        return False
