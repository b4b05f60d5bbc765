"""A list is read whole, however the page draws it, or the run fails."""

import json
import time

import pytest

from support import npm
from support.site import Reply

pytestmark = pytest.mark.slow

NAME_AND_AMOUNT = {"name": {}, "amount": {"type": "integer"}}
HEAD = "<thead><tr><th>Name<th>Amount</thead>"


def task(fields=NAME_AND_AMOUNT, target="#list", **step):
    read = {"id": "read", "action": "read", "target": [{"css": target}], "output": "rows", **step}
    return {"outputs": {"rows": {"type": "list", "fields": fields}}, "steps": [read]}


def records(count):
    """With long runs of equal rows, which are records all the same."""
    return [
        {"name": "Same", "amount": 5} if 40 <= n < 110 else {"name": f"Row {n}", "amount": n}
        for n in range(count)
    ]


def rows_html(rows):
    return "".join(f"<tr><td>{row['name']}<td>{row['amount']}" for row in rows)


@pytest.fixture
def read_page(site, replay_with):
    async def read(html, capability=None, inputs=None):
        site.pages["/"] = f"<!doctype html>{html}"
        return await replay_with(capability or task(), site.url, inputs)

    return read


def rows_of(result):
    assert result.status == "success", result.error
    return result.outputs["rows"]


def wide(count):
    columns = ["name", *(f"c{n}" for n in range(12)), "amount"]
    data = [{**dict.fromkeys(columns, "x"), **row} for row in records(count)]
    return json.dumps(columns), json.dumps(data)


async def test_a_grid_that_draws_few_of_its_rows_and_columns_is_read_whole(site, read_page):
    columns, data = wide(150)
    tags = npm.serve(site, "ag-grid-community/dist/ag-grid-community.min.js")
    result = await read_page(f"""{tags}
        <div id=list class=ag-theme-quartz style="height:500px;width:1100px"></div>
        <script>agGrid.createGrid(list, {{rowData: {data}, defaultColDef: {{width: 150}},
          columnDefs: {columns}.map((field, n) => ({{field, pinned: n ? null : "left"}}))}})
        </script>""")
    assert rows_of(result) == records(150)


async def test_a_grid_that_numbers_neither_rows_nor_columns_is_read_whole(site, read_page):
    columns, data = wide(150)
    files = ("js/tabulator.min.js", "css/tabulator.min.css")
    tags = npm.serve(site, *(f"tabulator-tables/dist/{file}" for file in files))
    result = await read_page(f"""{tags}<div id=list style="width:1100px"></div>
        <script>new Tabulator("#list", {{data: {data}, height: 400, renderHorizontal: "virtual",
          columns: {columns}.map((field) => ({{field, title: field, width: 200}}))}})</script>""")
    assert rows_of(result) == records(150)


async def test_a_grid_that_has_swapped_out_its_first_rows_is_read_from_its_start(site, read_page):
    files = ("jsuites/dist/jsuites.js", "jspreadsheet-ce/dist/index.js")
    tags = npm.serve(site, *files, "jspreadsheet-ce/dist/jspreadsheet.css")
    capability = task(timeout_s=30)
    to_end = {"action": "hover", "target": [{"label": "Name"}], "row_number": "last"}
    capability["steps"].insert(0, {"id": "end", **to_end, "timeout_s": 40})
    page = f"""{tags}<div id=list></div><script>jspreadsheet(list, {{lazyLoading: true,
        data: {json.dumps(records(170))}.map(Object.values), tableOverflow: true,
        tableHeight: "300px", columns: [{{title: "Name"}}, {{title: "Amount"}}]}})</script>"""
    assert rows_of(await read_page(page, capability)) == records(170)


