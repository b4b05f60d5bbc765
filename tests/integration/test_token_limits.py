"""A limited token learns nothing of other capabilities and apps, and changes nothing of theirs."""

import re
from datetime import UTC, datetime, timedelta
from itertools import product
from types import SimpleNamespace

import pytest
from websockets.exceptions import InvalidStatus

from deskhand.broker.accounts.scope import TokenScope
from deskhand.broker.accounts.users import Users
from deskhand.broker.fleet.schedules import Schedule
from deskhand.capabilities.errors import UsageError
from deskhand.console.app import ROUTERS
from deskhand.jobs.schedules.definition import add_schedule
from deskhand.jobs.schedules.scheduler import Scheduler
from support.console import own_console
from support.rig import Rig, capability, profile

ONLY_ASK = {"/api/policies/evaluate", "/api/client/results"}
"""Posts that change nothing, and so may succeed."""
pytestmark = pytest.mark.filterwarnings("ignore:The 'alias' attribute")
BODIES = [
    {},
    {"epoch": 0},
    {"version": 1},
    {"resolution": "done"},
    {"decision": "approved", "digest": "x"},
    {"inputs": {"number": "9"}},
    {"inputs": {"number": "9"}, "app": "wiki"},
    {"rows": [{"number": "9"}], "app": "wiki"},
    {"goal": "Read it", "app": "wiki"},
    {"capability": "edit-page", "app": "wiki"},
    {"name": "wider", "roles": ["admin"]},
    {"url": "http://127.0.0.1:1/hook"},
]


@pytest.fixture(scope="module")
def fleet_of_two(tmp_path_factory):
    """The capability pay in the app books, and edit-page in wiki with runs in several states."""
    with own_console(tmp_path_factory.mktemp("limits")) as console:
        rig = Rig(console.fleet)
        rig.client.publish(capability(id="edit-page", app="wiki", description="Classified"))
        rig.client.publish(profile(app="wiki"))
        batch = rig.client.batch("edit-page", [{"number": f"Classified{n}"} for n in range(3)])
        inputs = {"number": "Classified"}
        daily = Schedule(name="wiki-daily", capability="edit-page", cron="@daily", constants=inputs)
        add_schedule(rig.broker, daily)
        Scheduler(rig.broker).round(datetime.now(UTC) + timedelta(days=1))
        worker = rig.worker()
        worker.finish(worker.take())
        worker.take()
        runs = [result.run_id for result in batch.rows()]
        runs.append(rig.submit("Classified", app="wiki").id)
        yield SimpleNamespace(console=console, rig=rig, runs=runs, batch=batch.id, own=rig.submit())


def requests(ids):
    for route in (route for router in ROUTERS for route in router.routes):
        if hasattr(route, "methods") and "sign-" not in route.path:
            paths = {re.sub(r"\{\w+\}", each, route.path) for each in ids}
            bodies = [body for body in BODIES if fits(route, body)] or [None]
            yield from product(route.methods, paths, bodies)


def fits(route, body):
    """Whether the body passes the route's validation, and so gets as far as its code."""
    try:
        return route.body_field and not route.body_field.validate(body)[1]
    except TypeError:
        return False


@pytest.mark.parametrize("limits", [{"capabilities": ["pa*"]}, {"apps": ["books"]}], ids=str)
def test_no_route_shows_or_changes_what_a_token_does_not_reach(fleet_of_two, limits):
    it = fleet_of_two
    caller = it.console.user("admin", **limits)
    hidden = [*it.runs, it.batch, "edit-page", "wiki", "Classified"]
    before = it.rig.dump()
    asked = list(requests([it.runs[1], it.batch, "edit-page", "wiki"]))
    queries = ["batch=" + it.batch, "app=wiki", "capability=edit-page", "q=Classified0"]
    queries += [f"q={run}" for run in it.runs]
    asked += [("GET", f"{path}?{q}", None) for path in ("/runs", "/api/runs") for q in queries]
    asked += [("GET", f"/api/runs/{run}", None) for run in it.runs]
    asked += [("GET", "/api/capabilities/edit-pag", None)]
    asked += [("POST", "/api/capabilities/pay/runs", BODIES[6])]
    asked += [("POST", "/api/capabilities/pay/batches", BODIES[7])]
    assert len(asked) > 150
    for method, path, body in asked:
        reply = caller.request(method, path, json=body)
        assert reply.status_code < 500, (method, path, body)
        reads = method == "GET" or path in ONLY_ASK
        assert reads or not reply.is_success, (method, path, body)
        told = [word for word in hidden if word in reply.text and word not in f"{path} {body}"]
        assert told == [], (method, path, body)
    with pytest.raises(InvalidStatus), caller.live(it.runs[1]):
        pass
    after = it.rig.dump()
    lasting = (key for key in before.keys() | after.keys() if ":webhook" not in key)
    assert [key for key in lasting if before.get(key) != after.get(key)] == []


def test_the_walk_finds_those_words_with_an_unlimited_token(fleet_of_two):
    it = fleet_of_two
    lists = ("/runs", "/api/runs", "/batches", "/capabilities", "/schedules", "/api/schedules")
    for path in (*lists, "/metrics", "/openapi.json"):
        assert "edit-page" in it.console.admin.get(path).text, path


def test_a_limited_token_uses_its_own_capability_and_counts_only_its_runs(fleet_of_two):
    it = fleet_of_two
    caller = it.console.user("operator", capabilities=["pay"], apps=["books"])
    page = caller.get("/api/runs", params={"limit": 1}).json()
    assert ([run["run_id"] for run in page["items"]], page["cursor"]) == ([it.own.id], None)
    assert sum(caller.get("/api/fleet").json()["runs"].values()) == 1
    batch = caller.post("/api/capabilities/pay/batches", json={"rows": [{"number": "2"}]}).json()
    pages = ["/", "/runs", "/batches", "/capabilities", "/capabilities/pay", "/workers", "/metrics"]
    pages += [f"/runs/{it.own.id}", f"/batches/{batch['id']}", "/api/runs?q=2"]
    for path in (*pages, f"/api/batches/{batch['id']}/results"):
        assert caller.get(path).status_code == 200, path
    assert caller.post(f"/api/batches/{batch['id']}/cancel").json() == {"runs": 1}
    assert caller.act(it.own.id, "cancel").json()["status"] == "aborted"


def test_a_glob_covers_a_capability_that_is_published_later(fleet_of_two):
    caller = fleet_of_two.console.user("viewer", capabilities=["refund-*"])
    assert caller.get("/api/capabilities").json() == []
    fleet_of_two.rig.client.publish(capability(id="refund-all"))
    assert [each["id"] for each in caller.get("/api/capabilities").json()] == ["refund-all"]


def test_a_capability_named_in_full_is_reached_in_a_test_system_only():
    scope = TokenScope.of(["pay", "edit-*"], ["trial"], [capability(), capability(id="edit-page")])
    assert scope == TokenScope(frozenset({"pay"}), frozenset({"trial"}))


@pytest.mark.parametrize("limits", [{"capabilities": [""]}, {"apps": ["a,b"]}, {"apps": ["*"]}])
def test_a_limit_that_is_no_name_is_refused(fleet_of_two, limits):
    with pytest.raises(UsageError, match="is not a"):
        Users(fleet_of_two.rig.broker.store).add("someone", ["viewer"], **limits)
