"""Who may start, and when: priorities, times, an app's limits and its breaker."""

from datetime import UTC, datetime, timedelta

import pytest

from deskhand import UsageError
from deskhand.broker.fleet.registry import quiet_spans
from deskhand.broker.runs.records import moment
from support.rig import LEASE_S, LOGIN, QUEUE, capability, pending, profile


def numbers(assignments):
    return [each.spec.inputs["number"] for each in assignments]


def app_status(rig):
    return next(each for each in rig.broker.fleet.apps() if each.app == "books")


def in_hours(hours):
    return datetime.now(UTC) + timedelta(hours=hours)


def test_a_high_run_overtakes_a_batch_of_10000_of_which_celery_holds_a_window(rig):
    worker = rig.worker(2)
    before = rig.redis.info("memory")["used_memory"]
    rig.batch(10_000, key_column="number")
    assert (rig.redis.info("memory")["used_memory"] - before) / 10_000 < 2000
    assert rig.redis.llen(QUEUE) == 2
    rig.submit("urgent", priority="high")
    assert numbers(worker.take() for _ in range(4)) == ["0", "1", "urgent", "2"]
    rig.redis.flushall()


def test_priority_comes_first_then_age_and_apps_take_turns(rig):
    rig.client.publish(profile(app="other"))
    rig.submit("low", priority="low")
    for number in ("a1", "a2", "a3"):
        rig.submit(number)
    for number in ("b1", "b2"):
        rig.submit(number, app="other")
    rig.submit("high", priority="high", app="other")
    assert rig.worker().work() == ["high", "a1", "b1", "a2", "b2", "a3", "low"]


def test_a_run_does_not_start_before_its_time_nor_after_its_deadline(rig):
    later = rig.submit("later", not_before=in_hours(2))
    overdue = rig.submit("overdue", deadline=in_hours(1))
    rig.skip(3601)
    worker = rig.worker()
    assert worker.work() == []
    assert (overdue.result().error.code, overdue.result().attempts) == ("deadline_passed", 0)
    rig.skip(3600)
    assert worker.work() == ["later"]
    assert later.result().status == "success"
    with pytest.raises(UsageError, match="nothing could start"):
        rig.submit(not_before=in_hours(2), deadline=in_hours(1))


def test_a_deadline_does_not_keep_a_write_from_being_looked_at(rig):
    worker = rig.worker()
    rig.submit(deadline=in_hours(1))
    assignment = worker.take()
    assignment.lease.save(pending(), intent=True)
    rig.skip(3601)
    rig.expire(assignment)
    assert worker.work() == ["1"]


def test_a_paused_app_starts_nothing_even_from_celery_and_delays_no_other(rig):
    rig.client.publish(profile(app="other"))
    worker = rig.worker()
    rig.batch(2)
    rig.broker.fleet.pause("books", "ann")
    rig.submit("elsewhere", app="other")
    assert worker.work() == ["elsewhere"]
    assert app_status(rig).paused
    rig.broker.fleet.resume("books", "ann")
    assert worker.work() == ["0", "1"]


def test_an_app_is_left_alone_in_its_quiet_hours(rig):
    def quiet(start, end):
        hours = {"from": f"{in_hours(start):%H:%M}", "to": f"{in_hours(end):%H:%M}"}
        rig.client.publish(profile(quiet_hours=hours))

    worker = rig.worker()
    quiet(-1, 1)
    rig.submit()
    rig.broker.registry.extend_quiet_hours()
    assert (worker.work(), app_status(rig).quiet) == ([], True)
    quiet(1, 2)
    assert worker.work() == ["1"]


def test_quiet_hours_follow_their_zone_over_midnight_and_a_change_of_clocks():
    hours = {"from": "22:00", "to": "06:00", "days": "sat", "timezone": "Europe/Paris"}
    spans = quiet_spans(profile(quiet_hours=hours).quiet_hours, datetime(2026, 3, 22, tzinfo=UTC))
    assert [tuple(f"{moment(ms):%d %H:%M}" for ms in span) for span in spans[:2]] == [
        ("21 21:00", "22 05:00"),
        ("28 21:00", "29 04:00"),
    ]


def test_the_rate_holds_across_workers_and_saves_nothing_up(rig):
    rig.client.publish(profile(rate_per_minute=0.1))
    workers = [rig.worker(4), rig.worker(4)]
    rig.batch(5)
    for skipped, started in ((0, 1), (300, 0), (300, 1), (6000, 1)):
        rig.skip(skipped)
        assert sum(len(worker.work()) for worker in workers) == started


def test_max_sessions_holds_across_workers_and_each_session_has_a_seat_of_its_own(rig):
    rig.client.publish(profile(max_sessions=2))
    rig.client.publish(profile(app="other"))
    first, second = rig.worker(4), rig.worker(4)
    rig.batch(10)
    one, two = first.take(), second.take()
    assert {one.lease.run.session_slot, two.lease.run.session_slot} == {0, 1}
    rig.submit("elsewhere", app="other")
    assert first.work() + second.work() == ["elsewhere"]


def test_a_run_is_sent_to_the_idle_session_that_holds_the_seat(rig):
    rig.client.publish(profile(max_sessions=1))
    warm, cold = rig.worker(), rig.worker()
    rig.batch(2)
    warm.finish(warm.take(), keep_session=True)
    assert cold.take() is None
    assert warm.take().lease.run.routed == warm.post.id


