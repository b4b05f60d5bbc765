"""The HTTP API on a fleet with no worker, so that runs stay as they were queued."""

import base64
import io
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import openpyxl
import pytest
from prometheus_client.parser import text_string_to_metric_families
from standardwebhooks import Webhook, WebhookVerificationError
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from deskhand.capabilities.model.capability import Capability
from deskhand.console.app import ROUTERS
from deskhand.console.pages.rendering import NAVIGATION
from deskhand.workers.up.fleet import DESKHAND
from support.apps.credit_union import CreditUnion
from support.apps.ledger import Ledger
from support.console import Caller, own_console
from support.rig import capability, profile
from support.site import Reply
from support.waiting import eventually

OPEN = "/api/capabilities/open-savings-subaccount"
POST = "/api/capabilities/post-invoice"
INPUTS = {"member_id": "12345", "deposit": "25.10"}
NO_RUN = "0" * 20


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with own_console(tmp_path_factory.mktemp("api"), console_hosts="desk.test") as console:
        for path in (*CreditUnion.folder.glob("*.yaml"), *Ledger.folder.glob("*.yaml")):
            console.fleet.client.publish(path)
        yield console


@pytest.fixture
def admin(console):
    return console.admin


@pytest.fixture
def browser_of(console):
    """A client with a user's cookie and no token, and that user's CSRF token."""
    with Caller(console.url, None) as client:

        def sign_in(user):
            assert client.post("/sign-in", data={"token": user.token}).status_code == 303
            return client, client.get("/").text.split('csrf-token" content="')[1].split('"')[0]

        yield sign_in


def problem(reply, status):
    assert (reply.status_code, reply.headers["content-type"]) == (
        status, "application/problem+json",
    ), reply.text  # fmt: skip
    assert reply.json()["status"] == status
    return reply.json()["detail"]


def start(caller, inputs=INPUTS, **options):
    reply = caller.post(f"{OPEN}/runs", json={"inputs": inputs, **options})
    assert reply.status_code == 202, reply.text
    return reply.json()["run_id"]


def stored_inputs(console, run_id):
    return console.fleet.client.run(run_id).info().inputs


def live_status(console, run_id, **headers):
    address = f"ws://127.0.0.1:{console.port}/api/runs/{run_id}/live"
    try:
        with connect(address, additional_headers=headers, proxy=None, open_timeout=60):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


def cli(console, *arguments):
    return subprocess.run(
        [*DESKHAND, *arguments],
        env={**os.environ, **console.fleet.env},
        capture_output=True,
        text=True,
    )


def test_every_page_opens_on_a_fleet_that_has_nothing_yet(tmp_path):
    with own_console(tmp_path) as console:
        for link in NAVIGATION:
            assert "<h1>" in console.admin.get(link.path).raise_for_status().text
        assert "No keeper is running" in console.admin.get("/").text
        assert console.admin.get("/metrics").status_code == 200


def test_every_route_but_health_and_sign_in_refuses_a_missing_or_wrong_token(console):
    routes = [route for router in ROUTERS for route in router.routes]
    answered = set()
    for route in routes:
        path = route.path.format_map(dict.fromkeys(route.param_convertors, NO_RUN))
        for method in getattr(route, "methods", ["GET"]):
            for headers in ({}, {"Authorization": "Bearer wrong"}):
                reply = console.stranger.request(method, path, headers=headers)
                if "www-authenticate" in reply.headers:
                    problem(reply, 401)
                else:
                    answered.add(route.path)
    assert len(routes) > 40
    assert answered == {"/healthz", "/sign-in", "/sign-in/{name}"}
    problem(console.stranger.get("/sign-in/live.js"), 404)


def test_the_live_view_checks_token_role_and_origin(console, admin, browser_of):
    run_id, bearer = start(admin), "Bearer {0.token}".format
    assert live_status(console, run_id, Authorization=bearer(admin)) == 101
    assert live_status(console, run_id) == 401
    assert live_status(console, NO_RUN, Authorization=bearer(admin)) == 404
    assert live_status(console, run_id, Authorization=bearer(console.user("submitter"))) == 403
    cookie = "; ".join(map("=".join, browser_of(admin)[0].cookies.items()))
    assert live_status(console, run_id, Cookie=cookie, Origin=console.url) == 101
    assert live_status(console, run_id, Cookie=cookie, Origin="http://127.0.0.1:1") == 403
    assert live_status(console, run_id, Cookie=cookie) == 403


