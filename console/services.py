"""What the routes work with."""

from copy import copy
from functools import lru_cache
from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from ..broker.accounts.scope import ScopedStore, TokenScope
from ..broker.accounts.sign_ins import SignIns
from ..broker.accounts.users import User, Users
from ..broker.accounts.webhooks import Webhooks
from ..broker.broker import Broker
from ..capabilities.settings import Settings
from ..jobs.client.client import Client


class Backend:
    """The client and the stores that routes use.

    It holds no state of its own, so a console may restart, and several may run.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._use(Broker(settings))
        self.sign_ins = SignIns(self.broker.store)
        self.user_with_hash = self.users.with_hash
        self._limited = lru_cache(maxsize=256)(self._limited_to)

    def for_user(self, user: User) -> "Backend":
        """The backend in which only what the user's token reaches exists."""
        if not user.limited:
            return self
        return self._limited(user.capabilities, user.apps, self.broker.registry.revision())

    def _limited_to(
        self, patterns: tuple[str, ...], apps: tuple[str, ...], _revision: int
    ) -> "Backend":
        scope = TokenScope.of(patterns, apps, self.broker.registry.capabilities())
        limited = copy(self)
        limited._use(Broker(ScopedStore(self.broker.store, scope)))
        return limited

    def _use(self, broker: Broker) -> None:
        self.broker = broker
        self.client = Client.on(broker)
        self.users = Users(broker.store)
        self.webhooks = Webhooks(broker.store)


async def _backend(connection: HTTPConnection) -> Backend:
    """`SecurityMiddleware` has chosen it for the caller."""
    return connection.state.backend


Services = Annotated[Backend, Depends(_backend)]
