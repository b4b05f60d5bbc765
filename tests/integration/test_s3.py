"""Evidence through the real S3 client, on moto's server on loopback, with made-up credentials."""

import os
import subprocess
import sys
from contextlib import suppress

import httpx
import pytest
import s3fs

from deskhand import UsageError
from deskhand.cli.commands import doctor
from deskhand.jobs.evidence import Evidence, verify
from support.apps.launcher import free_port
from support.command import deskhand
from support.waiting import eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its URL, and its log of requests."""
    port, log = free_port(), tmp_path_factory.mktemp("s3") / "requests.log"
    url = f"http://127.0.0.1:{port}"

    def made_bucket():
        assert moto.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return httpx.put(
                f"{url}/records", headers=signed, timeout=60, trust_env=False
            ).is_success

    signed = {
        "authorization": "AWS4-HMAC-SHA256 Credential=made-up/20260101/us-east-1/s3/aws4_request"
    }
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as moto:
        try:
            eventually(made_bucket, "the S3 server")
            yield url, log
        finally:
            moto.kill()


@pytest.fixture
def point_at(monkeypatch):
    def point(url):
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        for name, value in {
            "ENDPOINT_URL": url, "ACCESS_KEY_ID": "made-up", "SECRET_ACCESS_KEY": "made-up",
            "DEFAULT_REGION": "us-east-1", "EC2_METADATA_DISABLED": "true",
            "CONFIG_FILE": os.devnull, "SHARED_CREDENTIALS_FILE": os.devnull,
        }.items():  # fmt: skip
            monkeypatch.setenv(f"AWS_{name}", value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        s3fs.S3FileSystem.clear_instance_cache()

    yield point
    s3fs.S3FileSystem.clear_instance_cache()


def test_evidence_is_kept_and_removed_with_no_request_outside_its_prefix(rig, server, point_at):
    url, log = server
    point_at(url)
    before = len(log.read_text())
    Evidence("s3://records/deskhand").require_writable()
    run = rig.submit()
    evidence = Evidence(f"s3://records/deskhand/{run.id}")
    evidence.claim()
    assert [evidence.attach("a.png", b"x") for _ in "12"] == ["a.png", "2-a.png"]
    evidence.seal(rig.broker.registry.capability("pay"), run.result(), [], {}, "en_US")
    assert verify(evidence.location) == []
    evidence.remove()
    assert Evidence("s3://records/deskhand").names() == []
    requests = [line for line in log.read_text()[before:].splitlines() if " /records" in line]
    assert requests
    assert [
        r for r in requests if "/records/deskhand/" not in r and "prefix=deskhand/" not in r
    ] == []


def test_a_misspelt_bucket_is_refused_and_not_made(server, point_at):
    point_at(server[0])
    with pytest.raises(UsageError, match="bucket does not exist"):
        Evidence("s3://recrods/deskhand").require_writable()
    with pytest.raises(UsageError, match="bucket does not exist"):
        Evidence("s3://recrods/deskhand/run").claim()
    assert s3fs.S3FileSystem().ls("") == ["records"]


def test_a_store_that_is_down_is_a_plain_fault(point_at, monkeypatch):
    point_at(f"http://127.0.0.1:{free_port()}")
    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    # The engine lets an OSError cost a run its screenshot, and nothing more.
    with pytest.raises(OSError, match="Could not connect"):
        Evidence("s3://records/deskhand/run").attach("a.png", b"x")
    monkeypatch.setenv("DESKHAND_EVIDENCE", "s3://records/deskhand")
    monkeypatch.setattr(doctor, "_browser", lambda _: iter(()))
    reply = deskhand("doctor")
    assert reply.code == 1
    assert "Evidence can't be written to s3://records/deskhand" in reply.out
