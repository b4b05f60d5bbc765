"""The connection to Redis, and the one way in which scripts are called."""

import hashlib
import json
import re
import secrets
from collections.abc import Generator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ..capabilities.errors import DeskhandError, UsageError
from .cipher import Cipher
from .errors import Conflict, Forbidden, LeaseLost, NotFound, Unavailable, WrongKey

if TYPE_CHECKING:
    from ..capabilities.settings import Settings

PREFIX = "dh1:"
TIMEOUT_S = 5
BLOCK_S = 2
"""The longest single blocking read; well within the socket's time-out."""

_LUA = Path(__file__).parent / "lua"
_SHARED = ("_base", "_status", "_search", "_queue", "_admit", "_attempt", "_keys")
_NEW_WORK = {"submit", "publish_capability", "publish_profile"}
"""A full Redis refuses these scripts. All others still run, so that work under way can end."""
_READ_ONLY = {"read", "read_batches", "list", "overview", "search", "search_audit"}
_REPEATABLE = {
    *_READ_ONLY, "take", "heartbeat", "sweep", "purge", "close", "set_quiet_hours", "sign_off",
}  # fmt: skip
"""Idempotent scripts. Any other call carries an id, and a repeat gets the first reply."""
_REFUSALS: dict[str, type[DeskhandError]] = {
    "not_found": NotFound,
    "conflict": Conflict,
    "forbidden": Forbidden,
    "lease_lost": LeaseLost,
}


def new_key() -> str:
    """A random value for DESKHAND_KEY."""
    return secrets.token_urlsafe(32)


def new_id() -> str:
    return secrets.token_hex(10)


def checked_id(text: str, noun: str) -> str:
    """Check the form of an id from outside, before it becomes part of a Redis key."""
    if not re.fullmatch(r"[0-9a-f]{20}", text):
        raise NotFound(f"There is no {noun} {text[:50]!a}. An id is 20 hexadecimal digits.")
    return text


def redis_url(settings: "Settings") -> str:
    if settings.redis_url is None:
        raise UsageError(
            "DESKHAND_REDIS_URL is not set. Start a fleet with `deskhand up`, and load the env "
            "file that it writes."
        )
    return settings.redis_url.get_secret_value().strip()


class Store:
    """The Redis connection and the fleet's cipher. `call` runs a Lua script."""

    limited = False
    """True in a limited token's view of the store: see `accounts/scope.py`."""

    def __init__(self, settings: "Settings") -> None:
        # Imported late, because redis takes as long to import as all the rest of a client.
        import redis
        from redis.backoff import ConstantBackoff
        from redis.retry import Retry

        self.url = redis_url(settings)
        if settings.key is None:
            raise UsageError("DESKHAND_KEY is not set. It is in the env file of `deskhand up`.")
        self.settings = settings
        self.cipher = Cipher(settings.key.get_secret_value())
        self.options: dict[str, Any] = {
            "decode_responses": True,
            "protocol": 2,
            "socket_timeout": TIMEOUT_S,
            "socket_connect_timeout": TIMEOUT_S,
            "max_connections": 10_000,
        }
        try:
            parts = urlsplit(self.url)
            self._address = f"{parts.hostname}:{parts.port or 6379}" if parts.netloc else parts.path
            client: Any = redis.Redis
            # The one retry replaces a connection that a restart has left dead.
            self.redis: Any = client.from_url(
                self.url, retry=Retry(ConstantBackoff(0.05), 1), **self.options
            )
        except ValueError:
            raise UsageError(
                "DESKHAND_REDIS_URL is not a Redis URL, such as redis://:password@host:6379/0."
            ) from None

    def close(self) -> None:
        self.redis.close()

    @contextmanager
    def translated(self) -> Generator[None]:
        """Turn the Redis client's exceptions into Deskhand's."""
        import redis

        try:
            yield
        except redis.AuthenticationError:
            raise UsageError(
                f"Redis at {self._address} refuses the password in DESKHAND_REDIS_URL."
            ) from None
        except redis.OutOfMemoryError:
            raise Unavailable(
                f"Redis at {self._address} is full, and took nothing of this request. Raise its "
                "maxmemory, or lower DESKHAND_RETENTION_DAYS."
            ) from None
        except (redis.ConnectionError, redis.TimeoutError, redis.InvalidResponse) as error:
            raise Unavailable(
                f"Redis at {self._address} does not answer ({type(error).__name__}). Check that "
                "it runs, and DESKHAND_REDIS_URL."
            ) from None
        except redis.RedisError as error:
            raise Unavailable(f"Redis at {self._address} refused a command: {error}") from None

    def call(self, script: str, /, **arguments: object) -> Any:
        """Run a file of `lua/`. An argument that is None arrives as nil."""
        from redis.exceptions import NoScriptError

        if script not in _REPEATABLE:
            arguments.setdefault("op", new_id())
        arguments["key_check"] = self.cipher.fingerprint
        arguments["lease_ms"] = round(self.settings.lease_s * 1000)
        given = {name: value for name, value in arguments.items() if value is not None}
        # Redis can't parse half of a surrogate pair, which a name from outside may hold.
        payload = json.dumps(given, ensure_ascii=False).encode(errors="replace")
        source, sha = _script(script)
        with self.translated():
            try:
                text = self.redis.evalsha(sha, 0, payload)
            except NoScriptError:
                text = self.redis.eval(source, 0, payload)
        # Lua encodes an empty list as {}. Only the reply itself can be an empty mapping.
        reply: Any = json.loads(text, object_hook=lambda fields: fields or ()) or {}
        if refusal := reply.get("refused"):
            raise WrongKey() if refusal == "wrong_key" else _REFUSALS[refusal](reply["message"])
        return reply


@cache
def _script(name: str) -> tuple[str, str]:
    flags = "no-writes" if name in _READ_ONLY else "" if name in _NEW_WORK else "allow-oom"
    *shared, body = ((_LUA / f"{part}.lua").read_text("utf-8") for part in (*_SHARED, name))
    source = "\n".join([f"#!lua flags={flags}", *shared, "return respond(function()", body, "end)"])
    return source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()
