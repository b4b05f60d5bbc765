"""Finds keys in Redis that nothing would ever remove."""

import re

_FOR_GOOD = re.compile(
    r"fleet|capabilities|apps|counters|shards|keyed|audit|notices|lanes|keepers|console:.*"
    r"|alerts:state|dictionaries|old_keys|damaged|growing_batches|audited|distrusted|schedules|(capability|profile|app|schedule):[^:]+"
)
_OF_RUN = re.compile(r"(?:body|events|followers|keys|inbox|grants):(\w+)")
_OF_BATCH = re.compile(r"batch:(\w+)(?::\w+)?")
_OF_WORKER = re.compile(r"worker:(.+)")
_RUNS_IN_ZSET = re.compile(r"(index|backlog|blocked|admitted):.+|leases|timers|closing|retained")
_CELERY = re.compile(r"_kombu\.binding.+|(replay|discover|repair|task|worker)\..+|.*pidbox.*")


def unowned_keys(redis):
    return sorted(key for key in redis.scan_iter(count=1000) if not _owned(redis, key))


def _owned(redis, key):
    def runs_exist(ids):
        ids = {run for run in ids if run}
        keys = [f"dh1:{form}:{run}" for run in ids for form in ("run", "packed")]
        return not ids or redis.exists(*keys) == len(ids)

    name = key.removeprefix("dh1:")
    if name == key:
        return bool(_CELERY.fullmatch(key))
    if _FOR_GOOD.fullmatch(name) or redis.pttl(key) != -1:
        return True
    kind, _, rest = name.partition(":")
    if kind == "run":
        return _run_is_looked_after(redis, rest)
    if kind == "packed":
        return redis.zscore("dh1:retained", rest) is not None and runs_exist([rest])
    if kind == "old_keys":
        return redis.zscore("dh1:old_keys", rest) is not None
    if match := _OF_RUN.fullmatch(name):
        return runs_exist([match[1]])
    if match := _OF_BATCH.fullmatch(name):
        return redis.zscore("dh1:retained_batches", match[1]) is not None
    if match := _OF_WORKER.fullmatch(name):
        return redis.zscore("dh1:workers", match[1]) is not None
    if _RUNS_IN_ZSET.fullmatch(name):
        return runs_exist(member.rpartition(":")[2] for member in redis.zrange(key, 0, -1))
    if kind == "search":
        return runs_exist(re.findall(r"=(\w+)", redis.get(key)))
    if kind == "key":
        return runs_exist([redis.get(key)])
    if kind == "serials":
        return runs_exist(redis.hvals(key))
    if kind in ("work", "active"):
        runs = redis.hkeys(key) if kind == "work" else redis.smembers(key)
        states = (redis.hmget(f"dh1:run:{run}", "lease", "place") for run in runs)
        return all(lease or place == "admitted" for lease, place in states)
    if kind == "slots":
        return all(redis.zscore("dh1:workers", worker) for worker in redis.hkeys(key))
    return kind in ("seats", "workers", "batches", "retained_batches")


def _run_is_looked_after(redis, run_id):
    """It is on a list from which something will move it on, or it waits for a person."""
    run = redis.hgetall(f"dh1:run:{run_id}")
    if not run or run["status"] == "in_doubt":
        return True
    places = {
        "backlog": (f"backlog:{run['queue']}|{run['app']}", run_id),
        "delayed": ("timers", f"wake:{run_id}"),
        "held": (f"batch:{run.get('control')}:held", run_id),
        "blocked": (f"blocked:{run['app']}:{run.get('serial')}", run_id),
        "admitted": (f"admitted:{run['queue']}", run_id),
        "closing": ("closing", run_id),
    }
    if "place" in run:
        key, member = places[run["place"]]
    elif "lease" in run:
        key, member = "leases", run_id
    elif run["status"] == "waiting_approval":
        key, member = "timers", f"approval:{run_id}"
    else:
        key, member = "retained", run_id
    return redis.zscore(f"dh1:{key}", member) is not None
