"""Which periods of a one-time code the fleet's logins have used."""

from ...capabilities.secrets import CODE_PERIOD_S
from ..store import Store


class OneTimeCodes:
    """Hands out each period of a seed once."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def reserve(self, seed_id: str, earliest: int) -> int:
        seed = self._store.cipher.digest("code", seed_id)
        reply = self._store.call(
            "reserve_code", seed=seed, earliest=earliest, period_ms=CODE_PERIOD_S * 1000
        )
        return reply["period"]
