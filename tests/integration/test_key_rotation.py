"""Changing DESKHAND_KEY under stored data."""

import json

import pytest

from deskhand import UsageError, WrongKey
from deskhand.broker.accounts.users import Users
from deskhand.broker.cipher import Cipher
from support.apps.ledger import Ledger
from support.command import deskhand
from support.release import KEY, RELEASED, restore
from support.rig import Rig
from support.up import Up

SECOND, THIRD = "the second key of this fleet", "the third key of this fleet"


def rotate(fleet, key):
    assert fleet.client.broker.store.rotate_key(key)
    fleet.configure(key=key)


def test_what_the_first_release_stored_works_after_two_rotations(fleet):
    sample = json.loads((RELEASED / "0.1.0" / "redis.json").read_text())
    restore(fleet.server.redis, sample["keys"])
    fleet.configure(key=KEY)
    rows = list(fleet.client.get_batch(sample["batch"]).rows())
    rotate(fleet, SECOND)
    between = fleet.client.submit("post-invoice", Ledger.inputs("B-1"), key="B-1")
    rotate(fleet, THIRD)
    client = fleet.client
    assert list(client.get_batch(sample["batch"]).rows()) == rows
    assert client.submit("post-invoice", Ledger.inputs("A-1"), key="A-1").id == rows[0].run_id
    assert client.submit("post-invoice", Ledger.inputs("B-1"), key="B-1").id == between.id
    assert client.run(sample["queued"]).info().inputs["number"] == "A-4"
    assert not client.publish(RELEASED / "0.1.0" / "capability.yaml").changed
    users = Users(client.broker.store)
    assert users.with_hash(users.hash_of(sample["token"])).name == "clerk"


def test_the_old_key_is_refused_and_opens_only_what_was_stored_before(rig):
    old_key, before = rig.fleet.settings.key.get_secret_value(), rig.submit("1")
    rotate(rig.fleet, SECOND)
    with pytest.raises(WrongKey):
        rig.submit("2")
    now = Rig(rig.fleet)
    after = now.submit("2")
    old = Cipher(old_key, lambda: (None, None))
    assert old.open(rig.redis.hget(f"dh1:body:{before.id}", "order"), before.id)
    for key, field, context in (
        (f"body:{after.id}", "order", after.id),
        ("fleet", "keyring", "keyring"),
    ):
        with pytest.raises(WrongKey):
            old.open(rig.redis.hget(f"dh1:{key}", field), context)
    assert now.worker().work() == ["1", "2"]
    with pytest.raises(UsageError, match="used the new key before"):
        now.broker.store.rotate_key(old_key)


def test_the_command_can_be_run_again_and_refuses_a_wrong_or_short_key(rig, monkeypatch):
    def run(**given):
        for name, value in (rig.fleet.env | given).items():
            monkeypatch.setenv(name, value)
        return deskhand("key", "rotate")

    assert "DESKHAND_NEW_KEY is not set" in run().err
    assert "DESKHAND_NEW_KEY needs at least" in run(DESKHAND_NEW_KEY="short").err
    assert "is not the key" in run(DESKHAND_KEY=THIRD, DESKHAND_NEW_KEY=SECOND).err
    assert "The key is changed" in run(DESKHAND_NEW_KEY=SECOND).out
    assert "already the key" in run(DESKHAND_NEW_KEY=SECOND).out


@pytest.mark.long
def test_up_rotates_its_folders_key(tmp_path):
    with Up(tmp_path, "--workers=0") as up:
        up.client.publish(RELEASED / "0.1.0" / "capability.yaml")
    (tmp_path / ".env").write_text(f"DESKHAND_NEW_KEY='{SECOND}'\n")
    with Up(tmp_path, "--workers=0") as up:
        assert up.env["DESKHAND_KEY"] == SECOND
        assert up.client.broker.registry.capability("post-invoice")
    assert json.loads((up.home / "state.json").read_text())["key"] == SECOND
