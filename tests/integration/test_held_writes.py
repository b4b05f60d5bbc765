"""A write that no English word gives away waits for approval, and no proof repeats it."""

import pytest

from support.discovery import ScriptedPlanner
from support.shapes import NAME

GOAL = 'Kunde anlegen, until "Gespeichert"'
ANN, BOB = {"name": "Ann Lee"}, {"name": "Bob Roy"}
ENTER_NAME = ("fill", "Name", {"value": "{name}"})
POST = "fetch('{}',{{method:'POST',body:new URLSearchParams({{name:n().value}})}})"
SHOW = ".then(()=>out.textContent='Gespeichert')"
PARTS = f"{NAME}<h2 id=out></h2><script>n=()=>document.querySelector('input')</script>"
AT_ONCE = POST.format("/kunden") + SHOW


def written(site, path="/kunden"):
    return [request.form["name"] for request in site.received(path)]


def pressing(site, script, page=PARTS):
    site.pages |= {"/": f'{page}<button onclick="{script}">Speichern</button>', "/kunden": "ok"}
    return ScriptedPlanner([ENTER_NAME, ("click", "Speichern")])


@pytest.mark.parametrize(
    "script", [AT_ONCE, f"document.title='...';setTimeout(()=>{AT_ONCE},700)"], ids=["now", "later"]
)
async def test_a_scripts_write_waits_for_approval_and_is_made_once(script, site, discover_with):
    stopped = await discover_with(GOAL, site.url, ANN, BOB, planner=pressing(site, script))

    assert (stopped.result.error.code, stopped.result.written) == ("approval_required", "none")
    assert written(site) == []

    planner = pressing(site, script)
    found = await discover_with(GOAL, site.url, ANN, BOB, planner=planner, commit=True)

    assert (found.result.status, found.result.written) == ("success", "all"), found.result.error
    assert [step.id for step in found.capability.commits] == ["speichern"]
    assert written(site) == ["Ann Lee"]


async def test_a_rule_that_denies_commits_also_stops_a_held_request(site, discover_with):
    rules = [
        {"id": "no", "when": {"commit": True}, "effect": "deny"},
        {"id": "rest", "effect": "allow"},
    ]
    planner = pressing(site, AT_ONCE)
    planner.script.append(("give_up", None))

    profile = {"base_url": site.url, "policy": {"rules": rules}}
    found = await discover_with(GOAL, profile, ANN, BOB, planner=planner, commit=True)

    assert "Policy denies" in planner.feedback[0]
    assert (written(site), found.result.written) == ([], "none")


async def test_a_step_that_writes_only_for_the_proofs_inputs_fails_the_proof(site, discover_with):
    script = f"n().value.startsWith('Bob')?{AT_ONCE}:out.textContent='Gespeichert'"

    found = await discover_with(
        GOAL, site.url, ANN, BOB, planner=pressing(site, script), commit=True
    )

    assert (found.capability, written(site)) == (None, [])
    assert 'at step "speichern"' in found.result.error.message


async def test_an_autosave_reaches_the_app_neither_while_learning_nor_in_a_run(
    site, discover_with, replay_with
):
    autosave = f"<script>oninput=()=>{POST.format('/entwurf/7')}</script>"
    planner = pressing(site, AT_ONCE, PARTS + autosave)

    found = await discover_with(GOAL, site.url, ANN, BOB, planner=planner, commit=True)
    result = await replay_with(found.capability, site.url, BOB, commit=True)

    assert (found.capability.block_requests, result.status) == (("/entwurf/*",), "success")
    assert (written(site), written(site, "/entwurf/7")) == (["Ann Lee", "Bob Roy"], [])
