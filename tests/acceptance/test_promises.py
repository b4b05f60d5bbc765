"""What a release exported keeps working, and what it stored keeps opening."""

import csv
import json

import pytest

from deskhand.broker.accounts.users import Users
from deskhand.broker.fleet.schedules import Schedules
from deskhand.capabilities.loading.load import load_capability, load_profile
from deskhand.capabilities.runs.result import Event, Result
from deskhand.jobs.evidence import verify
from support.interface import interface
from support.release import HERE, KEY, RELEASED, SCHEDULE, restore

each_release = pytest.mark.parametrize(
    "release", sorted(RELEASED.iterdir()), ids=lambda folder: folder.name
)


@each_release
@pytest.mark.quick
def test_no_name_flag_route_or_key_is_gone(release):
    promised = set((release / "interface.txt").read_text().splitlines())
    assert "deskhand run --json" in promised
    assert promised - interface() == set()


@each_release
@pytest.mark.quick
def test_stored_files_and_evidence_open_whole(release):
    capability, evidence = load_capability(release / "capability.yaml"), release / "evidence"
    assert load_profile(release / "profile.yaml").app == capability.app
    assert load_capability(evidence / "capability.yaml") == capability
    assert verify(str(evidence)) == []
    assert Result.model_validate_json((evidence / "result.json").read_text()).written == "all"
    events = map(Event.model_validate_json, (evidence / "events.jsonl").read_text().splitlines())
    assert "intent" in {event.kind for event in events}


@each_release
def test_stored_redis_data_opens_and_its_runs_go_on(release, fleet, ledger, tmp_path):
    sample = json.loads((release / "redis.json").read_text().replace(HERE, str(tmp_path)))
    restore(fleet.server.redis, sample["keys"])
    fleet.configure(key=KEY)
    client = fleet.client
    client.publish(ledger.profile())

    batch = client.get_batch(sample["batch"])
    batch.write(tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["number"], row["status"]) for row in csv.DictReader(file)]
    assert rows == [("A-1", "success"), ("A-2", "business_outcome")]
    assert not client.submit("post-invoice", ledger.inputs("A-1"), key="A-1").created
    users = Users(client.broker.store)
    assert users.with_hash(users.hash_of(sample["token"])).name == "clerk"
    assert "intent" in {event.kind for event in client.run(next(batch.rows()).run_id).events()}
    if release.name != "0.1.0":
        old = client.submit("post-invoice", ledger.inputs("A-0"), key="A-0").result()
        assert (old.run_id, old.written, old.expired) == (sample["expired"], "all", True)
        assert users.with_hash(users.hash_of(sample["limited_token"])).capabilities == ("post-*",)
        schedules = Schedules(client.broker.store)
        assert [each.spec for each in schedules.all()] == [SCHEDULE]
        schedules.remove(SCHEDULE.name)

    assert client.run(sample["in_doubt"]).result().status == "in_doubt"
    client.run(sample["in_doubt"]).resolve(False)
    fleet.start_worker()
    for run in (sample["in_doubt"], sample["queued"]):
        assert client.run(run).wait(200).status == "success"
    assert ledger.counts() == {"A-3": 1, "A-4": 1}
