"""The fleet's memory of its reconciles. Each journal has a broker of its own, as a worker has."""

import asyncio
import os
import random
from unittest.mock import patch

import pytest

from deskhand.broker.broker import Broker
from deskhand.broker.fleet import reconciles
from deskhand.capabilities.runs.progress import Ending
from deskhand.jobs.fleet.journal import RedisJournal
from support.command import deskhand
from support.rig import capability

pytestmark = pytest.mark.slow


@pytest.fixture
def journal(rig, monkeypatch):
    monkeypatch.setattr(reconciles, "SAMPLE_RATE", 0)
    worker, brokers = rig.worker(50), []

    def take(number="a", *, broker=None, **options):
        if broker is None:
            brokers.append(broker := Broker(rig.broker.store.settings))
        rig.submit(number, **options)
        return RedisJournal(broker, worker.take(), slot=None)

    yield take
    for broker in brokers:
        broker.close()


async def audit(journal, *, found=True):
    wanted = await journal.wants_audit("post")
    if wanted:
        await journal.record_audit("post", found=found)
    return wanted


async def test_the_first_commit_and_each_new_kind_of_character_are_audited_once(journal):
    numbers = ["ab", "cd", "o'neil", "d'arcy", "Ab", "a b", "zoë", "O'Neil Zoë"]
    audited = [number for number in numbers if await audit(journal(number))]
    assert audited == ["ab", "o'neil", "Ab", "a b", "zoë"]
    assert await audit(journal("ab", vendor="o'neil"))
    assert await journal().wants_audit("another step")


async def test_of_workers_that_start_together_one_audits(journal):
    journals = [journal() for _ in range(8)]
    assert sum(await asyncio.gather(*(each.wants_audit("post") for each in journals))) == 1


async def test_an_audit_that_gave_no_answer_is_left_to_a_later_run(journal, monkeypatch):
    monkeypatch.setattr(reconciles, "CLAIM_S", 0)
    assert await journal().wants_audit("post")
    assert [await audit(journal()), await audit(journal())] == [True, False]


async def test_later_commits_are_sampled_and_the_others_ask_redis_nothing(
    rig, journal, monkeypatch
):
    await audit(journal(broker=rig.broker))
    later = journal(broker=rig.broker)
    monkeypatch.undo()
    random.seed(1)
    before = rig.redis.info("commandstats")["cmdstat_evalsha"]["calls"]
    sampled = sum([await later.wants_audit("post") for _ in range(3000)])
    assert 15 <= sampled <= 45
    assert rig.redis.info("commandstats")["cmdstat_evalsha"]["calls"] - before == sampled


async def test_one_miss_distrusts_that_version_everywhere_and_for_good(rig, journal, caplog):
    other = journal()
    assert not await other.distrusts("post")
    await audit(missed := journal(), found=False)
    await journal().record_audit("post", found=True)
    assert await other.distrusts("post")
    assert not await other.distrusts("another step")
    assert not await journal("Something new!").wants_audit("post")
    run_id = missed.lease_guard.lease.run.id
    assert f"did not find the record that run {run_id}" in caplog.text
    with patch.dict(os.environ, rig.fleet.env):
        assert run_id in deskhand("fleet").out

    rig.client.publish(capability(version=2))
    assert not await journal().distrusts("post")
    assert await journal().wants_audit("post")
    assert await journal(version=1).distrusts("post")


async def test_no_value_and_nothing_of_a_sensitive_input_is_kept(rig, journal):
    inputs = {"number": {}, "vendor": {"sensitive": True}}
    rig.client.publish(capability(version=2, inputs=inputs))
    await audit(journal("canary", vendor="O'Neil"))
    assert set(rig.redis.hkeys("dh1:audited")) == {"pay|2|post|any", "pay|2|post|number:lower"}


def test_an_endings_message_reaches_the_result_and_is_encrypted(rig):
    run, assignment = rig.submit(), rig.worker().take()
    ending = Ending(status="business_outcome", outcome="refused", message="No such canary.")
    lease = assignment.lease
    result = lease.run.result_of(ending, assignment.now_ms())
    lease.finish(result, keep_session=False)
    assert run.result().message == "No such canary."
    assert "canary" not in repr(rig.dump())
