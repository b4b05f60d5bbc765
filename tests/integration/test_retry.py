"""Running again over HTTP, on a real worker. The app's own record says what was written."""

import pytest

from deskhand.broker.accounts.users import Users
from deskhand.capabilities.model.capability import Capability
from support.console import own_console
from support.counter import DISMISS, SAVE, Counter
from support.site import DROP
from support.waiting import PATIENCE_S, eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with own_console(tmp_path_factory.mktemp("retry")) as console:
        console.fleet.start_worker()
        console.fleet.start_keeper()
        yield console


@pytest.fixture
def client(console):
    return console.fleet.client


def cancelled(app, name, **options):
    app.client.broker.fleet.pause(app.id)
    run = app.submit(name, **options)
    assert run.cancel().status == "aborted"
    return run


def retry(caller, run_id, **inputs):
    return caller.act(run_id, "retry", inputs=inputs).raise_for_status().json()["run_id"]


@pytest.mark.parametrize("key", [None, "K-1"])
def test_a_run_and_all_its_retries_write_once_between_them(console, client, site, key):
    app, admin = Counter(site, client, reconcile=False), console.admin
    first = cancelled(app, "Ada", key=key, tags=["march"], priority="high")
    second = retry(admin, first.id)
    assert retry(admin, first.id) == second != first.id
    client.run(second).cancel()
    third = client.run(retry(admin, second, name="Ada L"))
    client.broker.fleet.resume(app.id)

    assert (third.wait(PATIENCE_S).status, third.result().key) == ("success", key)
    assert (third.info().tags, third.info().priority) == (("march",), "high")
    for run_id in (first.id, second, third.id):
        assert admin.act(run_id, "retry").status_code == 409
    if key:
        assert app.submit("Ada L", key=key).id == third.id
    assert site.saved == [{"name": "Ada L"}]


def test_only_its_submitter_or_an_operator_retries_a_run_and_only_with_good_inputs(
    console, client, site
):
    owner, other = console.user("submitter"), console.user("submitter")
    run = cancelled(Counter(site, client), "Ada", by=owner.name)
    assert other.act(run.id, "retry").status_code == 403
    assert owner.act(run.id, "retry", inputs={"name": None}).status_code == 422
    assert owner.post(f"/api/runs/{run.id}/retry").status_code == 202


def test_a_batch_is_run_again_only_in_the_rows_that_wrote_nothing(console, client, site):
    app, admin = Counter(site, client, reconcile=False), console.admin
    saved = site.pages["/save"]
    site.pages["/save"] = lambda request: DROP if request.form["name"] == "Bo" else saved
    done, doubt = (app.submit(name, key=name) for name in ("Al", "Bo"))
    assert [run.wait(PATIENCE_S).status for run in (done, doubt)] == ["success", "in_doubt"]
    assert admin.act(doubt.id, "retry").status_code == 409
    client.broker.fleet.pause(app.id)
    rows = [{"name": name} for name in ("Al", "Bo", "Cy", "Di")]
    batch = client.batch(app.id, rows, key_column="name")
    batch.cancel()
    mended = retry(admin, list(batch.rows())[3].run_id, name="Dee")

    path = f"/api/batches/{batch.id}/retry"
    again, twice = (admin.post(path).raise_for_status().json()["id"] for _ in "12")
    client.broker.fleet.resume(app.id)
    counts = {"success": 2, "in_doubt": 1, "aborted": 1}
    assert [client.get_batch(b).wait(PATIENCE_S).counts for b in (again, twice)] == [counts] * 2
    client.run(mended).wait(PATIENCE_S)
    assert f'href="/runs/{mended}">Rerun: Success' in admin.get(f"/batches/{batch.id}").text
    assert sorted(form["name"] for form in site.saved) == ["Al", "Bo", "Cy", "Dee"]
    lines = admin.get(f"/api/batches/{again}/results").text.splitlines()
    assert len(lines) == 5 and "Cy" in lines[3] and "success" in lines[3]


