"""Adding apps, starting teachings and moving YAML over HTTP, on a fleet with no worker."""

import pytest

from deskhand.capabilities.loading.load import load_any, parse_any
from support.apps.ledger import Ledger
from support.console import own_console

LOGIN = {"url": "http://127.0.0.1:9/login", "user": "robot", "password_env": "SHOP_PASSWORD"}
TASK = {"app": "ledger", "id": "new task", "goal": "Do it"}
PROFILE, CAPABILITY = Ledger.folder / "app.yaml", Ledger.folder / "post-invoice.yaml"


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with own_console(tmp_path_factory.mktemp("teaching")) as console:
        for path in (PROFILE, CAPABILITY):
            console.fleet.client.publish(path)
        yield console


def apps(console):
    return [each.app for each in console.fleet.client.broker.registry.profiles()]


def upload(caller, data, name="mine.yaml"):
    return caller.post("/api/definitions", files={"file": (name, data)})


def test_only_an_admin_of_the_whole_fleet_teaches(console):
    run = console.admin.post("/api/teachings", json=TASK).json()["id"]
    calls = [
        ("POST", "/api/apps", LOGIN),
        ("POST", "/api/teachings", TASK),
        ("GET", f"/api/teachings/{run}", None),
        ("GET", f"/api/teachings/{run}/yaml", None),
        ("POST", f"/api/teachings/{run}/commands", {"type": "undo"}),
        ("POST", f"/api/teachings/{run}/continue", None),
        ("POST", f"/api/teachings/{run}/publish", None),
        ("POST", f"/api/runs/{run}/claim", None),
        ("GET", "/teach", None),
        ("GET", f"/teach/{run}", None),
    ]
    operator, limited = console.user("operator"), console.user("admin", apps=["ledger"])

    for caller in (operator, limited):
        for method, path, body in calls:
            assert caller.request(method, path, json=body).status_code in (403, 404), path
        assert upload(caller, PROFILE.read_bytes()).status_code == 403
    for path in ("/api/apps/ledger/yaml", "/api/capabilities/post-invoice/yaml"):
        assert operator.get(path).status_code == 403
    assert apps(console) == ["ledger"]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"password_env": "DESKHAND_KEY"}, "Deskhand's own settings"),
        ({"totp_env": "OPENAI_API_KEY"}, "Deskhand's own settings"),
        ({"password_env": "hunter2!"}, "never entered here"),
        ({"password_env": Ledger.password_variable}, 'a secret of the app "ledger"'),
        ({"password_env": None}, "or neither"),
        ({"name": "ledger"}, "already"),
        ({"url": "http://[oops"}, "no address"),
        ({"url": "file:///tmp/x"}, "base_url"),
    ],
)
def test_an_app_that_would_get_the_wrong_secret_or_has_no_address_is_not_added(
    given, said, console
):
    reply = console.admin.post("/api/apps", json=LOGIN | given)

    assert reply.is_client_error
    assert said in reply.json()["detail"]
    assert "hunter2" not in reply.text
    assert apps(console) == ["ledger"]


def test_no_route_publishes_a_profile_that_names_the_fleets_key(console):
    text = PROFILE.read_text().replace(Ledger.password_variable, "DESKHAND_KEY")
    content = parse_any(text, "").model_dump_json(exclude_defaults=True)

    sent = console.admin.post("/api/client/publish", json={"kind": "profile", "content": content})

    assert (sent.status_code, upload(console.admin, text).status_code) == (403, 403)
    assert console.fleet.client.broker.registry.profile("ledger") == load_any(PROFILE)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("path", "file"), [("apps/ledger", PROFILE), ("capabilities/post-invoice", CAPABILITY)]
)
def test_a_downloaded_file_uploads_as_the_same_however_it_was_saved(path, file, encoding, console):
    text = console.admin.get(f"/api/{path}/yaml").text

    reply = upload(console.admin, text.replace("\n", "\r\n").encode(encoding))

    assert parse_any(text, "") == load_any(file)
    assert (reply.status_code, reply.json()["changed"]) == (200, False)


def test_a_fault_in_an_upload_is_named_with_its_line(console):
    text = CAPABILITY.read_text().replace("target:", "taget:", 1)
    line = text[: text.index("taget:")].count("\n") + 1

    reply = upload(console.admin, text)

    assert reply.status_code == 422
    assert f"mine.yaml:{line}:" in reply.json()["detail"]
    assert 'Did you mean "target"' in reply.json()["detail"]


def test_a_teaching_that_is_not_proven_is_not_published_and_takes_no_command_from_a_bystander(
    console,
):
    run = console.admin.post("/api/teachings", json=TASK).json()["id"]

    published = console.admin.post(f"/api/teachings/{run}/publish")
    steered = console.admin.post(f"/api/teachings/{run}/commands", json={"type": "undo"})

    assert (published.status_code, steered.status_code) == (409, 409)
    assert "Take control first" in steered.text
    assert console.admin.get("/api/capabilities/new-task").status_code == 404
