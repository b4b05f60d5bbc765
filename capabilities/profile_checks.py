"""What an app profile must get right as a whole, beyond the shape of each part."""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from . import locales
from .addresses import origin
from .documents import Location
from .fields import FieldSpec
from .problems import Problem
from .profile import AppProfile
from .scope import Scope
from .wording import quoted


def profile_problems(profile: AppProfile) -> Iterator[Problem]:
    yield from _addresses(profile)
    yield from _place(profile)
    yield from _templates(profile)
    seen: set[str] = set()
    for index, rule in enumerate(profile.policy.rules):
        if rule.id in seen:
            at = ("policy", "rules", index, "id")
            yield Problem(at, "has a duplicate id. Give each rule its own.")
        seen.add(rule.id)
        for key in ("url", "selector", "method") if profile.surface == "desktop" else ():
            if getattr(rule.when, key) is not None:
                reason = f': "{key}" is for the browser, and would match nothing on a desktop.'
                yield Problem(("policy", "rules", index, "when", key), reason)


def _addresses(profile: AppProfile) -> Iterator[Problem]:
    if profile.base_url is not None:
        yield from _address(profile.base_url, ("base_url",), '"base_url"')
    for index, url in enumerate(profile.policy.origins):
        at = ("policy", "origins", index)
        faults = list(_address(url, at, "an origin"))
        yield from faults
        if not faults and (parts := urlsplit(url))[2:] not in (("", "", ""), ("/", "", "")):
            bare = f"{parts.scheme}://{parts.netloc}"
            yield Problem(at, f': an origin has no path. Write "{bare}", and limit paths by rules.')
    if profile.browser.proxy is not None and "@" in profile.browser.proxy:
        yield Problem(("browser", "proxy"), ': "proxy" may hold no password. Use "proxy_auth".')


def _address(url: str, at: Location, noun: str) -> Iterator[Problem]:
    if re.match(r"(?:\w+://)?[^/?#]*@", url):
        yield Problem(at, f': {noun} may hold no user name or password. Use "browser.http_auth".')
    elif origin(url) is None or re.search(r"[\s\\*{}$]", urlsplit(url).netloc):
        reason = f"must be an http or https address such as https://host:8443, not {quoted(url)}."
        yield Problem(at, f": {noun} {reason}")


def _place(profile: AppProfile) -> Iterator[Problem]:
    try:
        locales.marks(profile.locale)
    except ValueError:
        reason = f"{quoted(profile.locale)} is not a locale. Write one such as en_GB or de_DE."
        yield Problem(("locale",), f": {reason}")
    for index, hours in enumerate(profile.quiet_hours):
        try:
            ZoneInfo(hours.timezone)
        except (KeyError, ValueError, OSError):
            reason = f"{quoted(hours.timezone)} is not a time zone. Write one such as Europe/Paris."
            yield Problem(("quiet_hours", index, "timezone"), f": {reason}")


def _templates(profile: AppProfile) -> Iterator[Problem]:
    accounts = profile.accounts
    in_all = [name for name in accounts[0] if all(name in a for a in accounts)] if accounts else []
    secrets = {f"secrets.{name}": FieldSpec() for name in (*profile.secrets, *in_all)}
    scope = Scope(profile.surface, {}, {}, secrets, read_only="the login")
    if profile.login is not None:
        yield from scope.conditions(profile.login.when, ("login", "when"))
        yield from scope.steps(profile.login.steps, ("login", "steps"))
    browser = profile.browser
    for key, credentials in (("http_auth", browser.http_auth), ("proxy_auth", browser.proxy_auth)):
        if credentials is not None:
            yield from scope.template(credentials.username, ("browser", key, "username"))
            yield from scope.template(credentials.password, ("browser", key, "password"))
    yield from scope.branch(None, {}).target(profile.refusal, ("refusal",))
    yield from scope.branch("the logout", {}).steps(profile.logout, ("logout",))
    yield from scope.branch("the reset", {}).steps(profile.reset, ("reset",))