@pytest.mark.parametrize(
    ("call", "rank"),
    [
        ("GET /api/runs", "viewer"),
        (f"POST {OPEN}/runs", "submitter"),
        (f"POST {OPEN}/batches", "submitter"),
        *((f"POST /api/runs/{NO_RUN}/{verb}", "operator")
          for verb in ("claim", "resume", "verify", "abort", "release", "resolve")),
        ("POST /api/apps/none/pause", "operator"),
        ("GET /api/audit", "operator"),
        ("GET /audit", "operator"),
        (f"POST /api/batches/{NO_RUN}/approve", "admin"),
        (f"POST {OPEN}/current", "admin"),
        ("POST /api/users", "admin"),
        ("POST /api/webhooks", "admin"),
        ("GET /settings", "admin"),
    ],
)  # fmt: skip
def test_a_route_is_open_from_its_rank_upwards(console, call, rank):
    ranks = ["supervisor", "viewer", "submitter", "operator", "admin"]
    refused = [r for r in ranks if console.user(r).request(*call.split()).status_code == 403]
    assert refused == ([] if rank == "viewer" else ranks[: ranks.index(rank)])


def test_a_submitter_cancels_only_runs_of_their_own(console):
    owner = console.user("submitter")
    run_id = start(owner)
    problem(console.user("submitter").act(run_id, "cancel"), 403)
    assert owner.post(f"/api/runs/{run_id}/cancel").json()["status"] == "aborted"


def test_a_token_from_the_command_line_works_until_revoked_and_is_not_stored(console, browser_of):
    token = cli(console, "user", "add", "dana", "--role", "operator", "--role", "x").stdout.strip()
    with Caller(console.url, token) as dana:
        assert dana.get("/api/me").json()["roles"] == ["operator", "x"]
        signed_in, _ = browser_of(dana)
        problem(console.admin.post("/api/users", json={"name": "dana", "roles": "admin"}), 409)
        on_disk = b"".join(p.read_bytes() for p in console.fleet.server.folder.rglob("*.aof"))
        assert b"dana" in on_disk
        for secret in (token, console.token, *signed_in.cookies.values()):
            assert secret.encode() not in on_disk
        assert cli(console, "user", "revoke", "dana").returncode == 0
        problem(dana.get("/api/me"), 401)
        problem(signed_in.get("/api/me"), 401)


def test_a_cookie_acts_only_with_the_csrf_token_and_from_our_own_origin(console, admin, browser_of):
    reply = console.stranger.post("/sign-in", data={"token": admin.token, "then": "//a.test/"})
    console.stranger.cookies.clear()
    assert reply.headers["location"] == "/"
    assert {"httponly", "samesite=lax"} <= set(reply.headers["set-cookie"].lower().split("; "))

    client, csrf = browser_of(admin)
    cancel, own = f"/api/runs/{start(admin)}/cancel", {"X-CSRF-Token": csrf, "Origin": console.url}
    problem(client.post(cancel), 403)
    problem(client.post(cancel, headers=own | {"X-CSRF-Token": "0" * 32}), 403)
    for foreign in ("http://a.test", "http://127.0.0.1:1", "null"):
        problem(client.post(cancel, headers=own | {"Origin": foreign}), 403)
        problem(client.post("/sign-in", headers={"Origin": foreign}), 403)
    assert client.post(cancel, headers=own).status_code == 200

    kept = dict(client.cookies)
    client.post("/sign-out", headers=own).raise_for_status()
    client.cookies.update(kept)
    problem(client.get("/api/me"), 401)


def test_only_known_host_names_are_answered(admin):
    for host in ("localhost:1", "desk.test", "[::1]:80"):
        assert admin.get("/api/me", headers={"Host": host}).status_code == 200
    for host in ("a.test", "localhost.a.test", "localhost:x"):
        assert "DESKHAND_CONSOLE_HOSTS" in problem(admin.get("/", headers={"Host": host}), 400)


def test_every_reply_carries_a_strict_content_security_policy(console, admin):
    for reply in (admin.get("/"), admin.get("/none"), console.stranger.get("/")):
        policy = reply.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy


