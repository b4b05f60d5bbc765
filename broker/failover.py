"""A Redis client whose plain commands wait for the Sentinels to name a new primary."""

import time
from typing import Any

import redis

from . import store


class PatientRedis(redis.Redis):
    """Sends a command again while there is no primary. A pipeline is not sent again."""

    def execute_command(self, *arguments: Any, **options: Any) -> Any:
        give_up_at = time.monotonic() + store.FAILOVER_S
        client: Any = super()
        while True:
            try:
                return client.execute_command(*arguments, **options)
            except (redis.ConnectionError, redis.TimeoutError) as error:
                # Waiting does not mend a wrong password, whether a server's or a Sentinel's.
                refused = "AuthenticationError" in f"{type(error).__name__} {error}"
                if refused or time.monotonic() >= give_up_at:
                    raise
                time.sleep(0.2)
