"""What Flower says of each attempt."""

import os
import subprocess
from contextlib import suppress

import httpx

from deskhand.workers.up.fleet import DESKHAND
from support.apps.launcher import free_port
from support.counter import Counter
from support.waiting import PATIENCE_S, eventually


def test_flower_shows_a_failed_run_and_a_killed_workers_task_as_failed(fleet, site):
    fleet.configure(lease_s=5)
    port = free_port()
    env = {**os.environ, **fleet.env, "DESKHAND_FLOWER_AUTH": "ops:secret"}
    fleet.processes.append(subprocess.Popen([*DESKHAND, "flower", f"--port={port}"], env=env))

    def get(path):
        with suppress(httpx.TransportError):
            url = f"http://127.0.0.1:{port}{path}"
            return httpx.get(url, auth=("ops", "secret"), trust_env=False).json()
        return {}

    def states():
        return {task["args"]: task["state"] for task in get("/api/tasks").values()}

    worker = fleet.start_worker()
    eventually(lambda: get("/api/workers"), "Flower to see the worker")
    good = Counter(site, fleet.client).submit()
    denied = Counter(site, fleet.client, rules=[{"id": "no", "effect": "deny"}]).submit()
    assert [run.wait(PATIENCE_S).status for run in (good, denied)] == ["success", "failure"]
    parked = Counter(site, fleet.client).parked()
    tasks = [repr((run.id,)) for run in (good, denied, parked)]
    eventually(lambda: list(map(states().get, tasks)) == ["SUCCESS", "FAILURE", "STARTED"])

    worker.kill()
    eventually(lambda: states()[tasks[2]] == "FAILURE", "the killed worker's task to end")
    (row,) = get("/workers?json=1")["data"]
    assert (row["task-succeeded"], row["task-failed"], row["active"]) == (1, 2, 0)
