"""Loops are compiled from the trail of steps, whoever took them."""

import json

import pytest

from support import npm
from support.discovery import ScriptedPlanner

NAMES = [f"Name {letter}" for letter in "ABCDEFG"]
READ = ("read", "table", {"output": "people"})
GOAL = 'Read the people at "People"'


def paged(site, name="Next", key="page", cards=False):
    def page(request):
        number = int(request.form.get(key, 1))
        names = NAMES[3 * number - 3 : 3 * number]
        rows = "<table><tr><th>Name<th>City" + "".join(f"<tr><td>{n}<td>Bern" for n in names)
        boxes = "".join(f"<div class=card><h3>{n}</h3><p class=city>Bern</div>" for n in names)
        listing = f"<div id=cards>{boxes}</div>" if cards else f"{rows}</table>"
        pager = f"<a href=/?{key}={number + 1}>{name}</a>" if number < 3 else ""
        return f"<h1>People</h1>{listing}<p>Page {number} of 3 {pager}"

    site.pages["/"] = page


@pytest.fixture
def learn(site, discover_with):
    async def learned(goal, *inputs, **more):
        found = await discover_with(goal, site.url, *inputs, **more)
        assert found.result.status == "success", found.result.error
        return found.capability

    return learned


@pytest.fixture
def replay(site, replay_with):
    async def outputs(capability, inputs=None):
        result = await replay_with(capability, site.url, inputs, commit=True)
        assert result.status == "success", result.error
        return result.outputs

    return outputs


async def test_cards_are_read_as_items_from_every_page(site, learn, replay):
    paged(site, cards=True)

    learned = await learn(GOAL, outputs=["people"])

    assert await replay(learned) == {"people": [{"title": n, "city": "Bern"} for n in NAMES]}


async def test_a_person_who_ends_on_the_last_page_still_teaches_the_whole_list(site, learn, replay):
    paged(site)

    async def person(hands):
        await hands.click("Next")
        await hands.click("Next")

    learned = await learn(GOAL, outputs=["people"], mode="record", person=person)

    assert [one["name"] for one in (await replay(learned))["people"]] == NAMES


async def test_part_of_a_list_is_refused_until_its_unknown_pager_is_shown(site, learn, replay):
    paged(site, "Seuraava", "sivu")
    planner = ScriptedPlanner([READ, ("done", None), ("click", "Seuraava"), READ])

    learned = await learn(GOAL, planner=planner)

    assert 'says "Page 1 of 3"' in planner.feedback[0]
    assert [one["name"] for one in (await replay(learned))["people"]] == NAMES


async def test_a_task_returns_every_page(site, discover_with):
    paged(site)

    found = await discover_with(GOAL, site.url, outputs=["people"], mode="task")

    assert [one["name"] for one in found.result.outputs["people"]] == NAMES


ROW = "<tr><td><input name=product_#></td><td><input name=quantity_#></td></tr>"
BOX = (
    "<div><input name=l-#-product placeholder=Product><input name=l-#-n placeholder=Quantity></div>"
)
TABLE = "<table><thead><tr><th>Product<th>Quantity<tbody id=lines></table>"


def order_form(site, grid, line, ready):
    """A form with `ready` lines and a button for more. Returns each saved order's entries."""
    orders = []
    site.pages["/"] = f"""<h1>New order</h1><form method=post action=/save>{grid}
        <button type=button onclick=add()>Add line</button><button>Save</button></form><script>
        const add = () => lines.insertAdjacentHTML(
            "beforeend", {json.dumps(line)}.replaceAll("#", lines.children.length));
        for (let n = 0; n < {ready}; n++) add();</script>"""
    site.pages["/save"] = lambda r: orders.append(list(r.form.values())) or "<h1>Order saved</h1>"
    return orders


def lines(*pairs):
    return {"lines": [{"product": product, "quantity": count} for product, count in pairs]}


TWO, THREE = lines(("Bolt", 4), ("Nut", 4)), lines(("Pin", 1), ("Pin", 2), ("Cog", 3))


@pytest.mark.parametrize(
    ("grid", "line", "ready", "sample"),
    [
        pytest.param("<div id=lines></div>", BOX, 1, TWO, id="boxes, one ready"),
        pytest.param(TABLE, ROW, 0, lines(("Bolt", 4)), id="rows, from one item"),
    ],
)
async def test_rules_learns_lines(grid, line, ready, sample, site, learn, replay):
    orders = order_form(site, grid, line, ready)

    learned = await learn('Save an order, until "Order saved"', sample, THREE, commit=True)
    await replay(learned, THREE)

    assert orders[1:] == [["Pin", "1", "Pin", "2", "Cog", "3"]]


