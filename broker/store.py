"""The connection to Redis, and the one way in which scripts are called."""

import hashlib
import json
import os
import re
import secrets
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import PydanticSerializationError, to_json

from ..capabilities.errors import DeskhandError, UsageError
from .address import not_a_redis_url, redis_address
from .cipher import Cipher, random_pieces
from .errors import Conflict, Forbidden, LeaseLost, NotFound, ScriptError, Unavailable, WrongKey
from .runs.dictionaries import Dictionaries

if TYPE_CHECKING:
    from ..capabilities.settings import Settings

PREFIX = "dh1:"
TIMEOUT_S = 5
BLOCK_S = 2
"""The longest single blocking read; well within the socket's time-out."""

MAKE_ROOM = (
    "Raise its maxmemory, or lower DESKHAND_RETENTION_DAYS. Set DESKHAND_KEY_RETENTION_DAYS with "
    "it, or keys go with their runs."
)

_LUA = Path(__file__).parent / "lua"
_SHARED = ("_base", "_isolate", "_status", "_search", "_queue", "_admit", "_attempt", "_keys")
_NEW_WORK = {"submit", "publish_capability", "publish_profile"}
"""A full Redis refuses these scripts. All others still run, so that work under way can end."""
_READ_ONLY = {
    "read",
    "known_keys",
    "read_batches",
    "list",
    "overview",
    "read_schedules",
    "search",
    "search_audit",
}
_REPEATABLE = {
    *_READ_ONLY, "take", "heartbeat", "sweep", "purge", "close", "set_quiet_hours", "sign_off",
    "alert_state", "purge_keys",
}  # fmt: skip
"""Idempotent scripts. Any other call carries an id, and a repeat gets the first reply."""
_HAVE_OWN_RETRIES = {"heartbeat", "sweep", "sign_off", "alert_state", "confirm"}
"""These, and calls under a lease, do not wait for a failover to end."""
FAILOVER_S = 30
_CONFIRM_MS = 2000
_ID_BYTES = 10
_PASSING = re.compile(r"\b(BUSY|LOADING|MASTERDOWN|MISCONF|NOREPLICAS|READONLY|UNBLOCKED)\b")
"""Redis's codes for a state of its own, which says nothing about our command."""
_NOT_ALLOWED = re.compile(r"NOPERM|The user executing the script|ACL failure")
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
    return os.urandom(_ID_BYTES).hex()


def new_ids() -> Iterator[str]:
    return map(bytes.hex, random_pieces(_ID_BYTES))


def checked_id(text: str, noun: str) -> str:
    """Check the form of an id from outside, before it becomes part of a Redis key."""
    if not re.fullmatch(r"[0-9a-f]{20}", text):
        raise NotFound(f"There is no {noun} {text[:50]!a}. An id is 20 hexadecimal digits.")
    return text


class _Full(Unavailable):
    """Redis is out of memory, which no failover mends."""