def test_sign_in_is_refused_after_ten_wrong_tokens(console):
    def sign_in(token):
        return console.stranger.post("/sign-in", data={"token": token})

    redis, key = console.fleet.server.redis, "dh1:console:tries:127.0.0.1"
    redis.delete(key)
    try:
        assert [sign_in("wrong").status_code for _ in range(11)] == [401] * 10 + [429]
        assert int(sign_in(console.token).headers["retry-after"]) > 0
    finally:
        redis.delete(key)


def test_a_body_over_the_limit_is_refused_whether_or_not_it_says_its_length(admin):
    large, headers = b" " * (2**21 + 1), {"Content-Type": "application/json"}
    for content in (large, iter([large])):
        reply = admin.post(f"{OPEN}/runs", content=content, headers=headers)
        assert "2 MiB" in problem(reply, 413)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"inputs": ', 400, "not valid JSON"),
        ('{"inputs": {"deposit": 30, "deposit": 40}}', 400, "twice"),
        ('{"inputs": {"deposit": NaN}}', 400, "out of range"),
        ('{"version": 1e999999999}', 400, "out of range"),
        ('{"inputs": {"nickname": "\\ud800"}}', 400, "Unicode"),
        pytest.param("[" * 100_000, 400, "nests", id="deep"),
        ('{"input": {}}', 422, "body.input"),
        ('{"inputs": {"member_id": "12345", "deposit": 1}}', 422, "minimum"),
        ('{"inputs": {"member_id": "98765x", "deposit": 30}}', 422, "member_id"),
        ('{"not_before": "9999-01-01T00:00:00Z"}', 422, "year"),
    ],
)
def test_a_bad_body_gets_a_problem_that_names_the_cause(admin, body, status, cause):
    reply = admin.post(f"{OPEN}/runs", content=body, headers={"Content-Type": "application/json"})
    assert cause in problem(reply, status)
    assert "98765" not in reply.text


def test_other_errors_are_problems_too(admin):
    problem(admin.post(f"{OPEN}/runs", data={"inputs": "{}"}), 415)
    problem(admin.get(f"/api/runs/{NO_RUN}"), 404)
    problem(admin.get("/api/none"), 404)
    problem(admin.put("/api/runs"), 405)
    problem(admin.get("/api/runs?cursor=x"), 422)
    assert "post-invoice" in problem(admin.post("/api/capabilities/post-invoic/runs", json={}), 404)


def test_a_json_number_keeps_every_digit(console, admin):
    row = '{"member_id": "01234", "deposit": 12345678901234567.10}'
    json_type = {"Content-Type": "application/json"}
    run = admin.post(f"{OPEN}/runs", content=f'{{"inputs": {row}}}', headers=json_type).json()
    batch = admin.post(f"{OPEN}/batches", content=f'{{"rows": [{row}]}}', headers=json_type).json()
    (of_batch,) = admin.get("/api/runs", params={"batch": batch["id"]}).json()["items"]
    for result in (run, of_batch):
        assert stored_inputs(console, result["run_id"])["deposit"] == "12345678901234567.10"


def test_the_capabilitys_own_key_needs_no_header(admin):
    def post(number, **changes):
        return admin.post(f"{POST}/runs", json={"inputs": Ledger.inputs(number, **changes)})

    first = post("Own 1").json()["run_id"]
    assert post("OWN  1").json()["run_id"] == first
    assert first in problem(post("own 1", date="2026-05-05"), 409)
    rows = [Ledger.inputs("Own 1", date="2026-05-05"), Ledger.inputs("Own 2")]
    body = {"rows": rows, "skip_invalid": True, "check": True}
    checked = admin.post(f"{POST}/batches", json=body).json()
    assert (checked["runs"], checked["skipped"]) == (1, 1)
    admin.act(first, "cancel")


def test_an_idempotency_key_gives_the_first_run_again(console, admin):
    def post(inputs):
        headers = {"Idempotency-Key": "Ä-1".encode()}
        return admin.post(f"{OPEN}/runs", json={"inputs": inputs}, headers=headers)

    first, again = post(INPUTS), post(INPUTS)
    assert (first.status_code, first.json()["status"]) == (202, "queued")
    assert (again.status_code, again.json()["run_id"]) == (202, first.json()["run_id"])
    assert admin.get(first.headers["location"]).json() == first.json()
    same = console.fleet.client.submit("open-savings-subaccount", INPUTS, key="Ä-1")
    assert same.id == first.json()["run_id"]
    problem(post(INPUTS | {"deposit": 99}), 409)


