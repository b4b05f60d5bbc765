"""Policy on commits and loops, and the limit on actions."""

import pytest

from support.memory_site import form
from support.steps import click

REST = {"id": "rest", "effect": "allow"}


@pytest.fixture
def under(replay_with, site):
    def run(when, *steps, effect="deny", policy=None, **options):
        rules = [{"id": "rule", "when": when, "effect": effect}, REST]
        profile = {"base_url": site.url, "policy": {"rules": rules, **(policy or {})}}
        return replay_with({"steps": steps}, profile, **options)

    return run


def test_a_commit_whose_request_is_denied_wrote_nothing(under, site):
    site.pages["/"] = [form("/save", "Save")]
    result = under({"method": "POST"}, click("Save", "Saved", commit=True), commit=True)
    assert (result.status, result.written, site.received()) == ("failure", "none", [])


def test_max_actions_stops_a_loop(under, site):
    site.pages["/"] = [form("/", "Again")]
    loop = {"id": "loop", "action": "repeat", "steps": [click("Again")], "until": {"text": "End"}}
    result = under({"action": "hover"}, loop, policy={"max_actions": 3})
    assert result.error.code == "policy_denied"
    assert len(site.received("/", "POST")) == 3


def test_a_rule_on_a_loop_is_applied(under, site):
    site.pages["/"] = [form("/save", "Save")]
    loop = {"id": "loop", "action": "repeat", "steps": [click("Save")], "until": {"text": "Saved"}}
    result = under({"action": "repeat"}, loop)
    assert (result.error and result.error.code, site.received()) == ("policy_denied", [])
