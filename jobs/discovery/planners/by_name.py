"""A planner by its name. Only the hosted ones need the `discovery` extra."""

from ....capabilities.errors import UsageError
from ....capabilities.model.profile import AppProfile
from ....capabilities.settings import Settings
from ..compile.words import final_phrase
from ..request import DiscoveryRequest
from .command import CommandPlanner
from .local import LocalPlanner
from .protocol import Planner
from .rules import RulesPlanner


def planner_for(request: DiscoveryRequest, profile: AppProfile, settings: Settings) -> Planner:
    """The `command` planner's program comes from this machine's settings, never from a job."""
    if request.planner == "rules":
        if request.mode in ("discover", "task") and final_phrase(request.goal) is None:
            raise UsageError(
                "The rules planner needs the words that the app shows at the end. Quote them in "
                'the goal, as in: until "Saved".'
            )
        return RulesPlanner()
    if request.planner == "local":
        return LocalPlanner()
    if request.planner == "command":
        sources = [s for group in (profile.secrets, *profile.accounts) for s in group.values()]
        withheld = {source.env or source.totp_env or "" for source in sources}
        return CommandPlanner(settings.planner_command, settings.planner_timeout_s, withheld)
    try:
        from .hosted import HostedPlanner
    except ModuleNotFoundError as error:
        if error.name != "openai":
            raise
        raise UsageError(
            f"The {request.planner} planner needs: pip install 'deskhand[discovery]'"
        ) from None
    return HostedPlanner(request.planner, request.model, settings.planner_timeout_s)