def test_repeating_anothers_keys_gives_no_say_over_their_runs_and_no_secret_of_them(console):
    client, (ann, bob) = console.fleet.client, (console.user("submitter") for _ in range(2))
    read = {"id": "pin", "action": "read", "target": {"text": "PIN"}, "output": "pin"}
    client.publish(profile())
    client.publish(capability(steps=[read], outputs={"pin": {"sensitive": True}}))

    def batch(user, *numbers):
        body = {"rows": [{"number": number} for number in numbers], "key_column": "number"}
        return f"/api/batches/{user.post('/api/capabilities/pay/batches', json=body).json()['id']}"

    def pins(user, path):
        return [row["pin"] for row in user.get(f"{path}/results?format=json").json()]

    anns, bobs = batch(ann, "1"), batch(bob, "1", "2")
    cancelled = bob.post(f"{bobs}/cancel")
    assert cancelled.json() == {"runs": 1}
    assert "does not reach: 1." in cancelled.headers["deskhand-warning"]
    assert bob.get(bobs).json()["counts"] == {"queued": 1, "aborted": 1}
    (run,) = client.broker.lists.runs("queued", "pay").items
    # With no worker here, the run is ended by the call that a keeper would make.
    client.broker.runs.cancel(run.run_id, None)
    record = client.broker.runs.record(run.run_id)
    ended = run.model_copy(update={"status": "success", "outputs": {"pin": "4711"}})
    client.broker.runs.close([(record, ended)])
    assert (pins(ann, anns), pins(bob, bobs)) == (["4711"], ["[redacted]", None])


def test_a_file_input_is_data_and_never_a_path_on_the_server(console, admin, tmp_path):
    (path := tmp_path / "mine.txt").write_text("on the server")
    inputs = Ledger.inputs("A-1") | {"attachment": str(path)}
    sheet = {"file": ("rows.jsonl", json.dumps(inputs))}
    for reply in (
        admin.post(f"{POST}/runs", json={"inputs": inputs}),
        admin.post(f"{POST}/batches", json={"rows": [inputs]}),
        admin.post(f"{POST}/sheets", files=sheet),
    ):
        assert "Give its content" in problem(reply, 422)
    file = {"name": "a.pdf", "base64": base64.b64encode(b"%PDF" * 2**19).decode()}
    run = admin.post(f"{POST}/runs", json={"inputs": inputs | {"attachment": file}}).json()
    assert stored_inputs(console, run["run_id"])["attachment"] == file


def test_a_published_capability_is_a_typed_operation_at_once(console, admin):
    path = "/api/capabilities/fresh/runs"
    assert path not in admin.get("/openapi.json").json()["paths"]
    inputs = {
        "code": {"pattern": "a|b"},
        "pin": {"sensitive": True, "default": "s3cret-pin"},
        "lines": {"type": "list", "fields": {"qty": {"type": "integer", "minimum": 1}}},
    }
    steps = [{"id": "total", "action": "read", "target": {"css": "b"}, "output": "total"}]
    console.fleet.client.publish(
        Capability.model_validate(
            {"schema_version": 1, "id": "fresh", "app": "ledger", "entry": "/", "steps": steps}
            | {"inputs": inputs, "outputs": {"total": {"type": "decimal"}}}
        )
    )
    document = admin.get("/openapi.json").json()
    referred = set(re.findall(r"#/components/schemas/([\w-]+)", str(document)))
    assert referred <= document["components"]["schemas"].keys()
    operation = document["paths"][path]["post"]

    def fits(value, part):
        schema = part["content"]["application/json"]["schema"] | document
        return jsonschema.Draft202012Validator(schema).is_valid(value)

    good = {"code": "a", "lines": [{"qty": 1}]}
    assert fits({"inputs": good}, operation["requestBody"])
    for bad in ({"code": "ab"}, {"lines": [{"qty": 0}]}, {"other": 1}):
        assert not fits({"inputs": good | bad}, operation["requestBody"])
        problem(admin.post(path, json={"inputs": good | bad}), 422)
    result = admin.post(path, json={"inputs": good}).json()
    assert fits(result | {"outputs": {"total": "1.50"}}, operation["responses"]["202"])
    assert not fits(result | {"outputs": {"total": 1.5}}, operation["responses"]["202"])
    for address in ("/openapi.json", "/api/capabilities/fresh", "/capabilities/fresh"):
        assert "s3cret-pin" not in admin.get(address).raise_for_status().text


