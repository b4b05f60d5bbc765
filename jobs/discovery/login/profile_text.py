"""A new app's address as a profile, and that profile as a file with comments."""

import json
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from ....capabilities.errors import LoadError
from ....capabilities.loading.dumping import dump_yaml
from ....capabilities.loading.load import parse_profile
from ....capabilities.model.profile import AppProfile
from ....capabilities.model.targets import Target

_A_PAGE = re.compile(r"/([^/]*\.[^/]+|(log|sign)[-_]?(in|on)/?)$", re.IGNORECASE)
_COMMENTS = {
    "schema_version": "Where the app is, how to log in, and what may be done there.",
    "base_url": "Addresses in capabilities are relative to all of this.",
    "max_sessions": (
        "Runs at once, across all workers. Some apps keep a draft or a cart per user, so that two\n"
        "runs under one login mix their records. Raise this only if yours does not."
    ),
    "refusal": "Where the app shows its errors. New text there ends a run as `refused`.",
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
    hints = (line for line in _FOOTER.splitlines() if not (profile.refusal and "refusal:" in line))
    return "\n".join([*lines, *hints, ""])


def refusal_line(place: Target) -> str:
    locators = [locator.model_dump(exclude_none=True) for locator in place]
    return f"refusal: {json.dumps(locators, ensure_ascii=False)}"


def add_refusal(file: Path, place: Target) -> bool:
    """Set the profile's `refusal`, if that takes one line and changes nothing else in the file."""
    with suppress(OSError, UnicodeError, LoadError):
        old = file.read_bytes().decode()
        line, end = refusal_line(place), "\r\n" if "\r\n" in old else "\n"
        new, found = re.subn(r"(?m)^refusal: *\[[^#\r\n]*\]", lambda _: line, old)
        new = new if found else f"{old.rstrip()}{end}{line}{end}"
        wanted = parse_profile(old, str(file)).model_copy(update={"refusal": place})
        if parse_profile(new, str(file)).model_dump() == wanted.model_dump():
            file.write_bytes(new.encode())
            return True
    return False
