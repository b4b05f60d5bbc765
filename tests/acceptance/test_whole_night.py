"""A night with nobody there, set up as docs/operations.md tells."""

import csv

from deskhand.broker.fleet.schedules import Schedules
from deskhand.capabilities.model.capability import Capability
from deskhand.capabilities.model.profile import AppProfile
from support.command import deskhand
from support.site import Site
from support.waiting import eventually

DUE = {
    "north": [
        ("Acme Freight", "N-1", "Pallets", 2, "12.50"),
        ("Acme Freight", "N-1", "Fuel", 1, "3.10"),
        ("Acme Freight", "N-2", "Crates", 5, "7.00"),
    ],
    "south": [
        ("Northwind Paper", "S-1", "Paper", 40, "4.15"),
        ("Acme Freight", "S-2", "Straps", 3, "1.25"),
    ],
}
COLUMNS = ("vendor", "ref", "description", "qty", "price")
RULES = [
    {
        "id": "new-vendor",
        "when": {"commit": True, "input": {"vendor": {"equals": "Northwind Paper"}}},
        "effect": "require_approval",
    },
    {"id": "writes", "when": {"commit": True}, "effect": "allow"},
    {"id": "rest", "effect": "allow"},
]
LIST_DUE = {
    "schema_version": 1,
    "id": "list-due",
    "app": "portal",
    "entry": "/due?depot={depot}",
    "inputs": {"depot": {}},
    "outputs": {"due": {"type": "list", "fields": {name: {} for name in COLUMNS}}},
    "steps": [{"id": "due", "action": "read", "target": {"css": "table"}, "output": "due"}],
    "success": {"text": "Due today"},
}


def due_page(request):
    head = "".join(f"<th>{name}</th>" for name in COLUMNS)
    rows = ("".join(f"<td>{cell}</td>" for cell in row) for row in DUE[request.form["depot"]])
    return f"<h1>Due today</h1><table><tr>{head}<tr>{'<tr>'.join(rows)}</table>"


def test_a_night_with_a_failover_ends_with_exact_records_and_one_alert(
    sentinel_fleet, ledger, mailbox, tmp_path, monkeypatch
):
    fleet, drop = sentinel_fleet, tmp_path / "drop"
    drop.mkdir()
    fleet.configure(lease_s=8, alert_urls=mailbox.url, alert_gather_s=0, alert_on="needs_person")
    for name, value in fleet.env.items():
        monkeypatch.setenv(name, value)
    with Site() as portal:
        portal.pages["/due"] = due_page
        worker = fleet.start_worker(2, wait=False)
        for published in (
            Capability.model_validate(LIST_DUE),
            AppProfile(schema_version=1, app="portal", base_url=portal.url, max_attempts=20),
            ledger.profile(settle_s=1, max_attempts=20, policy={"rules": RULES}),
            ledger.capability("post-invoice"),
        ):
            fleet.client.publish(published)
        added = deskhand(
            *("schedule", "add", "night", "post-invoice", "--folder", drop, "--settle", 1),
            *("--from", "list-due", "--map", "ref=number", "--set", "date=2026-03-04"),
            *("--group-by", "vendor", "--group-by", "number"),
        )
        assert added.code == 0, added.err
        fleet.start_keeper()
        fleet.start_keeper()
        fleet.await_worker(worker)

        ledger.hold_replies(times=1)
        (drop / "depots.csv").write_text("depot\nnorth\nsouth\n")
        ledger.wait_for_post()
    fleet.server.kill_primary()
    ledger.release()

    def firings():
        (schedule,) = Schedules(fleet.client.broker.store).all()
        return schedule.state.started + schedule.state.ended

    batch = fleet.client.get_batch(eventually(lambda: firings()[0].batch, "the second batch"))
    by_morning = {"success": 3, "waiting_approval": 1}
    eventually(lambda: batch.status().counts == by_morning, "all but one row")
    eventually(lambda: mailbox.messages, "the alert")
    assert ledger.counts() == {"N-1": 1, "N-2": 1, "S-2": 1}

    (waiting,) = (row for row in batch.rows() if row.approval)
    approvals = fleet.client.broker.approvals
    approvals.decide(waiting.run_id, True, waiting.approval.digest, "approver", ["admin"])
    eventually(lambda: firings()[0].state == "finished", "the file to be put aside")

    entered = [
        (invoice["vendor"], invoice["number"], line["description"], line["qty"], line["price"])
        for invoice in ledger.invoices()
        for line in invoice["lines"]
    ]
    assert sorted(entered) == sorted(DUE["north"] + DUE["south"])
    assert {invoice["date"] for invoice in ledger.invoices()} == {"2026-03-04"}
    assert len(ledger.posts()) == 4
    (results,) = drop.glob("done/*/depots.results.csv")
    assert [row["status"] for row in csv.DictReader(results.read_text().splitlines())] == [
        "success"
    ] * 5
    ((subject, text),) = mailbox.messages
    assert "post-invoice" in text
    assert "Northwind" not in subject + text
    assert len(firings()) == 1
