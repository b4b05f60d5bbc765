"""Published capabilities and app profiles."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ...capabilities.errors import UsageError
from ...capabilities.model.capability import Capability
from ...capabilities.model.profile import AppProfile, QuietHours, Weekday
from ...capabilities.values.messages import quoted, suggestion
from ..errors import NotFound
from ..runs.records import milliseconds
from ..store import PREFIX, Store
from ..views import Published

_DAYS_AHEAD = 14


def quiet_spans(hours: Iterable[QuietHours], now: datetime) -> list[tuple[int, int]]:
    """The start and end, in milliseconds, of each quiet period in the next two weeks."""
    spans: list[tuple[int, int]] = []
    for quiet in hours:
        try:
            zone = ZoneInfo(quiet.timezone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise UsageError(
                f'quiet_hours: "{quiet.timezone}" is not a time zone, such as Europe/Paris.'
            ) from None
        for offset in range(-1, _DAYS_AHEAD):
            day = now.astimezone(zone).date() + timedelta(days=offset)
            if quiet.days and get_args(Weekday)[day.weekday()] not in quiet.days:
                continue
            start = datetime.combine(day, quiet.start, zone)
            end = datetime.combine(day, quiet.end, zone)
            if end <= start:
                end += timedelta(days=1)
            # When the clocks go back, an hour comes twice. Keep quiet through both.
            last = max(milliseconds(end), milliseconds(end.replace(fold=1)))
            if last > milliseconds(now):
                spans.append((milliseconds(start), last))
    return sorted(spans)


class Registry:
    """Publishes and reads capabilities, by version, and app profiles."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # A published version never changes, and each publication of a profile is sealed anew.
        self._version = lru_cache(maxsize=256)(self._fetch)
        self.open_profile = lru_cache(maxsize=256)(self._open_profile)

    def publish(
        self, model: Capability | AppProfile, by: str | None = None, current: bool = True
    ) -> Published:
        """A capability's highest version becomes its current one, unless `current` is false."""
        text = model.model_dump_json(exclude_defaults=True)
        sealed = self._store.cipher.seal(text, "registry")
        digest = self._digest(model)
        if isinstance(model, Capability):
            reply = self._store.call(
                "publish_capability",
                id=model.id,
                version=model.version,
                sealed=sealed,
                digest=digest,
                current=current,
                by=by,
            )
            return Published(
                kind="capability", name=model.id, version=model.version, changed=reply["changed"]
            )
        reply = self._store.call(
            "publish_profile",
            app=model.app,
            sealed=sealed,
            revision=digest,
            surface=model.surface,
            limit=model.session_limit,
            interval=model.rate_per_minute and 60_000 / model.rate_per_minute,
            settle_ms=round(model.settle_s * 1000),
            max_attempts=model.max_attempts,
            login=bool(model.login or model.browser.http_auth),
            quiet=_quiet(model),
            by=by,
        )
        return Published(kind="profile", name=model.app, changed=reply["changed"])

    def make_current(self, capability: str, version: int, by: str | None = None) -> None:
        """Runs that are already queued keep their version."""
        self._store.call("make_current", id=capability, version=version, by=by)

    def capability(self, capability: str, version: int | None = None) -> Capability:
        if version is None:
            with self._store.translated():
                current = self._store.redis.hget(_key("capability", capability), "current")
            if current is None:
                raise self._missing("capability", capability, "capabilities")
            version = int(current)
        return self._version(capability, version)

    def capabilities(self) -> list[Capability]:
        return [self.capability(name) for name in self._names("capabilities")]

    def versions(self, capability: str) -> list[int]:
        with self._store.translated():
            fields: list[str] = self._store.redis.hkeys(_key("capability", capability))
        if not fields:
            raise self._missing("capability", capability, "capabilities")
        return sorted(int(field) for field in fields if field.isdigit())

    def profile(self, app: str) -> AppProfile:
        with self._store.translated():
            sealed = self._store.redis.get(_key("profile", app))
        if sealed is None:
            raise self._missing("app profile", app, "apps")
        return self.open_profile(sealed)

    def profiles(self) -> list[AppProfile]:
        return [self.profile(name) for name in self._names("apps")]

    def revision(self) -> int:
        """Rises whenever anything here changes."""
        with self._store.translated():
            return int(self._store.redis.hget(f"{PREFIX}fleet", "revision") or 0)

    def extend_quiet_hours(self) -> None:
        for profile in self.profiles():
            if profile.quiet_hours:
                self._store.call(
                    "set_quiet_hours",
                    app=profile.app,
                    revision=self._digest(profile),
                    quiet=_quiet(profile),
                )

    def _digest(self, model: Capability | AppProfile) -> str:
        return self._store.cipher.digest(model.model_dump_json(exclude_defaults=True))

    def _fetch(self, capability: str, version: int) -> Capability:
        with self._store.translated():
            sealed = self._store.redis.hget(_key("capability", capability), version)
        if sealed is None:
            published = ", ".join(map(str, self.versions(capability)))
            raise NotFound(f'"{capability}" has no version {version}. Published: {published}.')
        return Capability.model_validate_json(self._store.cipher.open(sealed, "registry"))

    def _open_profile(self, sealed: str) -> AppProfile:
        return AppProfile.model_validate_json(self._store.cipher.open(sealed, "registry"))

    def _names(self, key: str) -> list[str]:
        with self._store.translated():
            return sorted(self._store.redis.smembers(PREFIX + key))

    def _missing(self, noun: str, name: str, key: str) -> NotFound:
        advice = suggestion(name, self._names(key))
        return NotFound(
            f"No {noun} {quoted(name)} is published (`deskhand publish FILE` does that).{advice}"
        )


def _key(kind: str, name: str) -> bytes:
    return f"{PREFIX}{kind}:{name}".encode(errors="replace")


def _quiet(profile: AppProfile) -> str:
    return json.dumps(quiet_spans(profile.quiet_hours, datetime.now(UTC)))