CODE = "".join(f"def f{n}():\n    return 'é{n}'\n\n" for n in range(150)) + "end"
CODEMIRROR_5 = ("codemirror/lib/codemirror.js", "codemirror/lib/codemirror.css")
CODEMIRROR_6 = (
    "@codemirror/view/dist/index.js",
    "@codemirror/state/dist/index.js",
    "style-mod/src/style-mod.js",
    "w3c-keyname/index.js",
)
ACE = ("ace-builds/src-min-noconflict/ace.js",)
VIEW = (
    "const {{EditorView}} = await import('@codemirror/view');"
    "new EditorView({{doc: code, parent: box, extensions: EditorView.editable.of({})}})"
)
EDITORS = {
    "by its label": (CODEMIRROR_5, "CodeMirror(box, {value: code, lineNumbers: true})", None),
    "read-only": (CODEMIRROR_5, "CodeMirror(box, {value: code, readOnly: true})", "#box"),
    "editable in place": (CODEMIRROR_6, VIEW.format("true"), "#box"),
    "another": (ACE, "ace.edit(box).setValue(code, -1)", None),
    "refused: takes no focus": (CODEMIRROR_6, VIEW.format("false"), "#box"),
    "refused: does not select all": (
        CODEMIRROR_5, "CodeMirror(box, {value: code, extraKeys: {'Ctrl-A': 'goLineStart', "
        "'Cmd-A': 'goLineStart'}})", None),
}  # fmt: skip


@pytest.mark.parametrize("name", EDITORS)
async def test_a_code_editor_that_draws_few_lines_is_read_whole_or_not(site, read_page, name):
    files, script, css = EDITORS[name]
    tags = (npm.import_map if files is CODEMIRROR_6 else npm.serve)(site, *files)
    page = f"""{tags}<p>Script</p><div id=box style=min-height:300px></div>
        <script type=module>const code = {json.dumps(CODE)}; {script};
        box.className += " up"</script>"""
    target = {"css": css} if css else {"label": "Script"}
    steps = [
        {"id": "up", "action": "wait", "expect": [{"visible": [{"css": ".up"}]}], "timeout_s": 30},
        {"id": "read", "action": "read", "target": [target], "output": "code"},
    ]
    result = await read_page(page, {"outputs": {"code": {}}, "steps": steps})
    if name.startswith("refused"):
        assert (result.status, result.error.code) == ("failure", "incomplete_read")
    else:
        assert (result.error, result.outputs) == (None, {"code": CODE})


async def test_a_long_text_is_filled_into_an_editor_that_draws_few_lines(site, read_page):
    page = f"""{npm.import_map(site, *CODEMIRROR_6)}<form method=post action=/save>
        <p>Script</p><div id=box></div><button name=text id=save>Save</button></form>
        <script type=module>import {{EditorView}} from "@codemirror/view";
        const view = new EditorView({{doc: "old", parent: box}});
        save.onclick = () => save.value = JSON.stringify(view.state.doc.toString())</script>"""
    fill = {"action": "fill", "target": [{"label": "Script"}], "value": CODE, "timeout_s": 30}
    save = {"action": "click", "target": [{"text": "Save"}], "expect": [{"text": "Saved"}]}
    result = await read_page(page, {"steps": [{"id": "a", **fill}, {"id": "b", **save}]})
    assert result.error is None
    assert [json.loads(sent["text"]) for sent in site.saved] == [CODE]


@pytest.mark.parametrize(
    ("inside", "verdict"),
    [
        ("<p hidden>Ann</p><button>Add</button>", "empty"),
        ("<h3>Orders</h3><p>Nothing here.</p><p>Try another search.</p>", "noted"),
        ("<ul><li>Ann<li>Bo</ul>", "refused"),
        ("Ann<br>Bo<br>Cy<br>Di<br>Ed", "refused"),
    ],
)
async def test_items_that_match_nothing_are_no_empty_list_if_there_seem_to_be_records(
    read_page, inside, verdict
):
    page = f"<div id=list style=min-height:9px>{inside}</div>"
    result = await read_page(page, task({"name": {}}, items=[{"css": ".card"}]))
    if verdict == "refused":
        assert result.error.code == "target_not_found"
        assert '"items" matches nothing' in result.error.message
    else:
        assert (rows_of(result), "notice" in (result.message or "")) == ([], verdict == "noted")


