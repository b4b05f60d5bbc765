"""Third-party widgets and hand-made ones are worked with plain steps. The server says what came."""

import json

import pytest

from deskhand.capabilities.model.profile import AppProfile
from deskhand.capabilities.secrets import Secrets
from support import npm
from support.shapes import click, fill, form, page, read, sees, select, step
from support.site import Site

pytestmark = pytest.mark.slow

SAVE = click("Save", **sees("Saved"), timeout_s=30)
SORTABLE = ["sortablejs/Sortable.min.js"]
AG_GRID = ["ag-grid-community/dist/ag-grid-community.min.js"]
TABULATOR = ["tabulator-tables/dist/js/tabulator.min.js", "tabulator-tables/dist/css/tabulator.css"]
CHOICES = [f"choices.js/public/assets/{f}" for f in ("scripts/choices.js", "styles/choices.css")]
TOM_SELECT = ["tom-select/dist/js/tom-select.complete.js", "tom-select/dist/css/tom-select.css"]
CODEMIRROR = ["codemirror/lib/codemirror.js", "codemirror/lib/codemirror.css"]
ACE = ["ace-builds/src-min-noconflict/ace.js"]
QUILL = ["quill/dist/quill.js", "quill/dist/quill.snow.css"]
JSPREADSHEET = [
    *(f"jsuites/dist/jsuites.{kind}" for kind in ("js", "css")),
    *(f"jspreadsheet-ce/dist/{file}" for file in ("index.js", "jspreadsheet.css")),
]
DATATABLES = [
    "jquery/dist/jquery.min.js",
    "datatables.net/js/dataTables.min.js",
    "datatables.net-scroller/js/dataTables.scroller.min.js",
    "datatables.net-dt/css/dataTables.dataTables.css",
]
CODE = "def f(a):\n    return [a, 'é']\n" + "".join(f"x{n} = {n}\n" for n in range(80)) + "end"
ROWS = "Array.from({length: 300}, (_, n) => ({name: 'Item ' + (n + 1), qty: 'q' + (n + 1)}))"


def saving(body, script, state="''"):
    """A page whose Save button also sends the value of the JavaScript in `state`."""
    on_submit = f"document.forms[0].onsubmit = (e) => {{ e.target.state.value = {state} }}"
    inside = form(f"{body}<input type=hidden name=state>")
    return f"<!doctype html>{inside}<script>{script};{on_submit}</script>"


def drag(source, onto):
    return step("drag", {"text": source}, to={"text": onto})


def sortable(options):
    items = "".join(f"<li style='padding:9px'>{name}" for name in "ABCD")
    order = "[...list.children].map((li) => li.innerText).join('')"
    return saving(f"<ul id=list>{items}</ul>", f"new Sortable(list, {options})", order)


def ag_grid(rows=ROWS, pinned="null", columns=0):
    fillers = json.dumps([{"field": f"c{n}"} for n in range(columns)])
    script = f"""const rows = {rows}, edits = [];
      agGrid.createGrid(grid, {{rowData: rows, onCellValueChanged: (e) => edits.push(
        e.data.name + '=' + e.newValue), columnDefs: [{{field: 'name', pinned: {pinned}}},
        ...{fillers}, {{field: 'qty', editable: true}}]}})"""
    return saving("<div id=grid class=ag-theme-quartz style=height:400px></div>", script, "edits")


def tabulator():
    script = f"""const edits = [];
      new Tabulator('#grid', {{height: 400, data: {ROWS},
        columns: [{{title: 'Name', field: 'name'}},
        {{title: 'Qty', field: 'qty', editor: 'input'}}]}})
      .on('cellEdited', (cell) => edits.push(cell.getData().name + '=' + cell.getValue()))"""
    return saving("<div id=grid></div>", script, "edits")


def jspreadsheet():
    """It draws 100 rows, and swaps 30 of them whenever an end is reached."""
    script = f"""const edits = [], rows = {ROWS};
      jspreadsheet(grid, {{data: rows.map(Object.values), lazyLoading: true, tableOverflow: true,
        tableHeight: '300px', allowManualInsertRow: false,
        columns: [{{title: 'Name', width: 150}}, {{title: 'Qty'}}],
        onchange: (_, __, x, y, value) => edits.push(rows[y].name + '=' + value)}})"""
    return saving("<div id=grid></div>", script, "edits")


def datatables():
    script = f"""new DataTable('#grid', {{data: {ROWS}, scrollY: 300, scroller: true, order: [],
      columns: [{{title: 'Name', data: 'name'}}, {{title: 'Qty', data: 'qty'}}]}})"""
    return saving("<table id=grid style=width:100%><tfoot><tr><th>All<th>9</table>", script)


def choices(attributes="", options="{}", selected=""):
    body = (
        f"<label for=c>City</label><select id=c name=city {attributes}><option value=b {selected}>"
        "Bergen<option value=o>Oslo<option value=t>Tromsø</select>"
    )
    return saving(body, f"const widget = new Choices(c, {options})", "widget.getValue(true)")


