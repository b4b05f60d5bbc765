"""Capabilities as people write them, each in a way that the format allows."""

import pytest

from support.steps import click, fill, form

LINES = {"type": "list", "fields": {"n": {}, "note": {"required": False}}}


def each(*steps, **more):
    return {"id": "all", "action": "each", "value": "{lines}", "as": "line", "steps": steps, **more}


async def test_a_loop_narrows_its_steps_and_an_outcome_names_its_item(replay_with, site):
    def table(request):
        sent = request.form.get("n")
        rows = (f"<tr><td>{n}<td>{form(f'/?n={n}', 'Pay')}" for n in "123")
        return f"{'3 is held' if sent == '3' else ''}<table>{''.join(rows)}</table>"

    site.pages["/"] = table
    noted = click("Pay", **{"if": {"given": "line.note"}})
    capability = {
        "inputs": {"lines": LINES},
        "steps": [each(noted, row="{line.n}")],
        "outcomes": {"held": {"when": {"text": "{line.n} is held"}}},
    }
    lines = [{"n": 2, "note": "x"}, {"n": 1}, {"n": 3, "note": "y"}]
    result = await replay_with(capability, site.url, {"lines": lines})
    assert result.outcome == "held"
    assert [request.form["n"] for request in site.received("/", "POST")] == ["2", "3"]


async def test_a_list_picks_several_options(replay_with, site):
    options = "".join(f"<option>{n}" for n in "123")
    site.pages["/"] = form("/save", "Save", f"<select multiple name=n>{options}</select>")
    pick = {"id": "pick", "action": "select", "target": {"css": "select"}, "value": "{lines}"}
    capability = {"inputs": {"lines": LINES}, "steps": [pick, click("Save", "Saved")]}
    await replay_with(capability, site.url, {"lines": [{"n": 1}, {"n": 3}]})
    assert site.received()[0].values() == {"n": ["1", "3"]}


@pytest.mark.parametrize(("last", "code"), [(2, None), (3, "output_mismatch")])
async def test_a_table_is_compared_with_the_list_that_was_entered(replay_with, site, last, code):
    site.pages["/"] = "<table><tr><th>N<tr><td>1<tr><td>2</table>"
    capability = {
        "inputs": {"lines": LINES},
        "outputs": {"shown": {**LINES, "equals": "{lines}"}},
        "steps": [{"id": "r", "action": "read", "target": {"css": "table"}, "output": "shown"}],
    }
    result = await replay_with(capability, site.url, {"lines": [{"n": 1}, {"n": last}]})
    assert (result.error and result.error.code) == code


async def test_a_line_break_in_a_typed_value_does_not_send_the_form(replay_with, site):
    site.pages["/"] = form("/save", "Save", "<label>Name <input name=name></label>")
    capability = {"inputs": {"name": {}}, "steps": [fill("Name", "{name}", action="type")]}
    result = await replay_with(capability, site.url, {"name": "Ann\nLee"})
    assert (result.error and result.error.code, site.saved) == ("value_rejected", [])