def test_lists_are_paged_and_filtered(admin):
    made = [
        admin.post(f"{POST}/runs", json={"inputs": Ledger.inputs(f"L-{n}")}).json()["run_id"]
        for n in range(5)
    ]
    start(admin)
    admin.act(made[2], "cancel")
    query = {"capability": "post-invoice", "status": "queued", "limit": 2}
    first = admin.get("/api/runs", params=query).json()
    second = admin.get("/api/runs", params=query | {"cursor": first["cursor"]}).json()
    listed = [run["run_id"] for run in first["items"] + second["items"]]
    assert listed == [made[4], made[3], made[1], made[0]]


def test_a_wait_gives_the_result_so_far_when_its_time_is_up(admin):
    assert admin.get(f"/api/runs/{start(admin)}?wait=0.1").json()["status"] == "queued"


def test_a_spreadsheet_goes_in_and_comes_out_for_those_who_may_see_it(console):
    owner = console.user("submitter")
    text = "No.;Deposit;Note\r\n01234;1.250,50;=1+1\r\n12345;30,00;ok\r\n"

    def upload(text, **fields):
        fields = {"map": ["No.=member_id"], **fields}
        return owner.post(f"{OPEN}/sheets", files={"file": ("a.csv", text.encode())}, data=fields)

    before = owner.get("/api/batches").json()
    assert "row 4" in problem(upload(text + "12346;lots;\r\n"), 422)
    checked = upload(text, check="true")
    assert (checked.status_code, checked.json()["id"], checked.json()["runs"]) == (200, None, 2)
    assert owner.get("/api/batches").json() == before

    receipt = upload(text, key_column=["member_id"]).json()
    path = f"/api/batches/{receipt['id']}"
    assert "Note" in receipt["notes"][0]
    first = owner.get("/api/runs", params={"batch": receipt["id"]}).json()["items"][0]
    stored = stored_inputs(console, first["run_id"])
    assert (stored["member_id"], stored["deposit"]) == ("01234", "1250.50")
    assert owner.post(f"{path}/pause").json()["paused"]
    assert not owner.post(f"{path}/resume").json()["paused"]
    problem(console.user("submitter").post(f"{path}/cancel"), 403)
    assert owner.post(f"{path}/cancel").json() == {"runs": 2}
    assert owner.get(f"{path}?wait=60").json()["over"]

    problem(console.user("viewer").get(f"{path}/results"), 403)
    book = openpyxl.load_workbook(io.BytesIO(owner.get(f"{path}/results?format=xlsx").content))
    head, row, _ = book.active.iter_rows()
    cells = {name.value: cell for name, cell in zip(head, row, strict=True)}
    assert (cells["No."].value, cells["status"].value) == ("01234", "aborted")
    assert cells["Note"].data_type == "s"


@pytest.mark.parametrize(
    ("question", "effect", "rule", "roles"),
    [
        ({"action": "click"}, "allow", "rest", []),
        ({"action": "goto", "url": "/_faults"}, "deny", "no-fault-switches", []),
        ({"action": "goto", "url": "http://a.test/"}, "deny", None, []),
        ({"commit": True, "inputs": {"deposit": 10000}}, "allow", "small-deposit", []),
        ({"commit": True, "inputs": {"deposit": "$10,000.01"}},
         "require_approval", "large-deposit", ["supervisor"]),
        ({"commit": True, "input": {"deposit": 10001}, "tenant": "north"},
         "require_approval", "large-deposit", ["supervisor"]),
    ],
)  # fmt: skip
def test_evaluate_names_the_rule_that_decides(admin, question, effect, rule, roles):
    body = {"capability": "create-savings-subaccount", **question}
    answer = admin.post("/api/policies/evaluate", json=body).json()
    assert (answer["effect"], answer["rule"], answer["roles"]) == (effect, rule, roles)


