"""A new app's profile, before its login is known."""

import json
import re
from collections.abc import Sequence

from ....capabilities.loading.load import parse_profile
from ....capabilities.model.profile import AppProfile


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


def lacks_login(profile: AppProfile) -> bool:
    """It names a password that nothing uses yet, so it was added and is not connected."""
    browser = profile.browser
    uses = (profile.login, browser.http_auth, browser.proxy_auth, browser.client_key_password)
    return "password" in profile.secrets and not any(uses)


def secret_variables(profile: AppProfile) -> set[str]:
    sources = (
        source for group in (profile.secrets, *profile.accounts) for source in group.values()
    )
    return {source.env or source.totp_env or "" for source in sources}


def _name_from(base_url: str) -> str:
    host = base_url.partition("://")[2].partition("/")[0].rpartition("@")[2].removeprefix("www.")
    label = re.match(r"[A-Za-z][A-Za-z0-9-]*", host)
    return label[0].lower() if label and label[0] != "localhost" else "app"
