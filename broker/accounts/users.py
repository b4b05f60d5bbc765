"""The console's users. Of a token, only a keyed hash is kept.

dh1:console:users    hash   name -> sealed account
dh1:console:tokens   hash   a token's hash -> name
"""

import hmac
import re
import secrets
from collections.abc import Iterable
from datetime import datetime
from difflib import get_close_matches

from ...capabilities.errors import UsageError
from ...capabilities.model.base import Model
from ...capabilities.values.messages import quoted
from ..errors import Conflict, NotFound
from ..runs.lists import Lists
from ..runs.records import moment
from ..store import PREFIX, Store

RANKS = ("viewer", "submitter", "operator", "admin")
"""The built-in roles, each with all rights of those before it. Policies may name others."""

_USERS = f"{PREFIX}console:users"
_TOKENS = f"{PREFIX}console:tokens"
_NAME = re.compile(r"\w(?:[\w.@+' -]{0,78}[\w.])?")
_GLOB = re.compile(r"[\w.*?!\[\]-]{1,100}")
_ROLE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")


class User(Model):
    """A person or program that may use the console, with its roles."""

    name: str
    roles: tuple[str, ...]
    created_at: datetime | None = None
    capabilities: tuple[str, ...] = ()
    """If there are any, the token reaches only capabilities whose id fits one of these globs."""
    apps: tuple[str, ...] = ()
    """If there are any, the token reaches only these apps."""

    @property
    def limited(self) -> bool:
        return bool(self.capabilities or self.apps)

    def is_submitter(self, name: str | None, at: datetime) -> bool:
        """Whether what `name` submitted then is this user's, and not an earlier namesake's."""
        return name == self.name and (self.created_at is None or self.created_at <= at)

    def ranks_as(self, rank: str) -> bool:
        return rank == RANKS[0] or not set(self.roles).isdisjoint(RANKS[RANKS.index(rank) :])


_FIRST_ADMIN = User(name="admin", roles=("admin",))
"""Whoever has the token in DESKHAND_TOKEN."""


class _Account(Model):
    schema_version: int = 1
    user: User
    token_hash: str

    def as_stored(self) -> str:
        """With no empty limits, so that a console of an earlier release reads an unlimited user,
        and refuses a limited one."""
        limits = {"capabilities", "apps"}
        return self.model_dump_json(exclude=None if self.user.limited else {"user": limits})


class Users:
    """Adds and revokes console users, and finds the user of a token."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(
        self,
        name: str,
        roles: Iterable[str],
        by: str | None = None,
        *,
        capabilities: Iterable[str] = (),
        apps: Iterable[str] = (),
    ) -> str:
        """Returns the user's token, which can't be had again."""
        user = User(
            name=name,
            roles=tuple(dict.fromkeys(roles)),
            created_at=self._now(),
            capabilities=tuple(dict.fromkeys(capabilities)),
            apps=tuple(dict.fromkeys(apps)),
        )
        _check(user)
        token = f"dh_{secrets.token_urlsafe(32)}"
        account = _Account(user=user, token_hash=self.hash_of(token))
        sealed = self._store.cipher.seal(account.as_stored(), f"user {name}")
        # An empty read checks DESKHAND_KEY first: a user sealed with a wrong key could never sign
        # in.
        self._store.call("read", ids=(), extra=())
        with self._store.translated():
            if not self._store.redis.hsetnx(_USERS, name, sealed):
                raise Conflict(f"The user {quoted(name)} exists. Revoke it to issue a new token.")
            self._store.redis.hset(_TOKENS, account.token_hash, name)
        limits = f"; only {', '.join(user.capabilities + user.apps)}" if user.limited else ""
        Lists(self._store).record("user_added", name, by, ", ".join(user.roles) + limits)
        return token

    def revoke(self, name: str, by: str | None = None) -> None:
        """Also ends the user's sign-ins, since each is tied to the token, and frees their locks."""
        if name == _FIRST_ADMIN.name:
            raise Conflict('To revoke "admin", restart the console with another DESKHAND_TOKEN.')
        account = self._account(name) if _NAME.fullmatch(name) else None
        if account is None:
            raise NotFound(f"There is no user {quoted(name)}.")
        with self._store.translated():
            self._store.redis.pipeline().hdel(_USERS, name).hdel(
                _TOKENS, account.token_hash
            ).execute()
        self._store.call("release_all", holder=name)
        Lists(self._store).record("user_revoked", name, by)

    def all(self) -> list[User]:
        with self._store.translated():
            names: list[str] = self._store.redis.hkeys(_USERS)
        return [account.user for name in sorted(names) if (account := self._account(name))]

    def hash_of(self, token: str) -> str:
        return self._store.cipher.digest("token", token.strip())

    def with_hash(self, token_hash: str) -> User | None:
        first = self._store.settings.token
        if first and hmac.compare_digest(token_hash, self.hash_of(first.get_secret_value())):
            return _FIRST_ADMIN
        with self._store.translated():
            name: str | None = self._store.redis.hget(_TOKENS, token_hash)
        account = self._account(name) if name else None
        return account.user if account and account.token_hash == token_hash else None

    def _now(self) -> datetime:
        """By Redis's clock, which also says when a run was submitted."""
        with self._store.translated():
            seconds, microseconds = self._store.redis.time()
        return moment(seconds * 1000 + microseconds // 1000)

    def _account(self, name: str) -> _Account | None:
        with self._store.translated():
            sealed: str | None = self._store.redis.hget(_USERS, name)
        if sealed is None:
            return None
        return _Account.model_validate_json(self._store.cipher.open(sealed, f"user {name}"))


def _check(user: User) -> None:
    if not _NAME.fullmatch(user.name):
        raise UsageError("A user's name is 1 to 80 letters, digits, spaces and . @ + ' - _")
    if user.name.casefold() == _FIRST_ADMIN.name:
        raise Conflict('The name "admin" belongs to the token in DESKHAND_TOKEN. Choose another.')
    if not 1 <= len(user.roles) <= 50:
        raise UsageError(f"A user has 1 to 50 roles: {', '.join(RANKS)}, or any that a rule names.")
    if len(user.capabilities) + len(user.apps) > 200:
        raise UsageError("A token is limited to at most 200 capabilities and apps. Use a glob.")
    for pattern in user.capabilities:
        if not _GLOB.fullmatch(pattern):
            raise UsageError(f'{quoted(pattern)} is not a capability\'s id, or a glob as "add-*".')
    for app in user.apps:
        if not _ROLE.fullmatch(app):
            raise UsageError(f"{quoted(app)} is not an app's name. Give each app by itself.")
    for role in user.roles:
        if not _ROLE.fullmatch(role):
            raise UsageError(f"The role {quoted(role)} is not one word of letters, digits, . - _")
        if role not in RANKS and role.casefold() in RANKS:
            raise UsageError(f'Write the role {quoted(role)} as "{role.casefold()}".')
        alike = [rank for rank in RANKS if abs(len(rank) - len(role)) <= 1]
        if role not in RANKS and (meant := get_close_matches(role.casefold(), alike, 1, 0.8)):
            raise UsageError(f'There is no role {quoted(role)}. Did you mean "{meant[0]}"?')