def test_metrics_follow_the_queue_and_the_outcomes(admin):
    def read(name, **labels):
        families = text_string_to_metric_families(admin.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    depth = read("deskhand_queue_depth", surface="browser")
    aborted = read("deskhand_runs_finished_total", status="aborted")
    _, second = start(admin), start(admin)
    admin.act(second, "cancel")
    assert read("deskhand_queue_depth", surface="browser") == depth + 1
    assert read("deskhand_queue_oldest_age_seconds", surface="browser") > 0
    assert read("deskhand_runs_finished_total", status="aborted") == aborted + 1


def test_a_webhook_is_signed_and_retried_across_a_restart(console, admin, site):
    site.pages["/hook"] = Reply(status=500)
    site.pages["/people"] = ""
    hook = json.loads(cli(console, "webhook", "add", f"{site.url}/hook", "--json").stdout)
    other = {"url": f"{site.url}/people", "events": ["run.needs_person"]}
    other = admin.post("/api/webhooks", json=other).json()
    run_id = start(admin, key="secret-key")
    admin.act(run_id, "cancel")

    def last_answer():
        return admin.get("/api/webhooks").json()[0]["last_answer"] or ""

    eventually(lambda: "HTTP 500" in last_answer(), "the first try")
    console.kill()
    site.pages["/hook"] = ""
    console.start()
    eventually(lambda: "HTTP 200" in last_answer(), "the retry")

    first, *_, last = site.received("/hook")
    message = Webhook(hook["secret"]).verify(last.body, dict(last.headers))
    assert (message["type"], message["data"]["run_id"]) == ("run.finished", run_id)
    assert message["data"]["status"] == "aborted"
    assert first.headers["webhook-id"] == last.headers["webhook-id"]
    assert b"secret-key" not in last.body
    with pytest.raises(WebhookVerificationError):
        Webhook(other["secret"]).verify(last.body, dict(last.headers))
    assert site.received("/people") == []
    assert console.fleet.server.redis.exists("dh1:console:due", "dh1:console:deliveries") == 0
    for each in (hook, other):
        admin.delete(f"/api/webhooks/{each['id']}").raise_for_status()


def test_without_redis_the_console_says_so_and_then_recovers(console, admin):
    redis = console.fleet.server.redis
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(admin.post, f"{OPEN}/runs?wait=80", json={"inputs": INPUTS})
        eventually(lambda: redis.pubsub_channels("dh1:changed:*"), "the caller to wait")
        console.fleet.server.stop()
    try:
        # Its run was queued, so it must not be told to try again.
        assert waiting.result().status_code == 202
        run_id = waiting.result().json()["run_id"]
        assert "Redis" in problem(admin.get(f"/api/runs/{run_id}"), 503)
        assert "Redis" in admin.get("/", headers={"Accept": "text/html"}).text
        assert console.stranger.get("/healthz").status_code == 200
    finally:
        console.fleet.server.start()
    assert admin.get(f"/api/runs/{run_id}").json()["status"] == "queued"


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(console, admin, tmp_path, long_form):
    run_id = start(admin)
    batch_id = admin.post(f"{OPEN}/batches", json={"rows": [INPUTS]}).json()["id"]
    ids = {"runs": run_id, "batches": batch_id, "capabilities": "post-invoice", "apps": "ledger"}
    config = ['parameters = { "query.wait" = 0 }']
    for kind, known in ids.items():
        config += [
            "[[operations]]",
            f"include-path-regex = '^/api/{kind}/\\{{id\\}}'",
            f'parameters = {{ "path.id" = "{known}", "query.wait" = 0 }}',
        ]
    (tmp_path / "schemathesis.toml").write_text("\n".join(config))
    options = {
        "header": f"Authorization: Bearer {console.token}",
        "checks": "not_a_server_error,response_schema_conformance",
        "phases": "fuzzing",
        "max-examples": 50 if long_form else 6,
        "seed": 1,
        "generation-database": "none",
        "suppress-health-check": "all",
        "request-timeout": 60,
        # The console would call a made-up address.
        "exclude-operation-id": "add_webhook",
    }
    program = "from schemathesis.cli import schemathesis; schemathesis()"
    flags = [f"--{name}={value}" for name, value in options.items()]
    done = subprocess.run(
        [sys.executable, "-c", program, "run", f"{console.url}/openapi.json", *flags],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert admin.get("/api/webhooks").json() == []
    assert "Traceback" not in console.fleet.logs()