class Store:
    """The Redis connection and the fleet's cipher. `call` runs a Lua script."""

    limited = False
    """True in a limited token's view of the store: see `accounts/scope.py`."""

    def __init__(self, settings: "Settings") -> None:
        # Imported late, because redis takes as long to import as all the rest of a client.
        from redis.backoff import ConstantBackoff
        from redis.retry import Retry

        self.address = redis_address(settings)
        if settings.key is None:
            raise UsageError("DESKHAND_KEY is not set. It is in the env file of `deskhand up`.")
        self.settings = settings
        default_replicas = 1 if self.address.primary_name else 0
        self.cipher = Cipher(settings.key.get_secret_value(), self._stored_key)
        self.dictionaries = Dictionaries(self.cipher, self._stored_dictionary)
        self.replicas: int = (
            default_replicas if settings.redis_replicas is None else settings.redis_replicas
        )
        """How many replicas must have a change before it counts."""
        self.options: dict[str, Any] = {
            "decode_responses": True,
            "protocol": 2,
            "socket_timeout": TIMEOUT_S,
            "socket_connect_timeout": TIMEOUT_S,
            "max_connections": 10_000,
        }
        sentinel_options: dict[str, Any] = {}
        if self.address.primary_name:
            from .failover import PatientRedis

            sentinel_options["redis_class"] = PatientRedis
        try:
            # The one retry replaces a connection that a restart has left dead.
            self.redis = self.address.client(
                retry=Retry(ConstantBackoff(0.05), 1), **self.options, **sentinel_options
            )
        except ValueError:
            raise not_a_redis_url() from None

    def close(self) -> None:
        self.redis.close()

    def rotate_key(self, new_key: str) -> bool:
        """Make `new_key` the fleet's key. False if it already was. This store is then of no use."""
        successor = Cipher(new_key, self._stored_key, "DESKHAND_NEW_KEY")
        if successor.fingerprint in (before := self._stored_key()[0], self.cipher.fingerprint):
            if before not in (None, successor.fingerprint):
                raise WrongKey
            return False
        keyring = self.cipher.keyring_for(successor)
        try:
            self.call("rotate_key", fingerprint=successor.fingerprint, keyring=keyring)
        except WrongKey:
            # A call whose reply was lost is sent again, and by then its key is the old one.
            if self._stored_key()[0] != successor.fingerprint:
                raise
        return True

    def _stored_key(self) -> tuple[str | None, str | None]:
        with self.translated():
            fingerprint, keyring = self.redis.hmget(f"{PREFIX}fleet", "key", "keyring")
        return fingerprint, keyring

    def _stored_dictionary(self, name: str) -> str | None:
        with self.translated():
            return self.redis.hget(f"{PREFIX}dictionaries", name)

    @contextmanager
    def translated(self) -> Generator[None]:
        """Turn the Redis client's exceptions into Deskhand's."""
        import redis

        try:
            yield
        except redis.RedisError as error:
            raise self._translation(error) from None

    def _translation(self, error: Exception) -> DeskhandError:
        from redis import exceptions
        from redis.sentinel import MasterNotFoundError

        name, text = f"Redis at {self.address}", str(error)
        if isinstance(error, exceptions.AuthenticationError):
            return UsageError(f"{name} refuses the password in DESKHAND_REDIS_URL.")
        if isinstance(error, exceptions.OutOfMemoryError):
            return _Full(f"{name} is full, and took nothing of this request. {MAKE_ROOM}")
        if isinstance(error, MasterNotFoundError):
            if "AuthenticationError" in text:
                return UsageError(f"{name} refuses `sentinel_password` in DESKHAND_REDIS_URL.")
            return Unavailable(
                f"{name} does not answer: no Sentinel knows a live primary of that name. Unless a "
                "failover is under way, check DESKHAND_REDIS_URL."
            )
        if not isinstance(error, exceptions.ResponseError):
            return Unavailable(
                f"{name} does not answer ({type(error).__name__}). Check that it runs, and "
                "DESKHAND_REDIS_URL."
            )
        if isinstance(error, exceptions.NoPermissionError) or _NOT_ALLOWED.search(text):
            return UsageError(
                f"{name} refuses its user something that Deskhand needs: {text}. Give the user "
                "these rights: ~* &* +@all -@dangerous +info"
            )
        if "Error compiling script" in text and "near '#'" in text:
            return UsageError(f"{name} is older than version 7.0, and 7.0 or later is needed.")
        if "DB index is out of range" in text:
            return UsageError(f"{name} has no database {self.address.db}. See DESKHAND_REDIS_URL.")
        passing = exceptions.ReadOnlyError | exceptions.MasterDownError
        if isinstance(error, passing) or _PASSING.search(text):
            return Unavailable(f"{name} refused a command: {text}")
        return ScriptError(
            f"{name} answers, but a command failed on damaged data or a fault in Deskhand: {text}"
        )

    def call(
        self, script: str, meanwhile: Callable[[], None] | None = None, /, **arguments: object
    ) -> Any:
        """Run a file of `lua/`. An argument that is None arrives as nil.

        `meanwhile` is work to do while Redis runs the script. It may be called any number of times.

        With replicas, a change returns only when they have it. So does the renewal of a lease: a
        primary that has been cut off and replaced must not keep a worker going.
        """
        confirm = bool(arguments.get("leases")) or not (
            script in _REPEATABLE or arguments.get("check")
        )
        patient = self.address.primary_name and not (
            script in _HAVE_OWN_RETRIES or "token" in arguments
        )
        give_up_at = time.monotonic() + (FAILOVER_S if patient else 0)
        if script not in _REPEATABLE:
            arguments.setdefault("op", new_id())
        arguments["key_check"] = self.cipher.fingerprint
        arguments["lease_ms"] = round(self.settings.lease_s * 1000)
        given = {name: value for name, value in arguments.items() if value is not None}
        payload = _payload(given)
        while True:
            try:
                text = self._send(script, payload, self.replicas if confirm else 0, meanwhile)
                break
            except Unavailable as error:
                if isinstance(error, ScriptError | _Full) or time.monotonic() >= give_up_at:
                    raise
                time.sleep(0.2)
        # Lua encodes an empty list as {}. Only the reply itself can be an empty mapping.
        reply: Any = json.loads(text, object_hook=lambda fields: fields or ()) or {}
        if refusal := reply.get("refused"):
            raise WrongKey() if refusal == "wrong_key" else _REFUSALS[refusal](reply["message"])
        return reply

    def _send(
        self, script: str, payload: bytes, replicas: int, meanwhile: Callable[[], None] | None
    ) -> str:
        from redis import exceptions

        source, sha = _script(script)
        command = ("EVALSHA", sha, 0, payload)
        with self.translated():
            try:
                if meanwhile:
                    # After a broken connection, `_execute` sends it again, with the usual retries.
                    with suppress(exceptions.ConnectionError, exceptions.TimeoutError):
                        return self._execute_while(command, replicas, meanwhile)
                return self._execute(command, replicas)
            except exceptions.NoScriptError:
                return self._execute(("EVAL", source, 0, payload), replicas)

    def _execute_while(
        self, command: tuple[object, ...], replicas: int, meanwhile: Callable[[], None]
    ) -> str:
        """A thread would overlap the two as well, but loses much of the gain to Python's lock."""
        pool = self.redis.connection_pool
        connection = pool.get_connection()
        try:
            connection.send_command(*command)
            if replicas:
                connection.send_command("WAIT", replicas, _CONFIRM_MS, check_health=False)
            meanwhile()
            replies = [connection.read_response() for _ in range(2 if replicas else 1)]
        except BaseException:
            connection.disconnect()  # or its next user could get this command's reply
            raise
        finally:
            pool.release(connection)
        return self._confirmed(replies, replicas)

    def _execute(self, command: tuple[object, ...], replicas: int) -> str:
        if not replicas and not self.address.primary_name:
            return self.redis.execute_command(*command)
        # WAIT covers only the writes of its own connection, which a pipeline keeps.
        both = self.redis.pipeline(transaction=False).execute_command(*command)
        if replicas:
            both.wait(replicas, _CONFIRM_MS)
        # An error that the pipeline raised itself would quote the command's arguments.
        replies: list[Any] = both.execute(raise_on_error=False)
        for reply in replies:
            if isinstance(reply, Exception):
                raise reply
        return self._confirmed(replies, replicas)

    def _confirmed(self, replies: list[Any], replicas: int) -> str:
        """The script's reply, if the WAIT that followed it counted enough replicas."""
        text, confirmed = replies[0], replies[-1] if replicas else 0
        if confirmed < replicas:
            raise Unavailable(
                f"Redis at {self.address} took a change, but only {confirmed} of the {replicas} "
                "replicas that must confirm it did. It may yet take effect: repeat a submission "
                "only with its key."
            )
        return text


def _payload(arguments: dict[str, object]) -> bytes:
    try:
        return to_json(arguments)
    except PydanticSerializationError:
        # Redis can't parse half of a surrogate pair, which a name from outside may hold.
        return json.dumps(arguments, ensure_ascii=False).encode(errors="replace")


@cache
def _script(name: str) -> tuple[str, str]:
    flags = "no-writes" if name in _READ_ONLY else "" if name in _NEW_WORK else "allow-oom"
    *shared, body = ((_LUA / f"{part}.lua").read_text("utf-8") for part in (*_SHARED, name))
    source = "\n".join([f"#!lua flags={flags}", *shared, "return respond(function()", body, "end)"])
    return source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()
