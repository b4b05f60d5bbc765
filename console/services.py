"""What the routes work with."""

from typing import Annotated

from fastapi import Depends
from starlette.requests import HTTPConnection

from ..broker.accounts.sign_ins import SignIns
from ..broker.accounts.users import Users
from ..broker.accounts.webhooks import Webhooks
from ..capabilities.settings import Settings
from ..jobs.client.client import Client


class Backend:
    """The client and the stores that routes use.

    It holds no state of its own, so a console may restart, and several may run.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.client = Client(settings)
        self.broker = self.client.broker
        self.users = Users(self.broker.store)
        self.sign_ins = SignIns(self.broker.store)
        self.webhooks = Webhooks(self.broker.store)


async def _backend(connection: HTTPConnection) -> Backend:
    return connection.app.state.backend


Services = Annotated[Backend, Depends(_backend)]