def test_an_idle_session_on_a_busy_worker_makes_way_and_counts_until_it_is_closed(rig):
    rig.client.publish(profile(max_sessions=1))
    rig.client.publish(profile(app="other"))
    busy, free = rig.worker(), rig.worker()
    rig.submit()
    busy.finish(busy.take(), keep_session=True)
    rig.submit("long", app="other")
    busy.take()
    rig.submit("waiting")
    assert busy.beat().closing == (("books", 0),)
    assert busy.post.retire_session_slot("books", 0) == "retired"
    assert free.take() is None
    busy.post.free_session_slot("books", 0)
    assert free.work() == ["waiting"]


def test_a_dead_workers_idle_seat_is_given_to_another(rig):
    rig.client.publish(profile(max_sessions=1))
    dead, heir = rig.worker(), rig.worker()
    rig.batch(2)
    dead.finish(dead.take(), keep_session=True)
    dead.die()
    rig.skip(LEASE_S)
    assert heir.work() == ["1"]
    assert not dead.beat().known
    assert dead.post.retire_session_slot("books", 0) == "gone"


def test_a_limit_that_is_published_later_counts_the_runs_under_way(rig):
    worker = rig.worker(3)
    rig.batch(5)
    first, second = worker.take(), worker.take()
    rig.client.publish(profile(max_sessions=1))
    worker.finish(first)
    assert worker.take() is None
    worker.finish(second)
    assert len(worker.take_all()) == 1


def test_a_draining_worker_hands_back_what_it_is_sent(rig):
    leaving, staying = rig.worker(), rig.worker()
    run = rig.submit()
    run_id = leaving.fetch()
    leaving.slots = 0
    leaving.beat()
    assert leaving.post.take(run_id) is None
    assert staying.work() == ["1"]
    assert run.result().attempts == 1


@pytest.fixture
def serial(rig):
    rig.client.publish(capability(version=2, serialize_by="vendor"))
    rig.client.publish(profile(settle_s=1000))
    vendors = {"a1": "Acme", "a2": "ACME ", "a3": "Acme", "b1": "Bolt"}
    return {number: rig.submit(number, vendor=vendor) for number, vendor in vendors.items()}


def test_runs_that_share_a_value_go_one_by_one_and_hold_up_no_other(rig, serial):
    worker = rig.worker(4)
    taken = worker.take_all()
    assert numbers(taken) == ["a1", "b1"]
    worker.finish(taken[0])
    serial["a2"].cancel()
    assert numbers(worker.take_all()) == ["a3"]


@pytest.mark.parametrize(("reconcilable", "next_up"), [(True, ["a1"]), (False, [])])
def test_a_shared_value_stays_held_while_a_write_is_unsettled(rig, serial, reconcilable, next_up):
    worker = rig.worker(4)
    first, _ = worker.take_all()
    first.lease.save(pending(reconcilable=reconcilable), intent=True)
    rig.expire(first)
    assert numbers(worker.take_all()) == next_up
    rig.skip(1000)
    assert numbers(worker.take_all()) == ([] if reconcilable else ["a2"])


def test_an_outage_is_probed_by_one_run_at_a_time_and_costs_the_batch_nothing(rig):
    rig.client.publish(profile(max_attempts=2))
    worker, batch = rig.worker(4), rig.batch(4)
    for assignment in worker.take_all():
        worker.again(assignment, "app_unreachable")
    assert app_status(rig).breaker == "app_unreachable"
    for _ in range(20):
        rig.skip(32)
        (probe,) = worker.take_all()
        worker.again(probe, "app_unreachable")
    assert worker.take() is None
    rig.skip(32)
    (probe,) = worker.take_all()
    probe.lease.past_login = True
    probe.lease.flush()
    assert len(worker.work()) == 3
    worker.finish(probe)
    assert (batch.status().counts, app_status(rig).breaker) == ({"success": 4}, None)


def test_a_lone_run_on_an_app_that_stays_down_fails_at_its_cap(rig):
    worker, run = rig.worker(), rig.submit()
    while assignment := worker.take():
        worker.again(assignment, "app_unreachable")
        rig.skip(60)
    assert (run.result().error.code, run.result().attempts) == ("app_unreachable", 5)


def test_a_wrong_password_is_tried_by_one_slot_after_ever_longer_pauses(rig):
    rig.client.publish(profile(login=LOGIN))
    workers = [rig.worker(4), rig.worker(4)]
    rig.batch(8)
    for pause in (10, 30, 90, 270):
        (probe,) = workers[0].take_all() + workers[1].take_all()
        before = moment(probe.now_ms() - 1000)
        workers[0].again(probe, "login_failed")
        assert app_status(rig).retry_at >= before + timedelta(seconds=pause)
        rig.skip(pause)
    workers[0].finish(workers[0].take())
    assert len(workers[0].take_all()) > 1


def test_resuming_an_app_closes_its_breaker(rig):
    worker = rig.worker()
    rig.batch(2)
    worker.again(worker.take(), "login_failed")
    rig.broker.fleet.resume("books")
    assert "1" in worker.work()


def test_steps_before_a_login_do_not_close_a_breaker_that_a_login_opened(rig):
    worker = rig.worker(2)
    rig.batch(3)
    worker.again(worker.take(), "login_failed")
    rig.skip(30)
    (probe,) = worker.take_all()
    probe.lease.past_login = True
    probe.lease.flush()
    assert app_status(rig).breaker == "login_failed"
    probe.lease.met_login = True
    probe.lease.flush()
    assert app_status(rig).breaker is None
