"""Fallback locators, checks, outcomes, interruptions and deadlines."""

import pytest

from support.memory_site import form, labelled
from support.site import Reply
from support.steps import click, fill, read

SAVE = [form("/save", "Save", "Name")]


def pressing(*locators, **more):
    return {"steps": [{**click("Save", "Saved"), "target": locators, **more}]}


def test_a_fallback_does_not_beat_a_first_locator_that_comes_late(replay_with, site):
    def save_comes_late(page):
        page.set_timer(0.3, lambda: page.show(*page.nodes, form("/save", "Save")(page)))
        return form("/wrong", "Delete")(page)

    site.pages["/"] = [save_comes_late]
    result = replay_with(pressing({"text": "Save"}, {"role": "button"}), site.url)
    assert (result.status, site.received("/wrong")) == ("success", [])


@pytest.mark.parametrize("name", ["Delete all", "Post"])
def test_a_fallback_does_not_lead_to_another_control(replay_with, site, name):
    site.pages["/"] = [form("/save", name)]
    steps = [*pressing({"text": "Save"}, {"role": "button"})["steps"], click("Post")]
    result = replay_with({"steps": steps}, site.url)
    assert (result.error.code, site.saved) == ("target_ambiguous", [])


def test_an_error_page_is_no_success_whatever_the_conditions_say(replay_with, site):
    site.pages |= {"/": SAVE, "/save": Reply("Oops", 500)}
    result = replay_with({"steps": [click("Save")], "success": {"url": "/save"}}, site.url)
    assert result.error.code == "app_error"


@pytest.mark.parametrize(("shown", "code"), [("$1,250.00", None), ("$125.00", "output_mismatch")])
def test_an_output_is_compared_by_type(replay_with, site, shown, code):
    site.pages["/"] = [labelled("Total", shown)]
    capability = {
        "inputs": {"amount": {"type": "decimal"}},
        "outputs": {"total": {"type": "decimal", "equals": "{amount}"}},
        "steps": [read("Total", "total")],
    }
    result = replay_with(capability, site.url, {"amount": "1250"})
    assert (result.error and result.error.code) == code
    assert result.outputs == ({} if code else {"total": "1250.00"})


@pytest.mark.parametrize("sensitive", [None, "input", "output"])
def test_a_mismatch_names_both_values_unless_one_is_sensitive(replay_with, site, sensitive):
    site.pages["/"] = [labelled("City", "Bergen")]
    capability = {
        "inputs": {"city": {"sensitive": sensitive == "input"}},
        "outputs": {"stored": {"equals": "{city}", "sensitive": sensitive == "output"}},
        "steps": [read("City", "stored")],
    }
    message = replay_with(capability, site.url, {"city": "Oslo"}).error.message
    assert message == (
        'For the output "stored", the app shows another value than the input "city". The values '
        "are sensitive, so compare them in the app."
        if sensitive
        else 'For the output "stored", the app shows "Bergen", but the input "city" is "Oslo".'
    )


def test_a_mismatch_that_is_cut_short_shows_no_part_of_a_sensitive_input(replay_with, site):
    site.pages["/"] = [labelled("Note", f"{'x' * 68} 4929123456781234")]
    capability = {
        "inputs": {"card": {"sensitive": True}, "note": {}},
        "outputs": {"stored": {"equals": "Note: {note}"}},
        "steps": [read("Note", "stored")],
    }
    error = replay_with(capability, site.url, {"card": "4929123456781234", "note": "hi"}).error
    assert "4929" not in error.message
    assert error.message.endswith('but it should be "Note: hi".')


def test_an_outcome_wins_over_the_expectation_and_reads_its_outputs(replay_with, site):
    site.pages |= {"/": SAVE, "/save": ["Not Saved", labelled("Reason", "On hold")]}
    capability = {
        "outputs": {"why": {}},
        "steps": [click("Save", "Saved")],
        "outcomes": {"refused": {"when": {"text": "Not saved"}, "steps": [read("Reason", "why")]}},
    }
    result = replay_with(capability, site.url)
    assert (result.outcome, result.outputs) == ("refused", {"why": "On hold"})


def test_recovery_from_an_interruption_is_bounded(replay_with, site):
    site.pages["/"] = ["Notice", form("/", "Dismiss")]
    notice = {"when": {"text": "Notice"}, "do": [click("Dismiss")], "max": 2}
    result = replay_with({"steps": [click("Save")], "interruptions": {"n": notice}}, site.url)
    assert result.error.code == "interruption_persisted"
    assert len(site.received("/", "POST")) == 2


@pytest.mark.parametrize(
    ("given", "sent"), [({}, ""), ({"rush": "no"}, ""), ({"rush": "yes"}, "R")]
)
def test_a_step_can_depend_on_an_input(replay_with, site, given, sent):
    site.pages["/"] = SAVE
    steps = [
        fill("Name", "R", **{"if": {"given": "rush", "equals": "true"}}),
        click("Save", "Saved"),
    ]
    capability = {"inputs": {"rush": {"type": "boolean", "required": False}}, "steps": steps}
    replay_with(capability, site.url, given)
    assert site.saved == [{"name": sent}]


@pytest.mark.parametrize("limits", [({"timeout_s": 1}, {}), ({"timeout_s": 99}, {"timeout_s": 3})])
def test_an_app_that_never_answers_meets_a_deadline(replay_with, site, limits):
    site.pages |= {"/": SAVE, "/save": site.never}
    result = replay_with({"steps": [click("Save", "Saved", **limits[0])], **limits[1]}, site.url)
    assert (result.error.code, result.error.retry_safe) == ("timeout", True)