def tom_select(attributes):
    body = (
        f"<label for=c>City</label><select id=c name=city {attributes}><option value=b selected>"
        "Bergen<option value=o>Oslo<option value=t>Tromsø</select>"
    )
    return saving(body, "new TomSelect(c, {plugins: ['remove_button']})", "c.tomselect.items")


def boxes(label):
    box = "<input maxlength=1 size=1 oninput='this.nextElementSibling?.focus()'>"
    state = "[...code.children].map((box) => box.value).join('')"
    return saving(f"{label}<div id=code>{box * 6}</div>", "", state)


def state(value, **more):
    return {"saved": {"state": value, **more}}


LINES = (
    "<table><tr><td>Customer<td><input name=customer></table><table><tr><th>Item<th>Qty"
    + "".join(f"<tr><td>Line<td><input name=q{n}>" for n in (1, 2, 3))
    + "<tr><td>Total<td>0</table>"
)
DROP_ZONE = (
    "<p draggable=true ondragstart=\"event.dataTransfer.setData('text', 'card')\">Card</p>"
    "<div style=height:1500px></div><p ondragover='event.preventDefault()' "
    "ondrop=\"event.preventDefault(); window.got = event.dataTransfer.getData('text')\">Done</p>"
)
MENU = (
    "<p oncontextmenu='menu.hidden = false; return false'>Report</p>"
    "<p id=menu hidden onclick=\"window.got = 'renamed'\">Rename</p>"
)
PANE = "<div id=pane style='height:100px;overflow:auto'><p style=height:900px>Terms<p>End</div>"
GROWING = """let n = 0;
  const more = () => { for (let i = 0; i < 40 && n < 120; i++) list.insertRow().innerHTML =
    `<td>Item ${++n}<td><a href=# onclick="window.got = ${n}">Open</a>` };
  more(); onscroll = () => scrollY + innerHeight > document.body.scrollHeight - 50 && more()"""
EDITABLE_CELL = """cell.ondblclick = () => {
  cell.innerHTML = '<input>'; cell.firstChild.focus();
  cell.firstChild.onblur = (e) => { cell.textContent = e.target.value } }"""
COVERED = (
    "<label for=c>City</label><div style=position:relative><select id=c name=city><option>Bergen"
    "<option>Oslo</select><div role=combobox style='position:absolute;inset:0;background:#fff'>"
    "Bergen</div></div>"
)
SLOW = {"timeout_s": 40}

