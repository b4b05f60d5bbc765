"""Tries a profile's login by itself, with no capability."""

from ....capabilities.model.capability import Capability
from ....capabilities.model.profile import AppProfile
from ....capabilities.model.steps import Step
from ....capabilities.model.targets import Condition
from ....capabilities.secrets import Secrets
from ....surfaces.protocol import Surface
from ...replay.job import Job
from ...replay.step_runner import StepRunner
from ...replay.unrecorded import UnrecordedJournal

_LOGIN_SCREEN_S = 2
"""How long a page gets to show its login screen, which a script may draw late."""


def runner_for(profile: AppProfile, secrets: Secrets, surface: Surface, entry: str) -> StepRunner:
    """A runner that starts at `entry`, keeps no evidence and can make no commit."""
    stand_in = Capability(
        schema_version=1,
        id="login",
        app=profile.app,
        surface=profile.surface,
        entry=entry if profile.traits.addresses else None,
        on_unexpected="fail",
        steps=(Step(id="login", action="wait", expect=(Condition(url="*"),)),),
    )
    return StepRunner(Job(stand_in, profile, {}, secrets), surface, UnrecordedJournal("A login"))


async def logs_in(profile: AppProfile, secrets: Secrets, surface: Surface, entry: str = "") -> bool:
    """Whether the app asked for the login at `entry`. Raises a fault if the login failed."""
    runner = runner_for(profile, secrets, surface, entry)

    async def await_login_screen() -> None:
        if profile.login and not runner.has_logged_in:
            # If it comes, the runner logs in and calls this again.
            await runner.comes_to_hold(profile.login.when[0], _LOGIN_SCREEN_S)
        await runner.settle()

    try:
        await runner.from_entry(await_login_screen)
    finally:
        runner.close()
    return runner.has_logged_in
