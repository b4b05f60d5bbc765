"""`deskhand run`, `validate` and `verify`, as processes."""

import json
import os
import signal
import subprocess

import pytest

from deskhand.workers.up.fleet import DESKHAND
from support.site import Site
from support.steps import click, form

TASK = {
    "schema_version": 1,
    "id": "task",
    "app": "app",
    "entry": "/",
    "inputs": {"pin": {"pattern": r"\d+", "sensitive": True, "required": False}},
    "steps": [click("Save", "Saved")],
}


def deskhand(*arguments, **options):
    command = [*DESKHAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=200, **options)


@pytest.fixture
def task(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "task.json").write_text(json.dumps(TASK))
    return "task.json"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-i", "pin=canary"], "pin"),
        (["-i", "canary"], "NAME=VALUE"),
        (["--inputs", '{"pin": canary}'], "not JSON"),
        (["--commit", "--rehearse"], "exclude"),
        (["--out", "."], "not an empty folder"),
    ],
)
def test_bad_usage_is_one_message_and_no_run(task, site, tmp_path, arguments, words):
    done = deskhand("run", task, "--base-url", site.url, *arguments)
    assert (done.returncode, done.stdout, site.requests) == (2, "", [])
    assert words in done.stderr
    assert "canary" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == [task]


def test_validate_reports_every_bad_file(task, tmp_path):
    (tmp_path / "bad.json").write_text(json.dumps(TASK, indent=1).replace("target", "taget"))
    done = deskhand("validate", task, "bad.json", "missing.yaml", "--json")
    assert done.returncode == 2
    assert [file["valid"] for file in json.loads(done.stdout)] == [True, False, False]
    assert 'Did you mean "target"?' in done.stderr


def test_a_video_says_that_it_is_unmasked_and_is_in_the_manifest(task, site, tmp_path):
    site.pages["/"] = form("/save", "Save")
    done = deskhand("run", task, "--base-url", site.url, "--video", "--out", "out", "--json")
    assert json.loads(done.stdout)["status"] == "success"
    assert "can't be masked" in done.stderr
    assert deskhand("verify", "out").returncode == 0
    (video,) = (tmp_path / "out").glob("unmasked-video.*")
    assert video.stat().st_size > 1000
    video.write_bytes(b"")
    assert deskhand("verify", "out").returncode == 1


@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGINT, "success"), (signal.SIGKILL, "in_doubt")]
)
def test_a_run_stopped_after_the_click_leaves_the_truth_in_its_evidence(
    ledger, tmp_path, stop, status
):
    ledger.hold_replies()
    arguments = ["run", ledger.capability("post-invoice"), "--app", ledger.profile()]
    arguments += ["--inputs", json.dumps(ledger.inputs("A-1")), "--out", tmp_path / "out"]
    with subprocess.Popen([*DESKHAND, *map(str, arguments)], start_new_session=True) as run:
        ledger.wait_for_post()
        os.killpg(run.pid, stop)
        ledger.release()
        run.wait(200)
    assert json.loads((tmp_path / "out/result.json").read_text())["status"] == status
    assert ledger.count("A-1") == 1


@pytest.mark.debian
def test_a_handoff_under_headed_is_a_prompt(task, tmp_path):
    interruptions = {"check": {"when": {"text": "Check me"}, "handoff": "Have a look."}}
    (tmp_path / task).write_text(json.dumps({**TASK, "interruptions": interruptions}))
    with Site() as site:
        site.pages["/"] = "Check me"
        command = ["xvfb-run", "-a", *DESKHAND, "run", task, "--base-url", site.url, "--headed"]
        done = subprocess.run(
            command, input="resume\nabort\n", capture_output=True, text=True, timeout=200
        )
    assert done.stderr.index("Have a look.") < done.stderr.index("still there")
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, "aborted: cancelled")


def test_step_pauses_before_each_step_and_at_the_failure(task, tmp_path):
    steps = [click("Save", "Saved"), click("Print", timeout_s=0.5)]
    (tmp_path / task).write_text(json.dumps({**TASK, "steps": steps}))
    with Site() as site:
        site.pages["/"] = form("/save", "Save")
        site.pages["/save"] = "Saved <button>Print it</button>"
        typed = "try\ntry {lable: A}\n\n\ntry {role: button, name: Print it}\n\n"
        done = deskhand("run", task, "--base-url", site.url, "--step", input=typed)
    said = [
        'Next: step "save": click button "Save"',
        'button "Save" matches 1 element.',
        'unknown key "lable"',
        'Next: step "print"',
        "Failed with target_not_found",
        'button "Print it" matches 1 element.',
    ]
    assert sorted(said, key=done.stderr.index) == said
    assert done.returncode == 1
    assert '{role: button, name: "Print it"}' in done.stdout
