"""A new app's address as a profile, and that profile as a file with comments."""

import re
from urllib.parse import urlsplit

from ....capabilities.loading.dumping import dump_yaml
from ....capabilities.model.profile import AppProfile

_A_PAGE = re.compile(r"/([^/]*\.[^/]+|(log|sign)[-_]?(in|on)/?)$", re.IGNORECASE)
_COMMENTS = {
    "schema_version": "Where the app is, how to log in, and what may be done there.",
    "base_url": "Addresses in capabilities are relative to all of this.",
    "max_sessions": (
        "Runs at once, across all workers. Some apps keep a draft or a cart per user, so that two\n"
        "runs under one login mix their records. Raise this only if yours does not."
    ),
    "secrets": "Set these variables wherever runs take place. This file holds no secret.",
    "login": "`when` tells the login screen, and `steps` get past it.",
    "policy": (
        "The first rule that matches decides. A step with `commit: true` needs approval, unless a\n"
        "rule such as {id: writes, when: {commit: true}, effect: allow} comes first."
    ),
}
_FOOTER = """
# Worth adding, if they apply:
# locale: de_DE                  # how the app spells numbers and dates
# refusal: [{css: .error}]       # where it shows its errors
# ignore_requests: ['/track*']   # polls and counters that have no bearing on a write
"""


def split_address(url: str) -> tuple[str, str]:
    """The `base_url` and the entry under it. A file, or a page named for the login, is an entry."""
    parts = urlsplit(url if "://" in url else f"https://{url}")
    folder = _A_PAGE.sub("", parts.path).rstrip("/")
    entry = parts._replace(scheme="", netloc="", path=parts.path.removeprefix(folder)).geturl()
    return f"{parts.scheme}://{parts.netloc}{folder}", entry or "/"


def commented(profile: AppProfile) -> str:
    lines: list[str] = []
    for line in dump_yaml(profile).splitlines():
        comment = _COMMENTS.get(line.partition(":")[0], "")
        lines += [*(f"# {part}" for part in comment.splitlines()), line]
    return "\n".join(lines) + "\n" + _FOOTER
