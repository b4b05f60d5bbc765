"""A real browser worker that signals itself at a chosen point of an attempt.

A test arms a point by writing a signal's name into the file `trap-POINT` in the worker's folder.
The first worker to get there removes the file.
"""

import os
import signal
import sys
from pathlib import Path

from deskhand.broker.fleet.worker_registration import WorkerRegistration
from deskhand.broker.runs.lease import Lease
from deskhand.capabilities.settings import load_settings
from deskhand.jobs.fleet.journal import RedisJournal
from deskhand.workers.browser import serve

take, intend, save, finish = (
    WorkerRegistration.take,
    RedisJournal.intend,
    RedisJournal.save,
    Lease.finish,
)


def spring(point):
    sprung = Path(f"sprung-{point}")
    try:
        Path(f"trap-{point}").rename(sprung)
    except FileNotFoundError:
        return
    number = signal.Signals[sprung.read_text()]
    sprung.rename(f"sprung-{point}-by-{os.getpid()}")
    # Sent to the process, the signal could leave this thread a moment in which to go on.
    signal.raise_signal(number)


def trapped_take(self, run_id):
    spring("before_lease")
    return take(self, run_id)


async def trapped_intend(self, progress):
    spring("before_intent")
    await intend(self, progress)
    spring("after_intent")


async def trapped_save(self, progress):
    spring("after_check")
    await save(self, progress)


def trapped_finish(self, result, **options):
    spring("before_result")
    return finish(self, result, **options)


if __name__ == "__main__":
    WorkerRegistration.take, Lease.finish = trapped_take, trapped_finish
    RedisJournal.intend, RedisJournal.save = trapped_intend, trapped_save
    serve(load_settings(), concurrency=int(sys.argv[1]))