def test_a_run_that_was_aborted_in_doubt_runs_again_when_the_write_is_not_there(
    console, client, site
):
    app, admin = Counter(site, client, reconcile=False), console.admin
    saved, site.pages["/save"] = site.pages["/save"], "Nothing was kept."
    run = app.parked("stop")
    epoch = admin.claim(run.id)
    with admin.live(run.id, epoch) as view:
        view.next("frame")
        view.send("click", **DISMISS)
        view.send("click", **SAVE)
        view.next("frame", lambda frame: frame["url"].endswith("/save"))
        admin.act(run.id, "abort", epoch=epoch).raise_for_status()
    assert run.wait(PATIENCE_S).status == "in_doubt"
    site.pages["/save"], site.pages["/"] = saved, site.pages["/"].replace('"stop"', '"halt"')
    admin.act(run.id, "resolve", resolution="not-done").raise_for_status()
    assert run.wait(PATIENCE_S).status == "success"


def test_a_revoked_user_holds_no_lock_and_a_namesake_gets_none_of_their_values(
    console, client, site
):
    app = Counter(site, client)
    secret = client.broker.registry.capability(app.id).model_dump(exclude_defaults=True)
    hidden = {"version": 2, "inputs": {"name": {"sensitive": True}}}
    client.publish(Capability.model_validate(secret | hidden))
    first = console.user("operator", name="dana")
    run = app.parked(by="dana")
    first.claim(run.id)
    Users(client.broker.store).revoke("dana")
    assert run.info().holder is None

    namesake = console.user("submitter", name="dana")
    assert [namesake.act(run.id, it).status_code for it in ("reveal", "cancel")] == [403, 403]
    own = cancelled(app, "Ada", by="dana")
    assert namesake.act(own.id, "reveal").json()["inputs"] == {"name": "Ada"}
    run.cancel()


def test_a_broken_step_is_in_the_inbox_until_a_run_gets_past_it(console, client, site):
    app = Counter(site, client)
    hasty = client.broker.registry.capability(app.id).model_dump(exclude_defaults=True)
    hasty["steps"][0]["timeout_s"] = 1
    client.publish(Capability.model_validate(hasty | {"version": 2}))
    form, site.pages["/"] = site.pages["/"], "Redesigned"
    run = app.submit()
    assert run.wait(PATIENCE_S).status == "failure"

    def listed():
        return [run.id in console.admin.get(path).text for path in ("/", "/repairs")]

    eventually(lambda: listed() == [True, True], "the broken step")
    page = console.admin.get(f"/runs/{run.id}").text
    assert "Look for a repair" in page and "safe to run again" not in page
    repair = console.admin.act(run.id, "repair").raise_for_status().json()
    assert [each.run_id for each in client.broker.lists.runs(capability=app.id).items] == [run.id]
    client.run(repair["run_id"]).cancel()
    site.pages["/"] = form
    assert client.run(retry(console.admin, run.id)).wait(PATIENCE_S).status == "success"
    eventually(lambda: listed() == [False, False], "the step to be taken as mended")


def test_the_inbox_shows_the_oldest_with_their_values_and_a_failing_webhook(console, client, site):
    hook = console.admin.post("/api/webhooks", json={"url": f"{site.url}/gone"}).json()
    app = Counter(site, client)
    old, new = app.parked("stop early"), app.parked("stop late")
    console.user("operator", name="noor").claim(new.id)
    assert client.broker.lists.oldest("waiting_operator", 1) == [old.id]
    eventually(lambda: "is failing" in console.admin.get("/").text, "the webhook")
    page = console.admin.get("/").text
    assert page.index("stop early") < page.index("expires") < page.index("stop late")
    assert "noor holds it" in page
    console.admin.delete(f"/api/webhooks/{hook.get('id') or hook['webhook']['id']}")
    old.cancel(), new.cancel()
