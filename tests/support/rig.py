"""The broker on a real Redis, with scripted workers, no browser, and time that can be skipped."""

import json

from deskhand.broker.fleet.worker_registration import WorkerRegistration
from deskhand.capabilities.model.capability import Capability
from deskhand.capabilities.model.profile import AppProfile
from deskhand.capabilities.runs.progress import Ending, Intent, Progress
from deskhand.capabilities.runs.result import ErrorInfo
from deskhand.jobs.fleet.endings import close_some

LEASE_S = 3000
"""Long enough that no lease passes by itself."""
QUEUE = "replay.browser"
LOGIN = {
    "when": [{"text": "Sign in"}],
    "steps": [{"id": "in", "action": "click", "target": [{"text": "Sign in"}]}],
}

SKIP = """
local ms = tonumber(ARGV[1])
local timed = ' leases workers timers admitted retained retained_batches '
local function move(key, fields)
  for _, field in ipairs(fields) do
    local at = redis.call('HGET', key, field)
    if at then redis.call('HSET', key, field, at - ms) end
  end
end
for _, key in ipairs(redis.call('KEYS', 'dh1:*')) do
  local kind = key:match('^dh1:([%w_]+)')
  if kind == 'run' then move(key, {'stamp', 'deadline', 'parked_until', 'asked_until'}) end
  if kind == 'app' then move(key, {'retry_at', 'next_start', 'trusted_until'}) end
  if kind == 'grants' then move(key, redis.call('HKEYS', key)) end
  if key:match('^dh1:batch:%w+$') then move(key, {'approved', 'grown'}) end
  if timed:find(' ' .. kind .. ' ') then
    for _, member in ipairs(redis.call('ZRANGE', key, 0, -1)) do
      redis.call('ZINCRBY', key, -ms, member)
    end
  end
end
"""


def capability(**changes):
    return Capability.model_validate(
        {
            "schema_version": 1,
            "id": "pay",
            "app": "books",
            "entry": "/",
            "inputs": {
                "number": {"type": "string"},
                "vendor": {"type": "string", "required": False},
                "amount": {"type": "decimal", "required": False},
            },
            "steps": [{"id": "post", "action": "click", "target": [{"text": "Post"}]}],
            **changes,
        }
    )


def profile(**changes):
    return AppProfile.model_validate(
        {"schema_version": 1, "app": "books", "base_url": "http://127.0.0.1:1", **changes}
    )


def pending(*, reconcilable=True, last=True, outputs=None):
    intent = Intent(step="post", last=last, reconcilable=reconcilable)
    return Progress(pending=intent, outputs=outputs or {})


def error(code):
    return ErrorInfo(code=code, message=f"Scripted {code}.")


class ScriptedWorker:
    """Fetches Celery's messages and makes a worker's calls, as a test tells it to."""

    def __init__(self, rig, slots):
        self._rig = rig
        self.slots = slots
        self.post = WorkerRegistration(rig.broker.store, [QUEUE])
        self.held = {}
        self.alive = True
        self.beat()

    def beat(self):
        return self.post.beat(self.slots, [each.lease for each in self.held.values()])

    def fetch(self):
        message = self._rig.redis.rpop(self.post.own_queue) or self._rig.redis.rpop(QUEUE)
        return message and json.loads(json.loads(message)["body"])[0][0]

    def take(self):
        """The next assignment, or None if Celery has nothing for this worker."""
        while run_id := self.fetch():
            if assignment := self.post.take(run_id):
                self.held[run_id] = assignment
                return assignment
        return None

    def take_all(self):
        return list(iter(self.take, None))

    def finish(self, assignment, status="success", *, keep_session=False, code=None, outputs=None):
        lease = assignment.lease
        lease.past_login = code not in ("app_unreachable", "login_failed")
        if status == "failure":
            ending = lease.progress.give_up(error(code or "expectation_failed"))
        else:
            written = "all" if status == "success" else "none"
            ending = Ending(status=status, written=written, outputs=outputs or {})
        result = lease.run.result_of(ending, assignment.now_ms())
        self.held.pop(lease.run.id, None)
        return lease.finish(result, keep_session=keep_session)

    def again(self, assignment, code, wait_s=None):
        self.held.pop(assignment.lease.run.id, None)
        standing = assignment.lease.retry(error(code), wait_s)
        close_some(self._rig.broker)
        return standing

    def work(self, status="success"):
        """Finish all there is, one at a time. Returns each run's number."""
        numbers = []
        while assignment := self.take():
            numbers.append(assignment.spec.inputs["number"])
            self.finish(assignment, status)
        return numbers

    def die(self):
        self.alive = False


class Rig:
    def __init__(self, fleet):
        fleet.configure(lease_s=LEASE_S)
        self.fleet = fleet
        self.client = fleet.client
        self.broker = fleet.client.broker
        self.redis = fleet.server.redis
        self.workers = []
        self.client.publish(capability())
        self.client.publish(profile())

    def worker(self, slots=1):
        self.workers.append(ScriptedWorker(self, slots))
        return self.workers[-1]

    def submit(self, number="1", *, vendor=None, **options):
        return self.client.submit("pay", {"number": number, "vendor": vendor}, **options)

    def batch(self, count, **options):
        return self.client.batch("pay", ({"number": str(n)} for n in range(count)), **options)

    def sweep(self):
        """One round of the keeper."""
        sweep = self.broker.keeper.sweep()
        while close_some(self.broker):
            pass
        return sweep

    def skip(self, seconds, *, sweep=True):
        """Redis's clock can't be set, so every time that it holds is moved back instead."""
        while seconds > 0:
            step = min(seconds, LEASE_S / 2)
            self.redis.eval(SKIP, 0, round(step * 1000))
            seconds -= step
            for worker in self.workers:
                if worker.alive:
                    worker.beat()
        return self.sweep() if sweep else None

    def expire(self, assignment, *, sweep=True):
        """Its lease passes now."""
        seconds, micros = self.redis.time()
        now = seconds * 1000 + micros // 1000
        self.redis.zadd("dh1:leases", {assignment.lease.run.id: now}, xx=True)
        for worker in self.workers:
            worker.held.pop(assignment.lease.run.id, None)
        if sweep:
            self.sweep()

    def dump(self):
        """Every key with its content, but for the kept replies."""
        readers = {
            "string": self.redis.get,
            "hash": self.redis.hgetall,
            "list": lambda key: self.redis.lrange(key, 0, -1),
            "set": lambda key: sorted(self.redis.smembers(key)),
            "zset": lambda key: self.redis.zrange(key, 0, -1, withscores=True),
            "stream": self.redis.xrange,
        }
        keys = (key for key in self.redis.scan_iter() if not key.startswith("dh1:op:"))
        return {key: readers[self.redis.type(key)](key) for key in keys}
