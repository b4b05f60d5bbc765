"""A discovery in this process, with no services."""

import asyncio
from collections.abc import Callable

from ...capabilities.model.capability import Capability
from ...capabilities.model.profile import AppProfile
from ...capabilities.model.targets import Target
from ...capabilities.runs.result import Approval, Fault
from ...capabilities.secrets import Secrets
from ..evidence import Evidence
from ..local.run import LocalRun, Operator, SessionFactory
from ..replay.job import AttemptResult, Job
from .job import Discovery
from .planners.protocol import Planner
from .request import DiscoveryRequest


def job_for(request: DiscoveryRequest, profile: AppProfile, secrets: Secrets) -> Job:
    # Where requests can't be seen, screenshots are the only record of what each step did.
    traced = not profile.traits.sees_requests
    return Job(
        request.stand_in(profile), profile, request.inputs, secrets, screenshot_each_step=traced
    )


class LocalDiscovery(LocalRun):
    """Runs a discovery in this process, with no Redis and no worker."""

    def __init__(
        self,
        run_id: str,
        job: Job,
        evidence: Evidence,
        *,
        request: DiscoveryRequest,
        planner: Callable[[], Planner],
        approved: bool = False,
        operator: Operator | None = None,
    ) -> None:
        super().__init__(run_id, job, evidence, approved=approved, operator=operator)
        self._request = request
        self._planner = planner
        self.capability: Capability | None = None
        """Set once the capability is proven."""
        self.draft: Capability | None = None
        """Otherwise, the steps that were verified."""
        self.refusal: Target | None = None
        """What the profile's `refusal` should be, if a new place for errors was seen."""

    async def _attempt(self, job: Job, sessions: SessionFactory) -> AttemptResult:
        discovery = Discovery(self._request, job, sessions, self, self._planner)
        try:
            result = await discovery.attempt()
        except asyncio.CancelledError:
            if not self.cancelled:
                raise
            return discovery.interrupted()
        finally:
            self.draft, self.refusal = discovery.draft, discovery.refusal
        self.capability = discovery.capability
        return result

    async def approve(self, approval: Approval) -> None:
        if not self._approved:
            raise Fault(
                "approval_required",
                f"Stopped before a step that needs approval: {approval.action}. {approval.reason} "
                "Pass --commit to let it be taken once, best on a test system; or, if the control "
                "writes nothing, --harmless NAME.",
                expected="an approval",
            )
