"""Redis as others set it up: with ACL users, another database, and commands that are disabled."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand import Client, Settings, UsageError
from deskhand.broker.address import redis_address
from deskhand.broker.celery_app import make_app
from deskhand.broker.checkup import check_redis, require_channels
from deskhand.broker.errors import WaitTimeout
from support.rig import Rig

ADVISED = "~* &* +@all -@dangerous +info"


@pytest.fixture
def as_user(fleet):
    def rig(rights):
        fleet.server.redis.execute_command("ACL", "SETUSER", "app", "on", ">pw", *rights.split())
        fleet.configure(redis_url=f"redis://app:pw@127.0.0.1:{fleet.server.port}/0")
        return Rig(fleet)

    yield rig
    fleet.server.redis.acl_deluser("app")


def test_a_user_with_no_channels_leaves_no_script_half_done(as_user):
    rig = as_user("~* +@all")
    run = rig.submit()
    with pytest.raises(WaitTimeout):
        run.wait(0.3)
    assert rig.worker().work() == ["1"]
    assert run.wait(5).status == "success"
    with pytest.raises(UsageError, match="ACL SETUSER app allchannels"):
        require_channels(rig.broker.store)


def test_a_user_without_info_or_config_can_work_and_is_told_what_to_check(as_user):
    rig = as_user("~* &* +@all -@dangerous")
    rig.batch(2000)
    checkup = check_redis(rig.broker.store)
    assert checkup.problems == []
    assert "appendonly yes, appendfsync always, maxmemory-policy noeviction" in checkup.warnings[0]
    rig.fleet.start_keeper()


def test_without_config_what_info_shows_is_still_checked(as_user):
    rig = as_user(ADVISED)
    require_channels(rig.broker.store)
    assert check_redis(rig.broker.store).problems == []
    rig.redis.config_set("maxmemory-policy", "allkeys-lru")
    try:
        (problem,) = rig.broker.problems()
    finally:
        rig.redis.config_set("maxmemory-policy", "noeviction")
    assert "allkeys-lru" in problem


@pytest.mark.parametrize("rights", ["~* &* +@all -@scripting", "~other:* &* +@all"])
def test_a_missing_right_is_named_and_not_waited_for(as_user, rights):
    with pytest.raises(UsageError, match="these rights"):
        as_user(rights)


def test_celery_uses_the_database_that_the_query_names(fleet):
    fleet.configure(redis_url=f"redis://127.0.0.1:{fleet.server.port}?db=3")
    with make_app(fleet.settings) as celery:
        celery.send_task("deskhand.attempt", ["id"], queue="replay.browser")
    assert fleet.client.broker.store.redis.llen("replay.browser") == 1
    assert list(fleet.server.redis.info("keyspace")) == ["db3"]


def test_a_sentinel_url_is_read_whole():
    url = "rediss+sentinel://u:p%40ss@a,[::1]:7/main/2?sentinel_password=s&ssl_ca_certs=/ca"
    address = redis_address(Settings(redis_url=url))
    assert (address.hosts, address.primary_name) == ((("a", 26379), ("::1", 7)), "main")
    assert (address.db, address.username, address.password) == (2, "u", "p@ss")
    assert address.tls == {"ssl_cert_reqs": "required", "ssl_ca_certs": "/ca"}
    assert address.sentinel_options["password"] == "s"


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.sampled_from(["redis://", "redis+sentinel://", "unix://", "http://", ""]),
    st.text("ab01:,/?=&[]% ", max_size=15),
)
def test_any_url_is_read_or_refused_without_its_password(scheme, rest):
    try:
        with Client(Settings(redis_url=f"{scheme}:hunter2@{rest}", key="k" * 16)) as client:
            shown = str(client.broker.store.address)  # nothing connects
    except UsageError as error:
        shown = str(error)
    assert "hunter2" not in shown
