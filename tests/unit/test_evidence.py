import json
from datetime import UTC, datetime

import pytest

from deskhand.capabilities.errors import UsageError
from deskhand.capabilities.loading.load import parse_capability
from deskhand.capabilities.runs.result import Event, Result
from deskhand.jobs.evidence import Evidence, verify

CAPABILITY = parse_capability(
    """
schema_version: 1
id: task
app: app
entry: /
inputs: {pin: {sensitive: true, default: pin-default}}
outputs: {iban: {sensitive: true}}
steps: [{id: read, action: read, target: [{label: IBAN}], output: iban}]
""",
    "task.yaml",
)


@pytest.fixture(params=["folder", "object store"])
def sealed(request, tmp_path):
    prefix = "" if request.param == "folder" else "memory://"
    evidence = Evidence(f"{prefix}{tmp_path}/run")
    evidence.claim()
    evidence.attach("shot.png", b"picture")
    now = datetime.now(UTC)
    result = Result(
        run_id="r",
        capability="task",
        version=1,
        app="app",
        key="pin-canary/7",
        status="success",
        message="Saved iban-canary for pin-canary.",
        outputs={"iban": "iban-canary"},
        submitted_at=now,
    )
    early = Event(at=now, attempt=1, kind="open", detail={"url": "/iban-canary?p=pin-canary"})
    evidence.seal(CAPABILITY, result, [early], {"pin": "pin-canary"}, "en_US")
    return evidence


def test_sealed_evidence_verifies_and_holds_no_sensitive_value(sealed):
    assert verify(sealed.location) == []
    assert len(sealed.names()) == 5
    everything = b"".join(map(sealed.read, sealed.names()))
    assert b"canary" not in everything
    assert b"pin-default" not in everything
    result = json.loads(sealed.read("result.json"))
    assert (result["status"], result["message"]) == ("success", "Saved [redacted] for [redacted].")


def test_a_folder_with_other_evidence_is_refused(sealed):
    with pytest.raises(UsageError, match="not an empty folder"):
        Evidence(sealed.location).claim()
    assert verify(sealed.location) == []


@pytest.mark.parametrize("sealed", ["folder"], indirect=True)
def test_verify_names_each_changed_missing_and_added_file(sealed, tmp_path):
    (tmp_path / "run/shot.png").write_bytes(b"other")
    (tmp_path / "run/events.jsonl").unlink()
    (tmp_path / "run/extra.txt").write_text("x")
    assert verify(sealed.location) == [
        "events.jsonl is missing.",
        "extra.txt is not in the manifest.",
        "shot.png has changed.",
    ]


@pytest.mark.parametrize("name", ["../../up.txt", "/etc/up", "..", "result.json", "shot.png"])
def test_a_name_from_the_app_neither_leaves_the_folder_nor_replaces_a_file(sealed, name):
    before = sealed.names()
    stored = sealed.attach(name, b"new")
    assert sorted([*before, stored]) == sealed.names()
    with pytest.raises(FileNotFoundError):
        sealed.read(f"../run/{stored}")
