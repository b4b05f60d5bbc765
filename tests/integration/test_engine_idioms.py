"""Capabilities as people write them, each in a way that the format allows."""

import pytest

from support.steps import Books, click, fill, form, read

LINES = {"type": "list", "fields": {"n": {}, "note": {"required": False}}}


def each(*steps, **more):
    return {"id": "all", "action": "each", "value": "{lines}", "as": "line", "steps": steps, **more}


async def test_a_loop_stops_in_doubt_at_a_commit_that_nothing_proves(replay_with, site):
    books = Books(site)
    capability = {
        "inputs": {"lines": LINES},
        "steps": [each(fill("Item", "{line.n}"), click("A", commit=True))],
        "success": {"text": "Saved a2."},
    }
    result = await replay_with(capability, site.url, {"lines": [{"n": 1}, {"n": 2}]}, commit=True)
    assert (result.status, result.written, books.written) == ("in_doubt", "unknown", ["a1"])


async def test_a_commit_may_leave_its_check_to_a_wait(replay_with, site):
    books = Books(site)
    steps = [click("A", commit=True), {"id": "w", "action": "wait", "expect": {"text": "Saved"}}]
    result = await replay_with({"steps": steps}, site.url, commit=True)
    assert (result.status, result.written, books.written) == ("success", "all", ["a"])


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


async def test_paging_through_a_list_that_has_one_page_clicks_nothing(replay_with, site):
    site.pages["/"] = "The only page"
    steps = [click("Next", timeout_s=3)]
    loop = {"id": "on", "action": "repeat", "steps": steps, "until": {"hidden": {"text": "Next"}}}
    assert (await replay_with({"steps": [loop]}, site.url)).status == "success"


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


async def test_an_output_may_bear_the_name_of_the_input_that_it_echoes(replay_with, site):
    site.pages["/"] = "<table><tr><td>Total<td>$5.00</table>"
    capability = {
        "inputs": {"amount": {"type": "decimal"}},
        "outputs": {"amount": {"type": "decimal", "equals": "{amount}"}},
        "steps": [read("Total", "amount")],
    }
    assert (await replay_with(capability, site.url, {"amount": 5})).outputs == {"amount": "5.00"}


async def test_a_line_break_in_a_typed_value_does_not_send_the_form(replay_with, site):
    site.pages["/"] = form("/save", "Save", "<label>Name <input name=name></label>")
    capability = {"inputs": {"name": {}}, "steps": [fill("Name", "{name}", action="type")]}
    result = await replay_with(capability, site.url, {"name": "Ann\nLee"})
    assert (result.error and result.error.code, site.saved) == ("value_rejected", [])
