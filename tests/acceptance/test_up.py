"""What `deskhand up` promises, with real workers and real apps."""

import os
import signal
import socket
import subprocess
from collections import Counter
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
import redis
from ruamel.yaml import YAML

from deskhand.capabilities.model.capability import Capability
from deskhand.workers.up.fleet import DESKHAND
from support.apps.launcher import PASSWORD
from support.up import Up, bare_env, living
from support.waiting import eventually


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    with Up(tmp_path_factory.mktemp("up"), "--workers=2", "--concurrency=2", "--port=0") as up:
        yield up


ENDED = ("SUCCESS", "FAILURE")


def flower(up, path):
    auth = tuple(up.env["DESKHAND_FLOWER_AUTH"].split(":"))
    reply = httpx.get(up.env["DESKHAND_FLOWER_URL"] + path, auth=auth, timeout=60, trust_env=False)
    return reply.raise_for_status()


def finished_tasks(up, name):
    tasks = flower(up, "/api/tasks").json().values()
    return [task for task in tasks if task["name"] == name and task["state"] in ENDED]


def own_secrets(up):
    return [
        up.env["DESKHAND_KEY"],
        up.env["DESKHAND_TOKEN"],
        urlsplit(up.env["DESKHAND_REDIS_URL"]).password,
        up.env["DESKHAND_FLOWER_AUTH"].partition(":")[2],
    ]


def start_and_fail(folder, *options, **env):
    command = [*DESKHAND, "up", *options]
    ended = subprocess.run(
        command, cwd=folder, env=bare_env(**env), capture_output=True, text=True, timeout=200
    )
    assert "Traceback" not in ended.stderr
    return ended


@pytest.mark.timeout(900)
def test_two_workers_file_a_batch_of_issues_in_roundup_and_flower_lists_them(
    up, roundup, long_form
):
    count = 200 if long_form else 40
    capability = YAML(typ="safe").load(roundup.capability("file-issue"))
    for step in capability["steps"]:
        step.get("reconcile", {}).pop("precheck", None)  # a third more pages; tested elsewhere
    up.client.publish(Capability.model_validate(capability))
    up.client.publish(roundup.profile())
    rows = [
        {"title": f'Tray {n} <b>& "é"', "priority": ("bug", "wish")[n % 2], "note": f"{n}\nagain"}
        for n in range(count)
    ]

    results = list(up.client.batch("file-issue", rows, key_column="title").results(800))

    assert Counter(result.status for result in results) == {"success": count}
    filed = {issue.pop("id"): issue for issue in roundup.issues()}
    assert filed == {result.outputs["issue_id"]: rows[result.row - 1] for result in results}
    assert len(filed) == count

    def listed():
        return [task for task in finished_tasks(up, "file-issue") if "success" in task["result"]]

    eventually(lambda: len(listed()) == count, "Flower to list every run")
    tasks = listed()
    assert {task["args"] for task in tasks} == {repr((result.run_id,)) for result in results}
    assert len({task["worker"] for task in tasks}) == 2
    eventually(lambda: len(flower(up, "/api/workers").json()) == 2, "Flower to list both workers")


def test_a_sensitive_input_and_a_password_are_found_nowhere(up, credit_union):
    canary = "canary-7Qx9fK2m"
    capability = YAML(typ="safe").load(credit_union.capability("create-savings-subaccount"))
    capability["inputs"]["nickname"]["sensitive"] = True
    up.client.publish(Capability.model_validate(capability))
    up.client.publish(credit_union.profile(settle_s=1))
    name = capability["id"]

    def row(suffix):
        return {"member_id": "12345", "nickname": f"{canary}{suffix}", "deposit": "40"}

    credit_union.fault("drop_reply", times=1)  # so that reconcile puts the canary in an address
    (good,) = up.client.batch(name, [row("a")], key_column="nickname").results(200)
    credit_union.fault("wrong_amount")
    bad = up.client.submit(name, row("b"), key=canary).wait(200)

    assert (good.status, bad.status) == ("success", "failure")
    assert [account["nickname"] for account in credit_union.accounts()] == [f"{canary}a"]
    eventually(lambda: len(finished_tasks(up, name)) >= 2, "Flower to list both runs")
    states = {task["args"]: task["state"] for task in finished_tasks(up, name)}
    assert [states[repr((run.run_id,))] for run in (good, bad)] == list(ENDED)
    workers = flower(up, "/api/workers?refresh=1").json()
    paths = ["/api/tasks", "/api/workers", "/tasks", "/metrics", "/broker"]
    paths += [f"/task/{task['uuid']}" for task in finished_tasks(up, name)]
    paths += [f"/worker/{worker}" for worker in workers]
    places = {path: flower(up, path).content for path in paths}
    with redis.from_url(up.env["DESKHAND_REDIS_URL"]) as store:
        store.config_set("rdbcompression", "no")
        store.save()
    files = [file for file in up.folder.rglob("*") if file.is_file()]
    places |= {str(file.relative_to(up.folder)): file.read_bytes() for file in files}
    for kind in ("dump.rdb", ".aof", "worker-1.log", "events.jsonl", "result.json"):
        assert any(place.endswith(kind) for place in places)
    for secret in (canary, PASSWORD):
        assert not [place for place, data in places.items() if secret.encode() in data]
    keepers_of_secrets = {".deskhand/env", ".deskhand/state.json", ".deskhand/redis/redis.conf"}
    for secret in own_secrets(up):
        assert {place for place in places if secret.encode() in places[place]} <= keepers_of_secrets


