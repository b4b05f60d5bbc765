"""A worker whose surface does nothing. Celery, leases, the journal and evidence are real."""

from typing import Self, cast

from ...broker.broker import Broker
from ...broker.fleet.worker_registration import Assignment
from ...capabilities.model.profile import AppProfile
from ...capabilities.runs.progress import Ending, Intent, Progress
from ...capabilities.secrets import Secrets
from ...capabilities.settings import load_settings
from ...jobs.fleet.runner import JobFunction
from ...jobs.replay.job import Finished
from ...jobs.replay.journal import Journal
from ...surfaces.protocol import Surface
from ...workers.runtime import host

SLOTS = 8
STEPS = 9


class NullSession:
    """Both the source of sessions and each session."""

    surface = cast(Surface, None)
    alive = True
    retiring = False

    async def open(self, profile: AppProfile, secrets: Secrets) -> Self:
        return self

    async def start(self) -> None:
        pass

    async def check(self) -> None:
        pass

    async def close(self) -> None:
        pass


def journal_only(broker: Broker, assignment: Assignment) -> JobFunction:
    """Tells the journal what a run of nine steps and one commit would."""

    async def perform(secrets: Secrets, surface: Surface, journal: Journal, _: object) -> Finished:
        for step in range(STEPS):
            journal.event("step_done", f"step-{step}", {"action": "click", "ms": 0})
        progress = Progress(pending=Intent(step="commit", last=True, reconcilable=True))
        await journal.intend(progress)
        await journal.save(progress.resolved(done=True))
        return Finished(Ending(status="success", written="all"), keep_session=True)

    return perform


if __name__ == "__main__":
    host.serve(load_settings(), "browser", NullSession(), {"replay": journal_only}, SLOTS)
