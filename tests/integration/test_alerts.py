"""Alerts, from a real Redis to a real SMTP server."""

import json
import time
from types import SimpleNamespace

import pytest

from deskhand.broker.accounts.webhooks import Webhooks
from deskhand.broker.broker import Broker
from deskhand.broker.errors import Unavailable
from deskhand.broker.views import BatchNotice
from deskhand.capabilities.errors import UsageError
from deskhand.capabilities.settings import Settings
from deskhand.console.webhooks import WebhookSender
from deskhand.jobs.fleet.alert_channels import channels
from deskhand.jobs.fleet.alerts import AlertWatcher
from support.apps.launcher import free_port
from support.mail import Mailbox
from support.waiting import eventually

AT_ONCE = {"alert_gather_s": 0, "alert_after_s": 0}


def watcher(rig, urls, **settings):
    rig.fleet.configure(alert_urls=urls, **AT_ONCE | settings)
    return AlertWatcher(rig.fleet.client.broker, channels(rig.fleet.settings))


def batch_notices(rig):
    return [each for each in rig.broker.notices.after("0") if isinstance(each, BatchNotice)]


def test_a_bad_night_is_one_message_with_no_input_or_output(rig, mailbox):
    rows = [{"number": f"SECRET-{n}"} for n in range(73)]
    batch, worker = rig.client.batch("pay", rows, key_column="number", name="SECRET"), rig.worker()
    worker.finish(worker.take(), outputs={"receipt": "SECRET"})
    worker.finish(doubted := worker.take(), "in_doubt")
    worker.work("failure")
    keepers = [watcher(rig, mailbox.url, console_url="https://desk.example") for _ in range(2)]
    for keeper in keepers * 3:
        keeper.round()
    ((subject, text),) = mailbox.messages
    assert subject == "Deskhand: needs a person, broken step (71 times), batch finished"
    assert f"is in doubt\n  https://desk.example/runs/{doubted.lease.run.id}" in text
    assert (
        f"pay: 71 failure, 1 in_doubt, 1 success\n  https://desk.example/batches/{batch.id}" in text
    )
    assert "SECRET" not in text


def test_more_of_the_same_waits_and_goes_with_news_of_another_kind(rig, mailbox):
    keeper, worker = watcher(rig, mailbox.url), rig.worker()
    for number in "123":
        rig.submit(number)
        worker.work("in_doubt")
        keeper.round()
    assert len(mailbox.messages) == 1
    rig.broker.notices.raise_alert("schedule", 'A file of "nightly" was refused')
    keeper.round()
    assert mailbox.messages[1][0] == "Deskhand: needs a person (2 times), schedule"


def test_nothing_is_sent_early_or_of_a_kind_that_is_not_wanted(rig, mailbox):
    rig.batch(1)
    keeper = watcher(rig, mailbox.url, alert_after_s=3600, alert_on="no_worker, needs_person")
    keeper.round()
    rig.worker().work()
    keeper.round()
    assert mailbox.messages == []


def test_an_app_that_stays_down_and_a_queue_with_no_worker_are_each_told_once(rig, mailbox):
    rig.submit()
    worker = rig.worker()
    worker.again(worker.take(), "app_unreachable")
    worker.post.sign_off()
    keeper = watcher(rig, mailbox.url, alert_every_s=0)
    for _ in range(3):
        keeper.round()
    ((_, text),) = mailbox.messages
    assert "books is still down: app_unreachable" in text
    assert "Runs wait in replay.browser" in text


def test_a_refused_message_is_sent_again_to_that_address_alone(rig, mailbox):
    with Mailbox() as other:
        other.refusing = True
        keeper = watcher(rig, f"{mailbox.url} {other.url}")
        rig.submit()
        keeper.round()
        other.refusing = False
        eventually(lambda: (time.sleep(0.2), keeper.round(), other.messages)[-1])
    assert other.messages == mailbox.messages
    assert len(mailbox.messages) == 1


def test_a_redis_that_stays_away_is_told_once(mailbox):
    url = f"redis://:hunter2@127.0.0.1:{free_port()}/0"
    settings = Settings(redis_url=url, key="k" * 16, alert_urls=mailbox.url, **AT_ONCE)
    keeper = AlertWatcher(Broker(settings), channels(settings))
    for _ in range(2):
        with pytest.raises(Unavailable):
            keeper.round()
    ((_, text),) = mailbox.messages
    assert "does not answer" in text
    assert "hunter2" not in text


def test_a_bad_address_is_refused_without_being_shown(caplog):
    with pytest.raises(UsageError, match="Address 1 in DESKHAND_ALERT_URLS") as refusal:
        channels(Settings(alert_urls="nothing://user:hunter2@127.0.0.1"))
    assert "hunter2" not in str(refusal.value) + caplog.text


def test_a_keeper_process_sends_alerts(rig, mailbox):
    rig.fleet.configure(alert_urls=mailbox.url, **AT_ONCE)
    rig.submit()
    rig.fleet.start_keeper()
    assert eventually(lambda: mailbox.messages)[0][0] == "Deskhand: no worker"


def test_a_batch_is_announced_once_even_if_a_row_runs_again(rig):
    batch, worker = rig.batch(2), rig.worker()
    worker.finish(doubted := worker.take(), "in_doubt")
    assert batch_notices(rig) == []
    worker.work()
    rig.client.run(doubted.lease.run.id).resolve(done=False)
    worker.work()
    (notice,) = batch_notices(rig)
    assert (notice.batch_id, notice.counts) == (batch.id, {"success": 1, "in_doubt": 1})


def test_a_batch_whose_rows_were_all_done_before_is_announced_at_once(rig):
    rig.batch(2, key_column="number")
    rig.worker().work()
    again = rig.batch(2, key_column="number")
    assert batch_notices(rig)[-1].batch_id == again.id


def test_only_a_webhook_that_names_it_hears_of_a_finished_batch(rig):
    hooks = Webhooks(rig.broker.store)
    hooks.add("http://127.0.0.1:1/batches", ["batch.finished"])
    hooks.add("http://127.0.0.1:1/runs")
    batch = rig.batch(3)
    rig.worker().work()
    backend = SimpleNamespace(broker=rig.broker, webhooks=hooks, settings=rig.fleet.settings)
    WebhookSender(backend)._queue_deliveries()
    urls = {hook.id: hook.url for hook in hooks.all()}
    due = [(urls[each.webhook], json.loads(each.body)) for each in hooks.take_due(10, 60)]
    ((url, body),) = [each for each in due if each[1]["type"] == "batch.finished"]
    assert (url, len(due)) == ("http://127.0.0.1:1/batches", 4)
    assert (body["data"]["batch_id"], body["data"]["counts"]) == (batch.id, {"success": 3})
