"""Locators, checks, logins and evidence in a real browser. See also tests/unit/engine."""

import json
from pathlib import Path

import pytest

from deskhand.jobs.evidence import verify
from support.site import redirect
from support.steps import click, fill, form, read

SAVE = form("/save", "Save", "<label>Name <input name=name></label>")


def events(result, kind):
    lines = (Path(result.evidence) / "events.jsonl").read_text().splitlines()
    return [event for event in map(json.loads, lines) if event["kind"] == kind]


def pressing(*locators, **more):
    return {"steps": [{**click("Save", "Saved"), "target": locators, **more}]}


async def test_a_fallback_is_used_and_recorded(replay_with, site):
    site.pages["/"] = SAVE
    result = await replay_with(pressing({"text": "Store"}, {"css": "button"}), site.url)
    assert result.status == "success"
    assert events(result, "step_done")[0]["detail"]["locator"] == 1


@pytest.mark.parametrize(
    "locators",
    [
        [{"role": "button"}, {"text": "Save"}],
        [{"text": "Store"}, {"text": "Save"}, {"text": "Delete"}],
    ],
    ids=["several match", "fallbacks disagree"],
)
async def test_an_ambiguous_target_is_never_guessed(replay_with, site, locators):
    site.pages["/"] = SAVE + form("/save", "Delete")
    result = await replay_with(pressing(*locators), site.url)
    assert (result.error.code, site.saved) == ("target_ambiguous", [])


async def test_a_failure_says_where_what_was_expected_and_what_was_seen(replay_with, site):
    site.pages |= {"/": SAVE, "/save": "The record is locked"}
    result = await replay_with({"steps": [click("Save", "Saved", timeout_s=2)]}, site.url)
    error = result.error
    assert (error.code, error.step, error.expected) == (
        "expectation_failed",
        "save",
        'text "Saved"',
    )
    assert "The record is locked" in error.observed
    assert (Path(result.evidence) / error.screenshot).read_bytes().startswith(b"\x89PNG")
    assert verify(result.evidence) == []


async def test_a_value_that_the_page_changed_after_the_fill_is_not_sent(replay_with, site):
    wipe = "<label>City <input oninput=\"this.form.name.value = ''\"></label>"
    site.pages["/"] = form("/save", "Save", f"<label>Name <input name=name></label>{wipe}")
    steps = [fill("Name", "Ann"), fill("City", "Oslo"), click("Save", "Saved")]
    result = await replay_with({"steps": steps}, site.url)
    assert (result.error.code, site.saved) == ("value_rejected", [])


@pytest.fixture
def behind_login(site):
    def log_in(request):
        right = request.form["pw"] == "pw-canary"
        return redirect("/", **({"Set-Cookie": "in=1"} if right else {}))

    screen = "Sign in" + form("/login", "Go", "<label>Password <input name=pw></label>")
    site.pages["/login"] = log_in
    site.pages["/"] = lambda request: SAVE if request.headers["Cookie"] else screen
    steps = [fill("Password", "{secrets.pw}"), click("Go")]
    login = {"when": {"text": "Sign in"}, "steps": steps}
    return {"base_url": site.url, "secrets": {"pw": {"env": "PW"}}, "login": login}


async def test_a_wrong_password_is_tried_once(replay_with, site, behind_login):
    result = await replay_with({"steps": [click("Save")]}, behind_login, env={"PW": "wrong"})
    assert result.error.code == "login_failed"
    assert len(site.received("/login")) == 1


async def test_no_secret_or_sensitive_value_reaches_the_evidence(replay_with, site, behind_login):
    site.pages["/save"] = lambda request: redirect(f"/shown?q={request.form['name']}")
    site.pages["/shown"] = "NAME-CANARY pw-canary <table><tr><td>IBAN<td>iban-canary</table>"
    capability = {
        "inputs": {"name": {"sensitive": True}},
        "outputs": {"iban": {"sensitive": True}},
        "steps": [
            fill("Name", "{name}"),
            click("Save", "Saved {name}", timeout_s=2),
            read("IBAN", "iban"),
        ],
    }
    result = await replay_with(
        capability,
        behind_login,
        {"name": "name-canary"},
        env={"PW": "pw-canary"},
        screenshot_each_step=True,
    )
    assert "IBAN" in result.error.observed
    assert "canary" not in result.model_dump_json().lower()
    for path in Path(result.evidence).iterdir():
        assert b"canary" not in path.read_bytes().lower(), path
