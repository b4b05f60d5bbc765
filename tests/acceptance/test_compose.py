"""compose.yaml, as Compose reads it. Its commands run here as plain processes, not containers."""

import json
import re
import secrets
import shutil
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from deskhand.workers.up.ports import choose_ports
from support.apps.credit_union import CreditUnion
from support.apps.launcher import ROOT
from support.up import bare_env
from support.waiting import eventually

COMPOSE = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
SECRETS = {
    "REDIS_PASSWORD": secrets.token_hex(32),
    "DESKHAND_KEY": secrets.token_hex(32),
    "DESKHAND_FLOWER_AUTH": f"ops:{secrets.token_hex(16)}",
    "DESKHAND_TOKEN": secrets.token_hex(32),
    "CU_PASSWORD": secrets.token_hex(16),
}


def config(folder, variables):
    shutil.copy(ROOT / "compose.yaml", folder)  # away from any .env in the checkout
    env = {name: value for name, value in bare_env().items() if name not in SECRETS} | variables
    return subprocess.run([*COMPOSE, "config"], cwd=folder, env=env, capture_output=True, text=True)


def test_no_secret_has_a_default(tmp_path):
    uses = re.findall(r"(?<!\$)\$\{(\w+)(:.)?", (ROOT / "compose.yaml").read_text())
    plain = (
        "DESKHAND_CONCURRENCY",
        "DESKHAND_CONSOLE_URL",
        "DESKHAND_EVIDENCE",
        "DESKHAND_ALERT_URLS",
    )
    assert {use for use in uses if use[0] not in plain} == {(s, ":?") for s in SECRETS}
    refused = config(tmp_path, {**SECRETS, "DESKHAND_KEY": ""})
    assert refused.returncode != 0
    assert "DESKHAND_KEY" in refused.stderr


def test_workers_get_what_s3_and_a_hosted_planner_need(tmp_path):
    given = {
        "DESKHAND_EVIDENCE": "s3://b/p",
        "AWS_ACCESS_KEY_ID": "id",
        "OPENAI_API_KEY": "made-up",
    }

    services = YAML(typ="safe").load(config(tmp_path, SECRETS | given).stdout)["services"]

    assert given.items() <= services["worker"]["environment"].items()
    assert "OPENAI_API_KEY" not in services["console"]["environment"]
    extras = re.search(r"/tmp/source\[(.*)]", (ROOT / "Dockerfile").read_text())[1].split(",")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    installed = " ".join(
        each for extra in extras for each in project["optional-dependencies"][extra]
    )
    assert {"openai", "s3fs"} <= set(re.findall(r"\w+", installed))


@pytest.mark.timeout(600)
def test_the_services_commands_make_a_healthy_fleet_that_replays_the_demo(tmp_path):
    text = config(tmp_path, SECRETS).stdout.replace("$$", "$")
    ports = choose_ports(dict.fromkeys(("6379", "5555", "8000", "8400"), 0), {})
    text = re.sub(rf"\b({'|'.join(ports)})\b", lambda port: str(ports[port[0]]), text)
    text = text.replace("@redis:", "@127.0.0.1:").replace("0.0.0.0", "127.0.0.1")
    services = YAML(typ="safe").load(text.replace("/data/", f"{tmp_path}/"))["services"]
    assert not {"ports", "container_name"} & set(services["worker"]), "--scale would fail"
    (tmp_path / "demo").mkdir()

    def inside(service):
        given = services[service]["environment"].items()
        env = bare_env(**{name: value for name, value in given if value is not None})
        env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
        return {"env": env, "cwd": tmp_path}

    def healthy(service):
        kind, *test = services[service]["healthcheck"]["test"]
        shell = kind == "CMD-SHELL"
        return not subprocess.run(
            test, shell=shell, capture_output=True, **inside(service)
        ).returncode

    with ExitStack() as stack:

        def start(*names):
            for name in names:
                process = subprocess.Popen(services[name]["command"], **inside(name))
                stack.callback(process.wait, 120)
                stack.callback(process.terminate)
            for name in names:
                eventually(lambda name=name: healthy(name), f"{name} to be healthy")

        assert not healthy("redis")
        start("redis")
        assert not healthy("worker")
        start(*sorted(set(services) - {"redis"}))

        def deskhand(*arguments):
            return subprocess.check_output(["deskhand", *arguments], **inside("worker"))

        profile = tmp_path / "app.yaml"
        shipped = (CreditUnion.folder / "app.yaml").read_text()
        profile.write_text(shipped.replace(":8000", f":{ports['8000']}"))
        deskhand("publish", profile, CreditUnion().capability("open-savings-subaccount"))
        inputs = ["-i", "member_id=12345", "-i", "deposit=40"]
        result = deskhand("submit", "open-savings-subaccount", *inputs, "--timeout=200", "--json")
        assert json.loads(result)["outputs"]["member_name"] == "Marta Quill"
        assert json.loads(deskhand("doctor", "--json"))["ok"]