async def test_items_that_reuse_their_elements_are_read_whole(read_page):
    page = f"""<div id=list style="height:300px;overflow:auto"><div id=room
        style="height:{150 * 20}px;position:relative">{"<p><b></b> <i></i></p>" * 20}</div></div>
        <script>const data = {json.dumps(records(150))};
        (list.onscroll = () => {{
          const first = Math.min(Math.floor(list.scrollTop / 20), 130);
          for (let n = first; n < first + 20; n++) {{
            const el = room.children[n % 20];
            el.style = `position:absolute;margin:0;top:${{n * 20}}px`;
            [el.firstChild.innerText, el.lastChild.innerText] = [data[n].name, data[n].amount];
          }}
        }})()</script>"""
    fields = {
        "name": {"target": [{"css": "b"}]},
        "amount": {"type": "integer", "target": [{"css": "i"}]},
    }
    assert rows_of(await read_page(page, task(fields, items=[{"css": "p"}]))) == records(150)


FEED = f"""<table id=list>{HEAD}<tbody id=rows>{rows_html(records(60))}</table><p id=end>End
    <script>let page = 0;
    new IntersectionObserver(([seen]) => seen.isIntersecting && setTimeout(async () => {{
      const reply = await fetch(`/more?page=${{++page}}`);
      if (reply.ok) rows.insertAdjacentHTML("beforeend", await reply.text());
    }}, 100)).observe(end)</script>"""


async def test_a_table_that_loads_more_on_scrolling_is_read_to_its_end(site, read_page):
    def more(request):
        time.sleep(0.15)
        start = 60 * int(request.form["page"])
        return rows_html(records(540)[start : start + 60])

    site.pages["/more"] = more
    assert rows_of(await read_page(FEED)) == records(540)


@pytest.mark.parametrize("fails", [False, pytest.param(True, marks=pytest.mark.long)])
async def test_the_last_row_is_the_one_after_all_have_loaded(site, read_page, fails):
    def more(request):
        # By then so many requests are alike that they could be taken for a poll.
        if (number := int(request.form["page"])) == 8:
            time.sleep(1)
            if fails:
                return Reply("Sorry", 500)
        return rows_html(records(540)[60 * number : 60 * number + 60])

    site.pages["/more"] = more
    step = {"id": "last", "action": "read", "target": [{"label": "Name"}], "row_number": "last"}
    step |= {"output": "name", "timeout_s": 20 if fails else 60}
    result = await read_page(FEED, {"outputs": {"name": {}}, "steps": [step]})
    if fails:
        assert (result.status, result.outputs) == ("failure", {})
    else:
        assert (result.error, result.outputs) == (None, {"name": "Row 539"})


@pytest.mark.parametrize(
    "trouble", ["fails", "hangs", pytest.param("never ends", marks=pytest.mark.long)]
)
async def test_a_list_whose_end_cannot_be_reached_is_no_success(site, read_page, trouble):
    site.pages["/more"] = {
        "fails": Reply("Sorry", 500),
        "hangs": site.never,
        "never ends": rows_html(records(60)),
    }[trouble]
    capability = task(timeout_s=6) | {"timeout_s": 25}
    result = await read_page(FEED, capability)
    assert (result.status, result.error.code) == ("failure", "incomplete_read")


@pytest.mark.parametrize("retried", [False, True])
async def test_a_list_whose_first_rows_failed_to_load_is_not_empty(site, read_page, retried):
    site.pages["/rows"] = lambda request: "" if "again" in request.form else Reply("Sorry", 500)
    again = ".then(() => load('/rows?again=1'))" if retried else ""
    result = await read_page(f"""<table id=list>{HEAD}</table><script>
        const load = (url) => fetch(url).then((reply) => reply.text());
        load("/rows"){again}</script>""")
    if retried:
        assert rows_of(result) == []
    else:
        assert (result.status, result.error.code) == ("failure", "incomplete_read")


@pytest.mark.parametrize("answers", [True, pytest.param(False, marks=pytest.mark.long)])
async def test_a_list_is_not_empty_while_its_first_rows_are_on_their_way(site, read_page, answers):
    def slow(request):
        time.sleep(8.5)  # Longer than a page's requests keep it from settling.
        return rows_html(records(3))

    site.pages["/rows"] = slow if answers else site.never
    page = f"""<table id=list>{HEAD}<tbody id=rows></table><script>
        fetch("/rows").then(async (reply) => rows.innerHTML = await reply.text())</script>"""
    result = await read_page(page, task(timeout_s=30 if answers else 14) | {"timeout_s": 60})
    if answers:
        assert rows_of(result) == records(3)
    else:
        assert (result.status, result.error.code) == ("failure", "incomplete_read")


