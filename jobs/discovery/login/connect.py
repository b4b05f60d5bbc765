"""From an app's address to a profile whose login has been tried."""

import json
import re
from collections.abc import Sequence

from ....capabilities.loading.load import parse_profile
from ....capabilities.model.profile import AppProfile
from ....capabilities.runs.result import Fault
from ....capabilities.secrets import Secrets
from ...local.run import SessionFactory
from .check import logs_in
from .learn import LoginLearner


def bare_profile(
    base_url: str,
    name: str | None,
    password_env: str | None,
    totp_env: str | None = None,
    origins: Sequence[str] = (),
    *,
    allow_writes: bool = False,
) -> AppProfile:
    """A new app's profile, with its secrets and no login yet."""
    writes = [{"id": "writes", "when": {"commit": True}, "effect": "allow"}] * allow_writes
    password = {"password": {"env": password_env}} if password_env is not None else {}
    code = {"code": {"totp_env": totp_env}} if totp_env else {}
    bare = {
        "schema_version": 1,
        "app": name or _name_from(base_url),
        "base_url": base_url,
        "max_sessions": 1,
        "secrets": password | code,
        "policy": {"origins": list(origins), "rules": [*writes, {"id": "rest", "effect": "allow"}]},
    }
    return parse_profile(json.dumps(bare), "connect")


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


def _name_from(base_url: str) -> str:
    host = base_url.partition("://")[2].partition("/")[0].rpartition("@")[2].removeprefix("www.")
    label = re.match(r"[A-Za-z][A-Za-z0-9-]*", host)
    return label[0].lower() if label and label[0] != "localhost" else "app"
