"""What only a fleet gets wrong about a commit: idle sessions, warm caches, misplaced trust."""

import csv
import json
import secrets
import threading

import pytest

from deskhand.capabilities.model.capability import Capability
from deskhand.capabilities.model.profile import AppProfile
from support.command import deskhand
from support.fleet import Fleet
from support.shop import BAD_GATEWAY, NUMBER, POST, Shop, add_order, save, stays
from support.site import Reply, Site
from support.steps import click, form
from support.waiting import PATIENCE_S

RULES = [{"id": "w", "when": {"commit": True}, "effect": "allow"}, {"id": "r", "effect": "allow"}]


@pytest.fixture(scope="module")
def crew(redis_server, tmp_path_factory):
    """One worker and a keeper for all these tests, each of which has an app of its own."""
    redis_server.redis.flushall()
    fleet = Fleet(redis_server, tmp_path_factory.mktemp("fleet"))
    try:
        worker = fleet.start_worker(2, wait=False)
        fleet.start_keeper()
        fleet.await_worker(worker)
        yield fleet
    finally:
        fleet.close()
        print(fleet.logs())


@pytest.fixture
def command(crew, monkeypatch):
    for name, value in crew.env.items():
        monkeypatch.setenv(name, value)
    return deskhand


def capability(name, *steps, **more):
    return {"schema_version": 1, "id": name, "app": name, "entry": "/", **add_order(*steps, **more)}


class Published:
    def __init__(self, crew, shop, *steps, **profile):
        self.client, self.id = crew.client, f"shop-{secrets.token_hex(3)}"
        basics = {"schema_version": 1, "app": self.id, "base_url": shop.site.url, "settle_s": 0.2}
        self.client.publish(
            AppProfile.model_validate(basics | {"policy": {"rules": RULES}} | profile)
        )
        self.publish(*steps)

    def publish(self, *steps, version=1):
        self.client.publish(Capability.model_validate(capability(self.id, *steps, version=version)))

    def submit(self, number):
        return self.client.submit(self.id, {"number": number}, key=number)

    def run(self, number):
        return self.submit(number).wait(PATIENCE_S)


def test_an_idle_session_sends_nothing(crew):
    timer_s = 6
    with Site() as one, Site() as another:
        shops, runs = [Shop(one), Shop(another)], []
        for shop, again in zip(shops, ["location.reload()", POST], strict=True):
            script = f"const number = {{value: 'A-1'}}; setTimeout(() => {again}, {timer_s}000)"
            shop.replies = [(True, f"Order saved <script>{script}</script>")]
            runs.append(Published(crew, shop, save(reconcile=False)).submit("A-1"))
        assert [run.wait(PATIENCE_S).status for run in runs] == ["success", "success"]
        stays(lambda: [shop.posts for shop in shops], timer_s + 1)
        assert [shop.orders for shop in shops] == [["A-1"], ["A-1"]]


def test_a_reconcile_on_a_worker_reads_no_cache(crew, shop, site):
    def listed(_):
        return Reply(f"Listed: {' '.join(shop.orders)}", headers={"Cache-Control": "max-age=300"})

    def once_both_sessions_are_warm(_):
        both.wait(PATIENCE_S)
        return "Order saved"

    both, frame = threading.Barrier(2), "<iframe src=/list></iframe>"
    site.pages |= {"/": form("/orders", "Save", NUMBER) + frame, "/find": frame, "/list": listed}
    shop.replies = [(True, once_both_sessions_are_warm)] * 2 + [(True, BAD_GATEWAY)]
    found = {"text": "{number}"}
    look = {"entry": "/find", "done": found, "not_done": [{"text": "Listed"}, {"not": found}]}
    app = Published(crew, shop, save(look), max_sessions=2)
    results = [run.wait(PATIENCE_S) for run in [app.submit("A-1"), app.submit("A-2")]]
    results.append(app.run("A-3"))
    assert [result.status for result in results] == ["success"] * 3
    assert sorted(shop.orders) == ["A-1", "A-2", "A-3"]


def test_a_reconcile_that_found_the_first_record_may_allow_a_second_send(crew, shop, site):
    app = Published(crew, shop)
    assert app.run("A-1").status == "success"
    assert [look.form["number"] for look in site.received("/find")] == ["A-1"]
    shop.replies = [(False, BAD_GATEWAY)]
    assert (app.run("A-2").status, shop.orders) == ("success", ["A-1", "A-2"])


def test_a_reconcile_that_missed_a_record_allows_no_second_send_until_it_is_mended(
    crew, shop, site
):
    site.pages["/archive"] = "No orders found"
    app = Published(crew, shop, save({"entry": "/archive?number={number}"}))
    assert app.run("A-1").status == "success"
    assert site.received("/archive")

    shop.replies = [(True, BAD_GATEWAY)]
    assert (app.run("A-2").status, shop.orders) == ("in_doubt", ["A-1", "A-2"])

    app.publish(version=2)
    shop.replies = [(False, BAD_GATEWAY)]
    assert (app.run("A-3").status, shop.orders) == ("success", ["A-1", "A-2", "A-3"])


def test_the_results_file_has_the_apps_words_for_a_refusal(crew, command, shop, tmp_path):
    shop.replies = [(False, "<p class=error>The period is closed</p>")] * 9
    app = Published(crew, shop, refusal=[{"css": ".error"}])
    rows, results = tmp_path / "rows.csv", tmp_path / "results.csv"
    rows.write_text("number\nA-1\n")
    command("batch", app.id, rows, "--out", results)
    (row,) = csv.DictReader(results.read_text(encoding="utf-8-sig").splitlines())
    assert (row["status"], shop.posts) == ("business_outcome", 1)
    assert {"refused", "The period is closed"} <= set(row.values())


@pytest.mark.parametrize("verb", ["validate", "publish"])
@pytest.mark.parametrize("proven", [True, False])
def test_a_commit_that_nothing_proves_loads_with_a_warning(command, tmp_path, verb, proven):
    commit = click("Save", "Order saved" if proven else None, commit=True)
    file = tmp_path / "order.yaml"
    name = f"shop-{secrets.token_hex(3)}"
    file.write_text(json.dumps(capability(name, commit, click("Home", "Welcome"))))
    reply = command(verb, file)
    warnings = [line for line in reply.err.splitlines() if "warning" in line and '"save"' in line]
    assert (reply.code, len(warnings)) == (0, 0 if proven else 1)
