"""The one place that holds a limited token to its capabilities and apps.

Everything that the broker does is a script or a plain command on a `Store`. A `ScopedStore` passes
on those that are listed here, checked or filtered, and refuses all others. So a new route, or a
new kind of record, is closed to a limited token until a rule for it is added to this file.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, NoReturn, Self

from ...capabilities.model.capability import Capability
from ...capabilities.values.messages import quoted
from ..errors import Forbidden, NotFound
from ..store import PREFIX, Store

_ON_A_RUN = {"cancel", "claim", "operate", "resolve", "note_rerun"}
"""Scripts that change the one run whose id is their `id`."""
_ON_KEYS = {"submit", "index_keys", "known_keys"}
"""Scripts that name one capability and app, and use digests that cover both."""
_LISTS = {"read", "read_batches", "list", "search", "overview", "read_schedules"}
"""Scripts that only read. Those that count or page use their `scope` argument: see `_base.lua`."""
_RECORDS = ("runs", "batches", "schedules")
"""The parts of a reply that hold records, each with a capability and an app."""
_READS_OF_ONE_KEY = {
    "get", "hget", "hkeys", "lindex", "lrange", "blmove", "xrevrange", "zrevrangebyscore",
}  # fmt: skip
_HARMLESS_COMMANDS = {"time", "info", "pubsub", "publish"}
"""A published message is only a hint to read again."""
_HARMLESS_KEYS = {"fleet", "keyed", "batches", "answer"}
"""They hold sequence numbers, ids, or the answer to a call that was itself checked."""


@dataclass(frozen=True, slots=True)
class TokenScope:
    """The published capabilities and the apps that a limited token reaches, by name."""

    capabilities: frozenset[str]
    apps: frozenset[str]

    @classmethod
    def of(cls, patterns: Sequence[str], apps: Sequence[str], all_: Iterable[Capability]) -> Self:
        """With no `apps`, the capabilities' own. A capability of another app is reached only if
        it is named in full, to be run in one of `apps`, such as a test system."""
        reached = [
            each
            for each in all_
            if any(fnmatchcase(each.id, pattern) for pattern in patterns or ["*"])
            and (not apps or each.app in apps or each.id in patterns)
        ]
        own_apps = (each.app for each in reached)
        return cls(frozenset(each.id for each in reached), frozenset(apps or own_apps))

    def reaches(self, capability: str, app: str) -> bool:
        return capability in self.capabilities and app in self.apps

    def require(self, capability: str | None = None, app: str | None = None) -> None:
        """The refusal is the same whether or not the name is published."""
        if capability is not None and capability not in self.capabilities:
            raise Forbidden(f"Your token reaches no capability {quoted(capability)}.")
        if app is not None and app not in self.apps:
            raise Forbidden(f"Your token reaches no app {quoted(app)}.")


class ScopedStore(Store):
    """A view of a store in which only the records of one scope exist."""

    limited = True

    def __init__(self, whole: Store, scope: TokenScope) -> None:
        self._whole, self._scope = whole, scope
        self.redis = _ScopedRedis(whole, scope, self)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._whole, name)

    def close(self) -> None:
        """The connection belongs to the whole store."""

    def call(
        self, script: str, meanwhile: Callable[[], None] | None = None, /, **arguments: Any
    ) -> Any:
        if script in _LISTS:
            return self._read(script, arguments)
        if script in _ON_A_RUN:
            self.require("run", arguments["id"])
        elif script == "control_batch":
            self.require("batch", arguments["id"])
        elif script == "decide_approval":
            kind = "batch" if arguments.get("batch") else "run"
            self.require(kind, arguments.get("batch") or arguments["id"])
        elif script == "close":
            for ending in arguments["endings"]:
                self.require("run", ending["id"])
        elif script in _ON_KEYS and arguments["queue"].startswith("replay."):
            self._scope.require(arguments["capability"], arguments["app"])
        elif script == "make_current":
            self._scope.require(capability=arguments["id"])
        elif script == "pause_app" and not self._has_other_capabilities(arguments["app"]):
            self._scope.require(app=arguments["app"])
        elif script not in ("audit", "release_all"):
            _refuse()
        return self._whole.call(script, meanwhile, **arguments)

    def require(self, kind: str, record_id: str) -> None:
        """Raise as if a run or a batch outside the scope did not exist."""
        with self.translated():
            capability, app = self._whole.redis.hmget(
                f"{PREFIX}{kind}:{record_id}".encode(errors="replace"), "capability", "app"
            )
        if capability is None and kind == "run":  # it may be packed
            for run in self._whole.call("read", ids=[record_id], extra=())["runs"]:
                capability, app = run["capability"], run["app"]
        if not self._scope.reaches(capability or "", app):
            raise NotFound(f"There is no {kind} {record_id}. It may have passed its retention.")

    def _read(self, script: str, arguments: dict[str, Any]) -> Any:
        scope = self._scope
        names = {
            "capabilities": dict.fromkeys(scope.capabilities, True),
            "apps": dict.fromkeys(scope.apps, True),
        }
        reply = self._whole.call(script, **arguments, scope=names)
        for part in reply.keys() & _RECORDS:
            reply[part] = [r for r in reply[part] if scope.reaches(r["capability"], r["app"])]
        if "apps" in reply:
            reply["apps"] = [each for each in reply["apps"] if each["app"] in scope.apps]
        return reply

    def _has_other_capabilities(self, app: str) -> bool:
        """Whether pausing the app would hold up runs that the token does not reach."""
        with self.translated():
            shards: set[str] = self._whole.redis.smembers(f"{PREFIX}shards")
        pairs = (shard.split("|")[1:] for shard in shards)
        return any(of == app and name not in self._scope.capabilities for name, of in pairs)


class _ScopedRedis:
    """The plain commands that a scoped store passes on."""

    def __init__(self, whole: Store, scope: TokenScope, scoped: ScopedStore) -> None:
        self._whole, self._scope, self._scoped = whole, scope, scoped

    def __getattr__(self, command: str) -> Callable[..., Any]:
        if command in _HARMLESS_COMMANDS:
            return getattr(self._whole.redis, command)
        if command not in _READS_OF_ONE_KEY:
            _refuse()

        def checked(key: str | bytes, *arguments: object, **options: object) -> Any:
            self._check(key)
            return getattr(self._whole.redis, command)(key, *arguments, **options)

        return checked

    def xread(self, streams: dict[str, str], **options: object) -> Any:
        for key in streams:
            self._check(key)
        return self._whole.redis.xread(streams, **options)

    def smembers(self, key: str) -> set[str]:
        names = {"capabilities": self._scope.capabilities, "apps": self._scope.apps}
        if (reached := names.get(key.removeprefix(PREFIX))) is None:
            _refuse()
        return self._whole.redis.smembers(key) & reached

    def hgetall(self, key: str) -> dict[str, str]:
        keeps = {"counters": self._is_own_counter, "distrusted": self._begins_with_own_capability}
        if (keep := keeps.get(key.removeprefix(PREFIX))) is None:
            _refuse()
        fields: dict[str, str] = self._whole.redis.hgetall(key)
        return {name: value for name, value in fields.items() if keep(name)}

    def zrange(self, key: str, start: int, end: int) -> list[str]:
        if key != f"{PREFIX}closing":
            _refuse()
        ids = self._whole.redis.zrange(key, start, end)
        return [run["id"] for run in self._scoped.call("read", ids=ids, extra=())["runs"]]

    def _check(self, key: str | bytes) -> None:
        text = key.decode() if isinstance(key, bytes) else key
        kind, _, name = text.removeprefix(PREFIX).partition(":")
        if kind == "capability":
            self._scope.require(capability=name)
        elif kind == "profile":
            self._scope.require(app=name)
        elif kind == "rerun":
            self._scoped.require("run", name)
        elif kind == "batch":
            self._scoped.require("batch", name.partition(":")[0])
        elif kind not in _HARMLESS_KEYS:
            _refuse()

    def _is_own_counter(self, name: str) -> bool:
        kind, _, labels = name.partition("|")
        if kind == "finished":
            return self._scope.reaches(*labels.split("|")[:2])
        return kind == "duration" and self._begins_with_own_capability(labels)

    def _begins_with_own_capability(self, field: str) -> bool:
        return field.partition("|")[0] in self._scope.capabilities


def _refuse() -> NoReturn:
    raise Forbidden("Your token is limited to some capabilities or apps, and this is not of those.")