WIDGETS = {
    "a context menu": ([], page(
        saving(MENU, "", "got"), step("right_click", {"text": "Report"}), click("Rename"), SAVE,
        **state("renamed"))),
    "HTML drag and drop, a scroll apart": ([], page(
        saving(DROP_ZONE, "", "got"), drag("Card", "Done"), SAVE, **state("card"))),
    "a sortable list": (SORTABLE, page(sortable("{}"), drag("A", "C"), SAVE, **state("BCAD"))),
    "a list that follows the pointer": (SORTABLE, page(
        sortable("{forceFallback: true, animation: 150}"), drag("D", "B"), SAVE, **state("ADBC"))),
    "the wheel": ([], page(
        saving(PANE, "", "pane.scrollTop"), step("scroll", {"css": "#pane"}, "300"), SAVE,
        **state("300"))),
    "scrolling into view": ([], page(
        saving(PANE, "", "pane.scrollTop > 800"), step("scroll", {"text": "End"}), SAVE,
        **state("true"))),
    "lines by number": ([], page(
        form(LINES), fill("Qty", "2", row_number=2), fill("Qty", "9", row_number="last"), SAVE,
        saved={"customer": "", "q1": "", "q2": "2", "q3": "9"})),
    "a row that loads on scrolling": ([], page(
        saving("<table id=list></table>", GROWING, "got"), click("Open", row="Item 117", **SLOW),
        SAVE, **state("117"))),
    "a hand-made cell editor in a form": ([], page(
        saving("<table><tr><th>Name<th>Qty<tr><td>Bolt<td id=cell>1</table>", EDITABLE_CELL,
               "cell.innerText"),
        fill("Qty", "7", row="Bolt"), SAVE, **state("7"))),
    "a virtual grid": (AG_GRID, page(
        ag_grid(), fill("Qty", "7", row="Item 250", **SLOW),
        read("Name", "last", row_number="last", **SLOW), SAVE,
        outputs={"last": "Item 300"}, **state("Item 250=7"))),
    "an undrawn twin of a row": (AG_GRID, page(
        ag_grid(f"[...{ROWS}.slice(0, 80), {{name: 'Item 2'}}]"),
        fill("Qty", "7", row="Item 2", **SLOW), error="target_ambiguous")),
    "long: only a row that no scrolling finds is hidden": (AG_GRID, page(
        ag_grid(), step("wait", expect={"hidden": {"text": "q900"}, "row": "Item 900"}, **SLOW),
        SAVE | {"if": {"hidden": {"text": "q290"}, "row": "Item 290"}})),
    "long: pinned and undrawn columns": (AG_GRID, page(
        ag_grid(pinned="'left'", columns=20), fill("Qty", "7", row="Item 90", **SLOW),
        read("Qty", "qty", row_number=120, **SLOW), SAVE,
        outputs={"qty": "q120"}, **state("Item 90=7"))),
    "long: another virtual grid": (TABULATOR, page(
        tabulator(), fill("Qty", "7", row="Item 250", **SLOW),
        read("Name", "name", row_number=120, **SLOW), SAVE,
        outputs={"name": "Item 120"}, **state("Item 250=7"))),
    "a grid that swaps its rows": (JSPREADSHEET, page(
        jspreadsheet(), fill("Qty", "7", row_number=150, **SLOW),
        read("Name", "last", row_number="last", **SLOW), SAVE,
        outputs={"last": "Item 300"}, **state("Item 150=7"))),
    "long: back to rows that were swapped out": (JSPREADSHEET, page(
        jspreadsheet(), fill("Qty", "7", row_number="last", **SLOW),
        read("Name", "second", row_number=2, **SLOW), read("Qty", "far", row="Item 260", **SLOW),
        fill("Qty", "8", row="Item 5", **SLOW), SAVE,
        outputs={"second": "Item 2", "far": "q260"}, **state("Item 300=7,Item 5=8"))),
    "a header in a table of its own": (DATATABLES, page(
        datatables(), read("Qty", "far", row="Item 250", **SLOW),
        read("Name", "last", row_number="last", **SLOW),
        outputs={"far": "q250", "last": "Item 300"})),
    "a select inside its widget": (CHOICES, page(
        choices(), select("City", "Tromsø"), SAVE, **state("t", city="t"))),
    "a multiple select inside its widget": (CHOICES, page(
        choices("multiple", "{removeItemButton: true}", "selected"), select("City", "Oslo"),
        select("City", "Tromsø"), SAVE, **state("o,t", city="t"))),
    "a multiple select whose search box has the label": (TOM_SELECT, page(
        tom_select("multiple"), select("City", "Oslo"), select("City", "Tromsø"), SAVE,
        **state("o,t", city="t"))),
    "long: a select whose search box has the label": (TOM_SELECT, page(
        tom_select(""), select("City", "Oslo"), SAVE, **state("o", city="o"))),
    "a select under its widget": ([], page(
        form(COVERED), select("City", "Oslo"), SAVE, saved={"city": "Oslo"})),
    "a code editor": (CODEMIRROR, page(
        saving("<label for=t>Script</label><textarea id=t>old</textarea>",
               "const editor = CodeMirror.fromTextArea(t, {lineNumbers: true})",
               "JSON.stringify(editor.getValue())"),
        fill("Script", CODE), SAVE, **state(json.dumps(CODE, ensure_ascii=False)))),
    "long: another code editor": (ACE, page(
        saving("<p>Script</p><div id=t style=height:200px>old</div>", "const editor = ace.edit(t)",
               "JSON.stringify(editor.getValue())"),
        fill("Script", CODE), SAVE, **state(json.dumps(CODE, ensure_ascii=False)))),
    "a rich-text editor below its tools": (QUILL, page(
        saving("<label>Title</label><div id=a></div><label>Notes</label><div id=b>old</div>",
               "const both = [a, b].map((el) => new Quill(el, {theme: 'snow'}))",
               "both.map((editor) => editor.getText().trim())"),
        fill("Notes", "Call Ann"), SAVE, **state(",Call Ann"))),
    "words that label no editor": ([], page(
        saving("<p>Title</p><p>Notes</p><div contenteditable>old</div>", ""),
        fill("Title", "x", timeout_s=1), error="target_not_found")),
    "six boxes": ([], page(
        boxes("<label>Code</label>"), fill("Code", "120934"), SAVE, **state("120934"))),
    "six boxes and five digits": ([], page(
        boxes("<p>Code</p>"), fill("Code", "12093"), SAVE, error="value_rejected")),
}  # fmt: skip


@pytest.fixture(scope="module")
async def stage(browser):
    with Site() as site:
        profile = AppProfile(schema_version=1, app="app", base_url=site.url)
        surface = await browser.open_session(profile, Secrets(profile))
        yield site, surface
        await surface.close()


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.long] * n.startswith("long")) for n in WIDGETS]
)
async def test_the_server_gets_what_was_meant_or_nothing(name, stage, replay_with):
    (site, surface), (files, shape) = stage, WIDGETS[name]
    site.requests = []
    site.pages["/"] = "<!doctype html>" + npm.serve(site, *files) + shape.pages["/"]

    result = await replay_with(shape.capability(), site.url, surface=surface)

    assert (result.error and result.error.code) == shape.error, result.error
    saved = [{k: v for k, v in sent.items() if k != "search_terms"} for sent in site.saved]
    assert saved == ([] if shape.saved is None else [shape.saved])
    assert result.outputs == shape.outputs