@pytest.mark.parametrize("path", ["/", "/api/tasks", "/api/workers", "/metrics"])
def test_flower_asks_for_its_password(up, path):
    url = up.env["DESKHAND_FLOWER_URL"] + path
    for auth in (None, ("deskhand", "wrong")):
        assert httpx.get(url, auth=auth, timeout=60, trust_env=False).status_code == 401


def test_the_token_in_the_env_file_opens_the_console(up):
    with httpx.Client(base_url=up.env["DESKHAND_CONSOLE_URL"], timeout=60, trust_env=False) as web:
        assert web.get("/api/runs").status_code == 401
        web.headers["Authorization"] = f"Bearer {up.env['DESKHAND_TOKEN']}"
        assert web.get("/api/runs").status_code == 200


def test_redis_is_private_and_durable(up):
    url = urlsplit(up.env["DESKHAND_REDIS_URL"])
    with redis.Redis(url.hostname, url.port) as stranger, pytest.raises(redis.AuthenticationError):
        stranger.ping()
    assert up.client.broker.problems() == []


def test_nothing_listens_beyond_loopback_and_no_secret_is_on_a_command_line(up):
    children = psutil.Process(up.process.pid).children()
    sockets = [each for child in children for each in child.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
    commands = " ".join(" ".join(child.cmdline()) for child in children)
    assert not [secret for secret in own_secrets(up) if secret in commands]


def test_the_folder_and_its_secrets_are_private(up):
    for name in (".", "env", "state.json", "redis", "logs", "evidence"):
        assert (up.home / name).stat().st_mode & 0o077 == 0, name


def test_a_second_up_in_the_same_folder_is_refused_and_harms_nothing(up):
    second = start_and_fail(up.folder)
    assert second.returncode == 2
    assert "Another `deskhand up` is running" in second.stderr
    assert (up.home / "env").exists()


def test_a_dead_worker_and_a_dead_redis_are_started_again(up, ledger):
    up.client.publish(ledger.profile())
    up.client.publish(ledger.capability("post-invoice"))
    fleet = up.client.broker.fleet
    before = {worker.pid for worker in fleet.workers()}
    os.kill(min(before), signal.SIGKILL)
    eventually(lambda: {worker.pid for worker in fleet.workers()} - before, "a new worker")
    pid_file = up.home / "redis" / "redis.pid"
    old = pid_file.read_text()
    os.kill(int(old), signal.SIGKILL)

    def back():
        log = (up.home / "logs" / "redis.log").read_text()
        return log.count("Ready to accept connections") == 2

    eventually(back, "a new Redis")
    assert up.client.submit("post-invoice", ledger.inputs("A-1")).wait(200).status == "success"
    assert ledger.count("A-1") == 1
    assert "was killed by signal 9, and will be restarted" in up.output.read_text()


def test_ctrl_c_drains_a_restart_loses_nothing_and_kill_leaves_no_process(tmp_path, ledger):
    with Up(tmp_path, "--concurrency=1", "--port=0") as first:
        first.client.publish(ledger.profile())
        first.client.publish(ledger.capability("post-invoice"))
        ledger.hold_replies()
        running, waiting = (
            first.client.submit("post-invoice", ledger.inputs(number)) for number in ("A-1", "A-2")
        )
        ledger.wait_for_post()
        processes = first.descendants()
        os.killpg(first.process.pid, signal.SIGINT)  # as a terminal sends it
        fleet = first.client.broker.fleet
        eventually(lambda: all(worker.draining for worker in fleet.workers()), "the drain")
        ledger.release()
        assert first.process.wait(200) == 0
        eventually(lambda: not living(processes), "every process to end")
        assert not (first.home / "env").exists()
        assert ledger.counts() == {"A-1": 1}

    with Up(tmp_path, "--port=0") as second:
        assert own_secrets(second) == own_secrets(first)
        drained = second.client.run(running.id).result()
        assert (drained.status, drained.attempts) == ("success", 1)
        assert second.client.run(waiting.id).wait(200).status == "success"
        assert ledger.counts() == {"A-1": 1, "A-2": 1}
        processes = second.descendants()
        assert any("chrom" in process.name().lower() for process in living(processes))
        os.killpg(second.process.pid, signal.SIGKILL)
        eventually(lambda: not living(processes), "every process to end")
        assert not (second.home / "env").exists()


def test_a_worker_that_cannot_start_ends_up_with_its_reason_and_no_env_file(tmp_path):
    (tmp_path / "env").write_text("DESKHAND_KEY=stale\n")
    ended = start_and_fail(tmp_path, "--dir=.", "--port=0", DESKHAND_BROWSER="no-such-browser")
    assert ended.returncode != 0
    assert "no-such-browser" in ended.stderr
    assert not (tmp_path / "env").exists()


def test_a_port_that_is_taken_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        ended = start_and_fail(tmp_path, f"--port={port}")
    assert ended.returncode == 2
    assert f"port {port}" in ended.stderr


def test_data_whose_key_is_lost_gets_no_new_key(tmp_path):
    (tmp_path / "redis" / "appendonlydir").mkdir(parents=True)
    ended = start_and_fail(tmp_path, "--dir=.")
    assert ended.returncode == 2
    assert "state.json is missing" in ended.stderr


def test_somebody_elses_env_is_not_replaced(tmp_path):
    (tmp_path / "env").write_text("PRECIOUS=1\n")
    assert start_and_fail(tmp_path, "--dir=.").returncode == 2
    assert (tmp_path / "env").read_text() == "PRECIOUS=1\n"
