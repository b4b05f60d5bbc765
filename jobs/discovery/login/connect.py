"""From an app's address to a profile whose login has been tried."""

from ....capabilities.model.profile import AppProfile
from ....capabilities.runs.result import Fault
from ....capabilities.secrets import Secrets
from ...local.run import SessionFactory
from .check import logs_in
from .learn import LoginLearner


async def with_login(
    bare: AppProfile,
    secrets: Secrets,
    sessions: SessionFactory,
    user: str,
    entry: str,
    *,
    refusal: bool = True,
) -> AppProfile:
    """Learn the login in one session, try it in a second, and see its `refusal` in a third."""
    async with sessions() as surface:
        login = await LoginLearner(bare, secrets, surface, entry).learn(user)
    profile = bare.model_copy(update={"login": login})
    async with sessions() as surface:
        if not await logs_in(profile, secrets, surface, entry):
            raise Fault("login_failed", "In a second session, the login screen was not found.")
    if not refusal:
        return profile
    async with sessions() as surface:
        place = await LoginLearner(bare, secrets, surface, entry).learn_refusal(login, user)
    return profile.model_copy(update={"refusal": place})
