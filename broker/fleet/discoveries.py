"""What discovery keeps in Redis. Every key expires with the retention of runs.

task:ID                 the id of the task's run
product:RUN             the capability that a job made, sealed
offer:RUN               a hash: the sealed offer, and its state once somebody has decided
offers                  a sorted set of the offers' ids, by time
locators:ID:VERSION     a hash: "STEP INDEX" counts uses, and "STEP last" is the latest index
repairing:ID:VERSION    set once a worker has queued a repair of its own accord
"""

import time
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from ...capabilities.model.base import Model
from ...capabilities.model.capability import Capability
from ..errors import Conflict, NotFound
from ..store import PREFIX, Store, checked_id

OfferState = Literal["offered", "approved", "rejected"]
Use = tuple[str, int, str, int]
"""A capability, its version, a step and the index of a locator."""

_LISTED = 100


class Offer(Model):
    """A proven repair, which is no version of its capability until an admin approves it."""

    schema_version: int = 1
    id: str
    """The id of the run that made the repair."""
    capability: str
    base: int
    """The version that was repaired."""
    mended: Capability
    diff: str
    at: datetime
    state: OfferState = "offered"
    published: int | None = None


class LocatorUse(Model):
    """How often each of a step's locators found its target, and which did last."""

    step: str
    counts: dict[int, int]
    """By the locator's place in the target, from 0."""
    last: int


class Discoveries:
    """Stores tasks, discovered capabilities, offered repairs and locator counts."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._redis = store.redis
        self._keep_s = max(1, round(store.settings.retention_days * 86_400))

    def name_task(self, task_id: str, run_id: str) -> None:
        with self._store.translated():
            key = f"{PREFIX}task:{task_id}"
            holder = self._redis.set(key, run_id, nx=True, get=True, ex=self._keep_s)
        if holder not in (None, run_id):
            raise Conflict(f'There is a task "{task_id}" already. A task is never overwritten.')

    def forget_task(self, task_id: str) -> None:
        with self._store.translated():
            self._redis.delete(f"{PREFIX}task:{task_id}")

    def run_of_task(self, task_id: str) -> str:
        with self._store.translated():
            run_id = self._redis.get(f"{PREFIX}task:{task_id}".encode(errors="replace"))
        if run_id is None:
            raise NotFound(f"There is no task {task_id[:100]!a}.")
        return run_id

    def save_product(self, run_id: str, capability: Capability) -> None:
        sealed = self._store.cipher.seal(capability.model_dump_json(exclude_defaults=True), run_id)
        with self._store.translated():
            self._redis.set(f"{PREFIX}product:{run_id}", sealed, ex=self._keep_s)

    def product(self, run_id: str) -> Capability | None:
        with self._store.translated():
            sealed = self._redis.get(f"{PREFIX}product:{run_id}")
        return sealed and Capability.model_validate_json(self._store.cipher.open(sealed, run_id))

    def add_offer(self, offer: Offer) -> None:
        key, now = f"{PREFIX}offer:{offer.id}", time.time()
        sealed = self._store.cipher.seal(offer.model_dump_json(exclude_defaults=True), offer.id)
        with self._store.translated(), self._redis.pipeline() as batch:
            # An attempt that is made again must not change what an admin is looking at.
            batch.hsetnx(key, "offer", sealed).expire(key, self._keep_s)
            batch.zadd(f"{PREFIX}offers", {offer.id: now}).expire(f"{PREFIX}offers", self._keep_s)
            batch.zremrangebyscore(f"{PREFIX}offers", 0, now - self._keep_s).execute()

    def offer(self, offer_id: str) -> Offer:
        if offer := self._offer(checked_id(offer_id, "repair")):
            return offer
        raise NotFound(f"There is no repair {offer_id} on offer.")

    def offers(self) -> list[Offer]:
        """The latest, newest first."""
        with self._store.translated():
            ids: list[str] = self._redis.zrevrange(f"{PREFIX}offers", 0, _LISTED - 1)
        return [offer for offer in map(self._offer, ids) if offer]

    def decide_offer(self, offer_id: str, state: OfferState, published: int | None = None) -> None:
        """Record the decision on an offer. If two people decide at once, the second is refused."""
        with self._store.translated():
            decided = f"{state} {published or ''}"
            if not self._redis.hsetnx(f"{PREFIX}offer:{offer_id}", "state", decided):
                raise Conflict(f"Repair {offer_id} has been decided already.")

    def reopen_offer(self, offer_id: str) -> None:
        with self._store.translated():
            self._redis.hdel(f"{PREFIX}offer:{offer_id}", "state")

    def first_to_repair(self, capability: str, version: int) -> bool:
        key = f"{PREFIX}repairing:{capability}:{version}"
        with self._store.translated():
            return bool(self._redis.set(key, 1, nx=True, ex=min(self._keep_s, 86_400)))

    def count_locators(self, uses: Mapping[Use, int]) -> None:
        """Add to the counts. In `uses`, each step's most recent locator must come last."""
        with self._store.translated(), self._redis.pipeline() as batch:
            for (capability, version, step, index), count in uses.items():
                key = f"{PREFIX}locators:{capability}:{version}"
                batch.hincrby(key, f"{step} {index}", count).hset(key, f"{step} last", index)
                batch.expire(key, self._keep_s)
            batch.execute()

    def locators(self, capability: str, version: int) -> list[LocatorUse]:
        with self._store.translated():
            fields: dict[str, str] = self._redis.hgetall(f"{PREFIX}locators:{capability}:{version}")
        steps: dict[str, dict[str, int]] = {}
        for field, number in fields.items():
            step, _, which = field.partition(" ")
            steps.setdefault(step, {})[which] = int(number)
        return [
            LocatorUse(step=step, last=uses.pop("last"), counts={int(i): uses[i] for i in uses})
            for step, uses in steps.items()
        ]

    def _offer(self, offer_id: str) -> Offer | None:
        with self._store.translated():
            sealed, decided = self._redis.hmget(f"{PREFIX}offer:{offer_id}", "offer", "state")
        if sealed is None:
            return None
        state, _, published = (decided or "offered").partition(" ")
        offer = Offer.model_validate_json(self._store.cipher.open(sealed, offer_id))
        return offer.model_copy(update={"state": state, "published": int(published or 0) or None})
