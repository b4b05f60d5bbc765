"""What the console and a worker exchange during a teaching. Every key expires.

teachings               a sorted set of the ids of the latest teachings and connections, by time
teaching:RUN            the steps and inputs so far, sealed; only the run's worker writes it
teaching_commands:RUN   a list of the teacher's sealed commands that the worker has yet to take
answer:ID               the worker's answer to one command: empty, or its sealed refusal
"""

import json
import time
from typing import NamedTuple

from ..errors import Conflict
from ..pubsub import Countdown
from ..store import BLOCK_S, PREFIX, Store, checked_id, new_id

_LISTED = 30
_COMMAND_S = 60


class SentCommand(NamedTuple):
    """A teacher's command, as the worker takes it."""

    id: str
    by: str
    text: str


class TeachingStore:
    """Stores each teaching's state, and carries commands to its worker."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._redis = store.redis
        self._keep_s = max(1, round(store.settings.retention_days * 86_400))

    def add(self, run_id: str) -> None:
        key = f"{PREFIX}teachings"
        with self._store.translated(), self._redis.pipeline() as batch:
            batch.zadd(key, {run_id: time.time()}).zremrangebyrank(key, 0, -_LISTED - 1)
            batch.expire(key, self._keep_s).execute()

    def latest(self) -> list[str]:
        with self._store.translated():
            return self._redis.zrevrange(f"{PREFIX}teachings", 0, -1)

    def save_state(self, run_id: str, text: str) -> None:
        sealed = self._store.cipher.seal(text, run_id)
        with self._store.translated():
            self._redis.set(f"{PREFIX}teaching:{run_id}", sealed, ex=self._keep_s)

    def state(self, run_id: str) -> str | None:
        with self._store.translated():
            sealed = self._redis.get(f"{PREFIX}teaching:{checked_id(run_id, 'teaching')}")
        return sealed and self._store.cipher.open(sealed, run_id)

    def send(self, run_id: str, by: str, text: str) -> None:
        """Wait until the worker has carried the command out. Raises Conflict if it refuses."""
        command = SentCommand(new_id(), by, text)
        sealed = self._store.cipher.seal(json.dumps(command), run_id)
        inbox, key = f"{PREFIX}teaching_commands:{run_id}", f"{PREFIX}answer:{command.id}"
        countdown = Countdown(_COMMAND_S)
        answer: str | None = None
        with self._store.translated():
            with self._redis.pipeline() as batch:
                batch.rpush(inbox, sealed).expire(inbox, _COMMAND_S).execute()
            while answer is None and countdown.left:
                # Moved onto itself, not popped, so that a lost reply does not lose the answer.
                answer = self._redis.blmove(key, key, min(countdown.left + 0.01, BLOCK_S))
            if answer is None:
                self._redis.lrem(inbox, 0, sealed)
                raise Conflict(f"The worker has not answered in {_COMMAND_S} s. Look at the steps.")
        if answer:
            raise Conflict(self._store.cipher.open(answer, run_id))

    def take(self, run_id: str) -> SentCommand | None:
        with self._store.translated():
            sealed = self._redis.lpop(f"{PREFIX}teaching_commands:{run_id}")
        return sealed and SentCommand(*json.loads(self._store.cipher.open(sealed, run_id)))

    def answer(self, run_id: str, command_id: str, refusal: str | None) -> None:
        key = f"{PREFIX}answer:{command_id}"
        sealed = self._store.cipher.seal(refusal, run_id) if refusal else ""
        with self._store.translated(), self._redis.pipeline() as batch:
            batch.rpush(key, sealed).expire(key, _COMMAND_S).execute()
