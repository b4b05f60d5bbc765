"""Invoices through the queue into Tryton's GTK client, judged by Tryton's own database."""

import signal
import subprocess
import sys
from decimal import Decimal

import pytest

from support.desktop.erp import CAPABILITY, PROFILE, Erp, as_posted, shipped_invoices
from support.desktop.form import WORKER
from support.waiting import eventually

pytestmark = [pytest.mark.debian, pytest.mark.timeout(3600)]

PATIENCE_S = 900
INVOICES = shipped_invoices()


@pytest.fixture
def submit(fleet):
    fleet.client.publish(PROFILE)
    fleet.client.publish(CAPABILITY)
    return lambda invoice: fleet.client.submit("post-supplier-invoice", invoice)


def total_of(invoice):
    return sum(Decimal(line["quantity"]) * Decimal(line["unit_price"]) for line in invoice["lines"])


def succeeds(run, invoice):
    result = run.wait(PATIENCE_S)
    assert (result.status, result.written) == ("success", "all"), result.error
    assert Decimal(result.outputs["total"]) == total_of(invoice)
    return result


def test_invoices_wait_for_the_worker_and_one_killed_after_post_is_not_posted_twice(fleet, submit):
    first, second = INVOICES[1], INVOICES[2]
    fleet.configure(lease_s=10)
    with Erp() as erp:
        # Only the beginning of a party's name, which Tryton itself would complete.
        unknown = submit({**first, "supplier": "Acme"})
        (queue,) = [q for q in fleet.client.broker.fleet.queues() if q.name == "replay.desktop"]
        assert (unknown.result().status, queue.depth, queue.slots) == ("queued", 1, 0)
        fleet.start_keeper()
        worker = fleet.start_worker(1, erp.env, program=WORKER)
        result = unknown.wait(PATIENCE_S)
        assert (result.status, result.outcome) == ("business_outcome", "unknown_supplier")
        assert succeeds(submit(first), first).outputs["number"] == "1"

        run = submit(second)
        # Tryton saves, and then posts. The worker is dead before either is answered.
        eventually(lambda: len(erp.stored()) == 2, "the click on Post", PATIENCE_S)
        worker.send_signal(signal.SIGKILL)
        worker.wait()
        fleet.start_worker(1, erp.env, program=WORKER)
        result = succeeds(run, second)
        findings = [e.detail["finding"] for e in run.events() if e.kind == "reconciled"]
        assert (result.attempts > 1, findings[-1], result.outputs["number"]) == (True, "done", "2")
        assert erp.stored() == [as_posted(first), as_posted(second)]


@pytest.mark.parametrize(
    ("size", "accessible"),
    [
        ((1920, 1080), False),
        pytest.param((1512, 982), False, marks=pytest.mark.long),
        pytest.param((1920, 1080), True, marks=pytest.mark.long),
    ],
)
def test_the_same_capability_passes_on_other_screens(fleet, submit, size, accessible, long_form):
    invoice = INVOICES[0]
    fleet.configure(lease_s=60)
    with Erp(size, accessible=accessible) as erp:
        fleet.start_worker(1, erp.env, program=WORKER)
        run = submit(invoice)
        succeeds(run, invoice)
        assert erp.stored() == [as_posted(invoice)]
        ways = {event.detail.get("found_by") for event in run.events()} - {None}
        assert ways == {"accessibility" if accessible else "ocr", "crop"}
        if long_form:
            assert submit(invoice).wait(PATIENCE_S).outcome == "already_exists"
            unknown = submit({**invoice, "supplier": "Acme"})
            assert unknown.wait(PATIENCE_S).outcome == "unknown_supplier"
            assert erp.stored() == [as_posted(invoice)]


@pytest.mark.long
def test_twenty_different_invoices_match_in_every_field(fleet, submit):
    fleet.configure(lease_s=60)
    with Erp() as erp:
        fleet.start_keeper()
        fleet.start_worker(1, erp.env, program=WORKER)
        for run, invoice in [(submit(invoice), invoice) for invoice in INVOICES]:
            assert succeeds(run, invoice).attempts == 1
        assert len(INVOICES) == 20
        assert erp.stored() == [*map(as_posted, INVOICES)]


@pytest.mark.long
def test_the_demo_pushes_an_invoice_from_the_billing_page_into_tryton(tmp_path):
    demo = [sys.executable, "-P", "-m", "deskhand.examples.billing.demo"]
    done = subprocess.run(demo, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "'reference': 'Réf 100'" in done.stdout
