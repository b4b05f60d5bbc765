"""Where a run starts after its login, slow apps, and one-time codes."""

import asyncio

import pyotp
import pytest

from deskhand.capabilities.model.capability import Capability
from deskhand.capabilities.runs.progress import Progress
from deskhand.capabilities.runs.result import ErrorInfo
from deskhand.jobs.replay.job import Again
from deskhand.jobs.replay.retry import retry_or_end
from support.memory_site import form
from support.steps import click, fill

TASK = {"steps": [click("Save", "Saved")]}
HOME = [form("/save", "Save")]
SCREEN = ["Sign in", form("/in", "Go", "Password")]


def profile_of(site, source=None):
    login = {"when": {"text": "Sign in"}, "steps": [fill("Password", "{secrets.pw}"), click("Go")]}
    return {"base_url": site.url, "secrets": {"pw": source or {"env": "PW"}}, "login": login}


@pytest.mark.parametrize(("has_address", "logins"), [(True, 1), (False, 2)])
def test_an_entry_on_the_login_page_starts_where_the_login_ends(
    replay_with, site, has_address, logins
):
    site.pages["/"] = SCREEN
    site.pages["/in"] = lambda request: HOME if has_address or request.method == "POST" else SCREEN
    result = replay_with(TASK, profile_of(site), env={"PW": "right"})
    assert (result.status, len(site.saved)) == ("success", 1), result.error
    assert len(site.received("/in", "POST")) == logins


def test_a_refusal_on_a_page_of_its_own_is_not_sent_twice(replay_with, site):
    site.pages |= {"/": SCREEN, "/in": "Wrong password"}
    result = replay_with(TASK, profile_of(site), env={"PW": "wrong"})
    assert (result.error.code, len(site.received("/in", "POST"))) == ("login_failed", 1)


@pytest.mark.parametrize(("delay", "code"), [(20, None), (500, "timeout")])
def test_a_slow_login_is_waited_for_and_not_blamed_on_the_secrets(replay_with, site, delay, code):
    async def log_in(_):
        await asyncio.sleep(delay)
        site.pages["/"] = HOME
        return HOME

    site.pages |= {"/": SCREEN, "/in": log_in}
    result = replay_with(TASK, profile_of(site), env={"PW": "right"})
    assert (result.error and result.error.code) == code


def test_a_time_out_before_any_write_gets_another_attempt():
    capability = Capability.model_validate({"schema_version": 1, "id": "a", "app": "a", **TASK})
    error = ErrorInfo(code="timeout", message="Too slow.")
    assert isinstance(retry_or_end(Progress(), error, capability), Again)


def test_logins_one_after_another_never_share_a_code(replay_with, site):
    def log_in(_):
        site.pages["/"] = HOME
        return HOME

    seed = pyotp.random_base32()
    site.pages["/in"] = log_in
    for _ in range(3):
        site.pages["/"] = SCREEN
        profile = profile_of(site, {"totp_env": "SEED"})
        assert replay_with(TASK, profile, env={"SEED": seed}).status == "success"
    assert len({sent.form["password"] for sent in site.received("/in")}) == 3
