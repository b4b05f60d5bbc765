"""Carries out policy's decisions, for every step and every request that a rule judges."""

import hashlib
import json
from dataclasses import replace

from pydantic import JsonValue

from ....capabilities.model.base import Values
from ....capabilities.model.steps import Step
from ....capabilities.policy.decide import PolicyDecision, PolicySubject
from ....capabilities.redaction import masked
from ....capabilities.runs.result import Approval, Fault
from ..bindings import Bindings
from ..clock import Clock
from ..job import Job
from ..journal import Journal
from ..recorder import Recorder
from ..steps.cursor import Cursor


class StepPolicy:
    """Counts actions, raises on a denial, and obtains approvals."""

    def __init__(
        self,
        job: Job,
        cursor: Cursor,
        bindings: Bindings,
        recorder: Recorder,
        journal: Journal,
        clock: Clock,
    ) -> None:
        self._job = job
        self._cursor = cursor
        self._bindings = bindings
        self._recorder = recorder
        self._journal = journal
        self._clock = clock
        self._actions = 0
        self.entered: Values = {}
        """What the capability's steps have typed or picked, by step and round."""
        self._approved: set[str] = set()
        self.blank = PolicySubject(capability=job.capability.id, tags=job.tags, inputs=job.inputs)
        self.under_way = self.blank
        """The latest action. A rule on requests sees them as part of it."""

    def begin_action(self, subject: PolicySubject) -> None:
        self.under_way = subject

    def request(self, method: str, url: str, *, commit: bool) -> PolicySubject:
        return replace(self.under_way, method=method, url=url, other_urls=(), commit=commit)

    def count_action(self) -> None:
        limit = self._job.profile.policy.max_actions
        if self._actions >= limit:
            raise Fault("policy_denied", f"The run has used its {limit} actions (max_actions).")
        self._actions += 1

    def refuse_if_denied(self, decision: PolicyDecision, what: str) -> None:
        if decision.effect == "deny":
            rule = decision.rule and decision.rule.id
            self._recorder.event("denied", self._cursor.step, what=what, rule=rule)
            raise Fault(
                "policy_denied",
                f"Policy denies this: {what}. {decision.reason}",
                expected="an action that the app's profile allows",
                observed=what,
            )

    async def get_approval(self, decision: PolicyDecision, step: Step | None, what: str) -> None:
        """Return once a person has approved exactly this."""
        job, rule, redactor = self._job, decision.rule, self._bindings.redactor
        shot = await self._recorder.screenshot("approval", step)
        approval = Approval(
            digest=self._digest(step),
            step=step.id if step else "entry",
            action=redactor.text(what),
            rule=rule and rule.id,
            reason=decision.reason,
            values=masked(job.capability.inputs, job.inputs),
            screenshot=shot.path,
            **({"roles": rule.roles, "ttl_s": rule.ttl_s} if rule else {}),  # pyright: ignore[reportArgumentType]
        )
        self._recorder.event("approval_needed", step, what=what, rule=approval.rule)
        with self._clock.stopped():
            await self._journal.approve(approval)
        self._approved.add(approval.digest)
        self._recorder.event("approved", step, rule=approval.rule)

    def is_approved(self, step: Step) -> bool:
        """Whether this attempt has had approval for the step, with the values as they are now."""
        return self._digest(step) in self._approved

    def _digest(self, step: Step | None) -> str:
        job = self._job
        covered: list[JsonValue] = [
            job.capability.id,
            job.capability.version,
            job.profile.app,
            step and step.id,
            [r.number for r in self._cursor.rounds],
            job.inputs,
            self.entered,
        ]
        return hashlib.sha256(json.dumps(covered, sort_keys=True).encode()).hexdigest()
