"""A person's answer to a run in doubt, from Python, the command line and HTTP."""

import json
import os
from pathlib import Path
from unittest.mock import patch

import pytest

from deskhand import Conflict, InputError
from support.command import deskhand
from support.rig import capability, pending

OUTPUTS = {
    "ref": {},
    "total": {"type": "decimal"},
    "pin": {"sensitive": True, "type": "integer", "required": False},
}


@pytest.fixture
def worker(rig):
    post = {"id": "post", "action": "click", "target": [{"text": "Post"}]}
    reads = [{"id": n, "action": "read", "target": [{"label": n}], "output": n} for n in OUTPUTS]
    rig.client.publish(capability(version=2, outputs=OUTPUTS, steps=[post, *reads]))
    return rig.worker()


def leave_in_doubt(worker, **intent):
    assignment = worker.take()
    assignment.lease.save(pending(reconcilable=False, **intent), intent=True)
    assert worker.finish(assignment, "failure").status == "in_doubt"


@pytest.fixture
def doubt(rig, worker):
    run = rig.submit()
    leave_in_doubt(worker)
    return run


def command(rig, *arguments):
    with patch.dict(os.environ, rig.fleet.env):
        return deskhand(*arguments)


@pytest.mark.parametrize("done", [False, True])
def test_an_answer_to_an_earlier_doubt_is_refused(rig, worker, doubt, done):
    seen = doubt.result().attempts
    doubt.resolve(False, by="ann", attempt=seen)
    leave_in_doubt(worker)
    with pytest.raises(Conflict, match="Look in the app again"):
        doubt.resolve(done, by="bob", attempt=seen)
    late = command(rig, "resolve", doubt.id, "done" if done else "not-done", "--attempt", seen)
    assert late.code != 0 and "Look in the app again" in late.err
    assert (doubt.result().status, worker.take()) == ("in_doubt", None)
    assert f"--attempt {seen + 1}" in command(rig, "status", doubt.id).out
    assert doubt.resolve(True, attempt=seen + 1).status == "success"


def test_a_success_without_its_required_outputs_says_so(doubt):
    result = doubt.resolve(True, outputs={"total": "12.50"})
    assert (result.status, result.outputs) == ("success", {"total": "12.50"})
    assert result.message.endswith('missing: "ref".')
    assert json.loads(Path(result.evidence, "result.json").read_text())["message"] == result.message


def test_outputs_from_the_command_line_are_typed_and_kept_out_of_the_evidence(rig, doubt):
    given = ("--output=ref=R=7", "--output=total=3", "--output=pin=481516")
    result = command(rig, "resolve", doubt.id, "done", *given, "--json").json
    assert result["outputs"] == {"ref": "R=7", "total": "3", "pin": 481516}
    assert result["message"] is None
    assert "481516" not in Path(result["evidence"], "result.json").read_text()


@pytest.mark.parametrize(
    ("done", "outputs", "words"),
    [
        (True, {"total": "lots"}, 'output "total"'),
        (True, {"totl": "1"}, 'Did you mean "total"'),
        (True, {"pin": "canary"}, 'output "pin"'),
        (False, {"ref": "R-7"}, "only with a write that is done"),
    ],
)
def test_bad_outputs_leave_the_run_in_doubt(doubt, done, outputs, words):
    with pytest.raises(InputError, match=words) as refusal:
        doubt.resolve(done, outputs=outputs)
    assert "canary" not in str(refusal.value)
    assert doubt.result().status == "in_doubt"


def test_outputs_given_for_an_earlier_commit_reach_the_steps_after_it(rig, worker):
    run = rig.submit()
    leave_in_doubt(worker, last=False)
    run.resolve(True, outputs={"ref": "R-7"})
    assert worker.take().lease.progress.outputs == {"ref": "R-7"}


def test_over_http_a_late_answer_is_409_and_a_bad_output_422(doubt, console):
    operator = console.user("operator")

    def answer(**body):
        return operator.act(doubt.id, "resolve", resolution="done", **body)

    assert answer(attempt=0).status_code == 409
    assert answer(attempt=1, outputs={"total": "lots"}).status_code == 422
    result = answer(attempt=1, outputs={"total": 12.5}).json()
    assert (result["status"], result["outputs"]) == ("success", {"total": "12.5"})
    assert '"ref"' in result["message"]
