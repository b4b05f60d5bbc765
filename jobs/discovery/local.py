"""A discovery in this process, with no services."""

import asyncio
from collections.abc import Callable

from ...capabilities.model.surfaces import SURFACES
from ...capabilities.model.capability import Capability
from ...capabilities.model.profile import AppProfile
from ...capabilities.runs.result import Approval, Fault
from ...capabilities.secrets import Secrets
from ..evidence import Evidence
from ..local.run import LocalRun, Operator, SessionFactory
from ..replay.job import AttemptResult, Job
from .job import Discovery
from .planners.protocol import Planner
from .request import DiscoveryRequest


def job_for(brief: DiscoveryRequest, profile: AppProfile, secrets: Secrets) -> Job:
    # Where requests can't be seen, screenshots are the only record of what each step did.
    traced = not SURFACES[profile.surface].sees_requests
    return Job(brief.stand_in(profile), profile, brief.inputs, secrets, screenshot_each_step=traced)


class LocalDiscovery(LocalRun):
    def __init__(
        self,
        run_id: str,
        job: Job,
        evidence: Evidence,
        *,
        brief: DiscoveryRequest,
        planner: Callable[[], Planner],
        approved: bool = False,
        operator: Operator | None = None,
    ) -> None:
        super().__init__(run_id, job, evidence, approved=approved, operator=operator)
        self._brief = brief
        self._planner = planner
        self.capability: Capability | None = None
        """Set once it is proven."""

    async def _attempt(self, job: Job, sessions: SessionFactory) -> AttemptResult:
        discovery = Discovery(self._brief, job, sessions, self, self._planner)
        try:
            verdict = await discovery.attempt()
        except asyncio.CancelledError:
            if not self.cancelled:
                raise
            return discovery.interrupted()
        self.capability = discovery.capability
        return verdict

    async def approve(self, approval: Approval) -> None:
        if not self._approved:
            raise Fault(
                "approval_required",
                f"Stopped before a step that needs approval: {approval.action}. {approval.reason} "
                "Pass --commit to let it be taken once, best on a test system; or, if the control "
                "writes nothing, --harmless NAME.",
                expected="an approval",
            )