async def test_a_person_teaches_lines_that_share_a_value(site, learn, replay):
    orders = order_form(site, TABLE, ROW, 1)

    async def person(hands):
        for number, (product, count) in enumerate((("Bolt", "4"), ("Nut", "4"))):
            if number:
                await hands.click("Add line")
            for name, text in (("product", product), ("quantity", count)):
                await hands.point("click", {"css": f"[name={name}_{number}]"})
                await hands.send("text", text=text)
        await hands.click("Save")

    learned = await learn("Save an order", TWO, THREE, mode="record", person=person, commit=True)
    await replay(learned, THREE)

    assert orders == [["Bolt", "4", "Nut", "4"], ["Pin", "1", "Pin", "2", "Cog", "3"]]


async def test_only_fields_that_can_be_used_are_offered_and_by_their_own_labels(
    site, learn, replay
):
    site.pages["/"] = """<h1>Bill</h1><p><b>Ticket:</b> <span>T-4711</span>
        <table><tr><td><input type=checkbox><th>On Hold<td><input type=checkbox><th>Printed</table>
        <table><tr><th>Amount<th>Memo<tr><td><input name=amount_1><td><input name=memo_1>
          <tr><td><input name=amount_2><td><input name=memo_2></table>
        <p><input aria-label=Twin><input aria-label=Twin>
        <div><label>Notes</label><div><button>B</button></div>
          <div contenteditable style="height:40px"></div></div>"""
    script = [("read", "Ticket", {"output": "ticket"}), ("fill", "Amount", {"value": "{amount}"})]
    planner = ScriptedPlanner([*script, ("fill", "Notes", {"value": "T-4711"})])

    learned = await learn('Stop at "Bill"', {"amount": "5.00"}, {"amount": "6.00"}, planner=planner)

    offered = [item.name for item in planner.prompts[0].items if item.kind == "field"]
    assert offered == ["On Hold", "Printed", "Amount", "Memo", "Amount", "Memo", "Notes"]
    assert planner.feedback == []
    assert [step.value for step in learned.steps] == [None, "{amount}", "{ticket}"]


async def test_a_banner_that_is_gone_by_the_end_still_proves_the_write(site, learn, replay):
    saved = []
    site.pages["/save"] = lambda request: saved.append(request.body.decode()) or ""
    site.pages["/"] = """<h1>Memo</h1><label>Text <input id=text></label><p id=note role=status></p>
        <button onclick="fetch('/save', {method: 'POST', body: text.value})
          .then(() => note.textContent = 'Memo saved')">Save</button>
        <label>Filter <input oninput="note.textContent = ''"></label>"""
    script = [("fill", "Text", {"value": "{text}"}), ("click", "Save")]
    planner = ScriptedPlanner([*script, ("fill", "Filter", {"value": "all"})])

    goal = 'Save a memo, until "Memo saved"'
    learned = await learn(goal, {"text": "one"}, {"text": "two"}, planner=planner, commit=True)
    await replay(learned, {"text": "three"})

    assert saved == ["one", "three"]


@pytest.mark.slow
async def test_rules_fills_code_and_rich_text_editors_by_the_words_above_them(site, learn, replay):
    saved = []
    files = ("ace-builds/src-min-noconflict/ace.js", "quill/dist/quill.js")
    site.pages["/save"] = lambda request: saved.append(json.loads(request.body)) or ""
    site.pages["/"] = f"""<!doctype html>{npm.serve(site, *files, "quill/dist/quill.snow.css")}
        <p>Script</p><div id=code style=height:90px></div><label>Notes</label><div id=rich></div>
        <button id=save>Save</button><h2 id=said></h2><script>
        const [one, two] = [ace.edit(code), new Quill(rich, {{theme: "snow"}})];
        save.onclick = () => fetch("/save", {{
            method: "POST", body: JSON.stringify([one.getValue(), two.getText().trim()]),
        }}).then(() => said.textContent = "Job saved");</script>"""
    first, other = {"script": "run(1)", "notes": "Daily"}, {"script": "f(2)", "notes": "Call Ann"}

    learned = await learn('Save a job, until "Job saved"', first, other, commit=True)
    await replay(learned, other)

    assert saved == [["run(1)", "Daily"], ["f(2)", "Call Ann"]]
