"""Reads DESKHAND_REDIS_URL, and makes the Redis clients that it describes."""

import re
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, unquote, urlsplit

from ..capabilities.errors import UsageError

if TYPE_CHECKING:
    from ..capabilities.settings import Settings

_SCHEMES = ("redis", "rediss", "unix", "redis+sentinel", "rediss+sentinel")
_HOST = re.compile(r"(?:\[([^\]]+)\]|([^:\[\]]+))(?::(\d{1,5}))?")
_SENTINEL_TIMEOUT_S = 1
"""Short, so that a Sentinel on a dead machine holds nothing up."""


@dataclass(frozen=True, slots=True)
class RedisAddress:
    """One Redis server, or the Sentinels that know which server is the primary."""

    url: str = field(repr=False)
    hosts: tuple[tuple[str, int], ...]
    """Empty for a Unix socket."""
    socket_path: str
    primary_name: str | None
    """The name under which the Sentinels watch it. None if there are no Sentinels."""
    db: int
    username: str | None
    password: str | None = field(repr=False)
    tls: dict[str, str] | None
    """The `ssl_*` options. None without TLS."""
    sentinel_login: dict[str, str] = field(repr=False)

    def __str__(self) -> str:
        hosts = ",".join(f"{host}:{port}" for host, port in self.hosts) or self.socket_path
        return f"{hosts} (Sentinel, {self.primary_name})" if self.primary_name else hosts

    @property
    def sentinel_options(self) -> dict[str, object]:
        """For a client of the Sentinels themselves."""
        waits = dict.fromkeys(("socket_timeout", "socket_connect_timeout"), _SENTINEL_TIMEOUT_S)
        return {**waits, **self.sentinel_login, **self._tls_options}

    @property
    def _tls_options(self) -> dict[str, object]:
        return {"ssl": True, **self.tls} if self.tls else {}

    def client(self, *, asynchronous: bool = False, **options: object) -> Any:
        """A client that connects at its first use, and follows a failover."""
        # Imported late, because redis takes as long to import as all the rest of a client.
        package = "redis.asyncio" if asynchronous else "redis"
        if self.primary_name is None:
            return import_module(package).Redis.from_url(self.url, **options)
        sentinels = import_module(f"{package}.sentinel").Sentinel(
            list(self.hosts), sentinel_kwargs=self.sentinel_options
        )
        login = {"db": self.db, "username": self.username, "password": self.password}
        return sentinels.master_for(self.primary_name, **login, **self._tls_options, **options)


def redis_address(settings: "Settings") -> RedisAddress:
    if settings.through_console:
        raise UsageError(
            "This needs DESKHAND_REDIS_URL and DESKHAND_KEY. A console token is not enough."
        )
    if settings.redis_url is None:
        raise UsageError(
            "DESKHAND_REDIS_URL is not set. Start a fleet with `deskhand up`, and load the env "
            "file that it writes."
        )
    try:
        return _parse(settings.redis_url.get_secret_value().strip())
    except ValueError:
        raise not_a_redis_url() from None


def not_a_redis_url() -> UsageError:
    return UsageError(
        "DESKHAND_REDIS_URL is not a Redis URL, such as redis://:password@host:6379/0 or "
        "redis+sentinel://:password@host1:26379,host2:26379/primary-name/0."
    )


def _parse(url: str) -> RedisAddress:
    match = re.fullmatch(r"([^:]+)://(?:([^/?]*)@)?([^/?@]*)(.*)", url)
    if not match or match[1] not in _SCHEMES:
        raise ValueError
    scheme, login, hosts, rest = match.groups("")
    parts = urlsplit(rest)
    query = dict(parse_qsl(parts.query))
    path = [] if scheme == "unix" else [unquote(part) for part in parts.path.split("/") if part]
    name = None
    if scheme.endswith("+sentinel"):
        name, *path = path
        if not hosts:
            raise ValueError
    if len(path) > 1 or ("," in hosts and not name):
        raise ValueError
    username, _, password = map(unquote, login.partition(":"))
    tls = {key: value for key, value in query.items() if key.startswith("ssl_")}
    each_host = () if scheme == "unix" else (hosts or "localhost").split(",")
    return RedisAddress(
        url=url,
        hosts=tuple(_host(each, 26379 if name else 6379) for each in each_host),
        socket_path=unquote(parts.path) if scheme == "unix" else "",
        primary_name=name,
        db=int(query.get("db", path[0] if path else 0)),
        username=username or query.get("username"),
        password=password or query.get("password"),
        tls={"ssl_cert_reqs": "required", **tls} if scheme.startswith("rediss") else None,
        sentinel_login={
            key: query[f"sentinel_{key}"]
            for key in ("username", "password")
            if f"sentinel_{key}" in query
        },
    )


def _host(text: str, default_port: int) -> tuple[str, int]:
    match = _HOST.fullmatch(text.strip())
    if not match or (port := int(match[3] or default_port)) > 65535:
        raise ValueError
    return match[1] or match[2], port
