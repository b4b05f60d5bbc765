"""Adding an app through the queue: a worker finds its login, and publishes its profile."""

import asyncio

from ....broker.broker import Broker
from ....capabilities.model.profile import AppProfile
from ....capabilities.runs.progress import Ending, Progress
from ....capabilities.runs.result import ErrorInfo, Fault
from ....capabilities.secrets import Secrets
from ...local.run import SessionFactory
from ...replay.job import AttemptResult, Finished
from ...replay.journal import Journal
from ..login.connect import with_login
from ..teaching.messages import ConnectRequest


async def connect(
    broker: Broker,
    request: ConnectRequest,
    bare: AppProfile,
    secrets: Secrets,
    sessions: SessionFactory,
    journal: Journal,
    by: str | None,
) -> AttemptResult:
    """No failure is tried again, since a wrong password may lock the account."""
    try:
        secrets.check()
        profile = await with_login(bare, secrets, sessions, request.user, request.entry)
        journal.prove_ownership()
        if await asyncio.to_thread(broker.registry.profile, bare.app) != bare:
            raise Fault("discovery_failed", "The app's profile was replaced meanwhile.")
    except Fault as fault:
        # Its own code would hold the app's runs, and so the next try with another user name.
        advice = " If you trust it, name it as a site that the login uses."
        message = f"{fault}{advice * (fault.code == 'policy_denied')}"
        return Finished(Progress().give_up(ErrorInfo(code="discovery_failed", message=message)))
    await asyncio.to_thread(broker.registry.publish, profile, by)
    return Finished(Ending(status="success"))