async def test_cards_are_waited_for_while_their_box_says_loading(read_page):
    page = """<div id=list><p>Loading…</p></div><script>
        setTimeout(() => list.innerHTML = "<h3>Ann</h3><p hidden>Loading…</p>", 3000)</script>"""
    result = await read_page(page, task({"name": {}}, items=[{"role": "heading"}]))
    assert rows_of(result) == [{"name": "Ann"}]


async def test_a_stated_count_must_be_met_after_the_last_page(site, replay_with):
    def page(request):
        number = int(request.form.get("page", 0))
        link = f"<a href='/?page={number + 1}'>Next</a>" if number < 2 else ""
        shown = rows_html(records(25)[10 * number : 10 * number + 10])
        return f"<table id=list aria-rowcount=26>{HEAD}{shown}</table>{link}"

    site.pages["/"] = page
    short = await replay_with(task(), site.url)
    assert (short.error.code, short.error.observed) == ("incomplete_read", "10 rows")

    paged = task(where=[{"not": {"text": "Row 7"}}])
    link = [{"role": "link", "name": "Next"}]
    turn = [{"id": "next", "action": "click", "target": link}, {**paged["steps"][0], "id": "more"}]
    paged["steps"] += [
        {"id": "all", "action": "repeat", "until": [{"hidden": link}], "steps": turn}
    ]
    assert rows_of(await replay_with(paged, site.url)) == records(7) + records(25)[8:]


@pytest.mark.parametrize("target", ["#both", "#head", "#body"])
async def test_a_header_in_a_table_of_its_own_names_the_columns(read_page, target):
    page = f"""<div id=both><div><table id=head><tr><th>Name 1-30 of 30 pages<th>Amount (30)</table>
        </div><div style="height:99px;overflow:auto"><table id=body>{rows_html(records(30))}</table>
        </div></div>"""
    assert rows_of(await read_page(page, task(target=target))) == records(30)


async def test_totals_are_left_out_with_a_note(read_page):
    result = await read_page(f"""<table id=list>{HEAD}<tr><td>Ann<td>10<tr><td>Total Oil<td>7
        <tr><td>Subtotal<td>17<tr><td>Bo<td>17<tr><td><td>34</table>""")
    assert [row["name"] for row in rows_of(result)] == ["Ann", "Total Oil", "Bo"]
    assert result.message == 'Left out of "rows" as a total or subtotal: rows 3, 5.'


CARDS = """<ul id=list><li><h3>Ann</h3><p>Due: 10</p><button>Pay</button>
    <li><h3>Bo</h3><p>Due: 20</p><li><h3>Cy</h3><button>Pay</button></ul>"""


async def test_cards_are_records_with_a_target_for_each_field(read_page):
    fields = {
        "name": {"target": [{"role": "heading"}]},
        "due": {"type": "integer", "required": False, "target": [{"label": "Due"}]},
    }
    payable = [{"visible": [{"role": "button", "name": "Pay"}]}]
    result = await read_page(CARDS, task(fields, items=[{"role": "listitem"}], where=payable))
    assert rows_of(result) == [{"name": "Ann", "due": 10}, {"name": "Cy"}]
    lone = await read_page(CARDS, task({"name": {}}, items=[{"role": "heading"}]))
    assert rows_of(lone) == [{"name": name} for name in ("Ann", "Bo", "Cy")]
    fields["due"]["required"] = True
    lacking = await read_page(CARDS, task(fields, items=[{"role": "listitem"}]))
    assert 'item 3, field "due"' in lacking.error.message


@pytest.mark.parametrize(
    "condition",
    [
        {"value": [{"label": "State"}], "equals": "{state}"},
        {"given": "amount", "matches": r"\d+"},
        {"hidden": [{"css": "s"}]},
    ],
)
async def test_where_drops_rows_before_their_types_are_checked(read_page, condition):
    page = """<table id=list><tr><th>Name<th>Amount<th>State<tr><td>Ann<td>1<td>Open
        <tr><td><s>Bo</s><td>n/a<td>Not open</table>"""
    capability = task(where=[condition]) | {"inputs": {"state": {}}}
    result = await read_page(page, capability, {"state": "Open"})
    assert rows_of(result) == [{"name": "Ann", "amount": 1}]
