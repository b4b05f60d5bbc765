"""Policy judges what is really on the page, and the app says what reached it."""

import pytest

from support.site import redirect
from support.steps import click, fill, form

REST = {"id": "rest", "effect": "allow"}
ANY_BUTTON = {"id": "go", "action": "click", "target": {"css": "button, a"}}


@pytest.fixture
def under(replay_with, site):
    async def run(when, *steps, effect="deny", policy=None, **options):
        rules = [{"id": "rule", "when": when, "effect": effect}, REST]
        profile = {"base_url": site.url, "policy": {"rules": rules, **(policy or {})}}
        return await replay_with({"steps": steps}, profile, **options)

    return run


@pytest.mark.parametrize(
    ("when", "page"),
    [
        ({"control": "Delete*"}, form("/save", "Delete all")),
        ({"selector": ".danger"}, f"<div class=danger>{form('/save', 'Next')}</div>"),
        ({"url": "/save"}, "<a href=/save>Next</a>"),
        ({"url": "/save"}, form("/save", "Next")),
        ({"method": "POST", "url": "/save"}, form("/save", "Next")),
        ({"method": "DELETE"}, "<button onclick=\"fetch('/save', {method: 'DELETE'})\">N</button>"),
    ],
)
async def test_a_denied_action_never_reaches_the_app(under, site, when, page):
    site.pages["/"] = page
    result = await under(when, ANY_BUTTON, commit=True)
    assert (result.error.code, result.error.retry_safe) == ("policy_denied", True)
    assert site.received() == []


async def test_a_key_is_judged_by_the_control_that_has_the_focus(under, site):
    site.pages["/"] = (
        form("/save", "Delete").replace("<button", "<button id=b") + "<script>b.focus()</script>"
    )
    result = await under({"control": "Delete"}, {"id": "k", "action": "press", "value": "Enter"})
    assert (result.error.code, site.received()) == ("policy_denied", [])


@pytest.mark.parametrize(
    ("options", "status", "written"),
    [({}, "failure", 0), ({"rehearse": True}, "rehearsed", 0), ({"commit": True}, "success", 1)],
)
async def test_a_write_sent_by_enter_waits_for_its_approval(under, site, options, status, written):
    site.pages["/"] = form("/save", "Save", "<label>Name <input name=name></label>")
    steps = fill("Name", "Ann"), {"id": "enter", "action": "press", "value": "Enter"}
    result = await under({"method": "POST"}, *steps, effect="require_approval", **options)
    assert (result.status, len(site.received())) == (status, written)
    assert result.written == ("all" if written else "none")


async def test_a_redirect_to_another_origin_ends_the_run(replay_with, site, other_site):
    site.pages |= {"/": form("/save", "Save"), "/save": redirect(f"{other_site.url}/save")}
    result = await replay_with({"steps": [click("Save", "Saved")]}, site.url)
    assert (result.error.code, other_site.requests) == ("policy_denied", [])


async def test_a_key_is_judged_by_a_focused_control_in_a_shadow_root(under, site):
    site.pages["/"] = (
        "<div id=host></div><script>const root = host.attachShadow({mode: 'open'});"
        f"root.innerHTML = `{form('/save', 'Delete')}`; root.querySelector('button').focus()"
        "</script>"
    )
    result = await under({"control": "Delete"}, {"id": "k", "action": "press", "value": "Enter"})
    assert (result.error and result.error.code, site.received()) == ("policy_denied", [])


async def test_a_rule_whose_selector_is_not_css_stops_the_run(under, site):
    site.pages["/"] = form("/save", "Save")
    result = await under({"selector": "button:contains(Save)"}, click("Save"))
    assert (result.status, site.received()) == ("failure", [])
