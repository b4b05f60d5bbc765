"""What was entered must still be in its field at the commit, unless the app has rightly used it."""

import pytest

from support.steps import click, fill, form

AMOUNT = "<label>Amount <input id=a name=amount value=0></label>"
KIND = "<label>Kind <select id=k name=kind><option>Cash<option>Card<option>Wire</select></label>"
PAID = "<label><input type=checkbox id=p name=paid> Paid</label>"
NOTE = "<div id=e contenteditable aria-label=Note></div><input type=hidden id=n name=note>"
SAVE = click("Save", "Saved", commit=True)


def step(action, label, **more):
    return {
        "id": f"{action}-{label.lower()}",
        "action": action,
        "target": [{"label": label}],
        **more,
    }


ENTER = [fill("Amount", "25.00"), step("select", "Kind", value="Card"), step("check", "Paid")]


def button(name, script):
    return f'<button type=button onclick="{script}">{name}</button>'


@pytest.fixture
def run(replay_with, site):
    async def replay(fields, *steps, script="", inputs=None, **capability):
        site.pages["/"] = f"{form('/save', 'Save', fields)}<script>{script}</script>"
        capability["inputs"] = capability.pop("specs", {})
        return await replay_with(
            {"steps": [*steps, SAVE], **capability}, site.url, inputs, commit=True
        )

    return replay


@pytest.mark.parametrize(
    ("script", "changed"),
    [
        ("a.value='99.00'", "amount"),
        ("a.value='125.00'; pane.hidden=true", "amount"),
        ("setTimeout(() => a.value='99.00', 100)", "amount"),
        ("a.value=''", "amount"),
        ("a.value='0'; pane.hidden=true", "amount"),
        ("a.outerHTML='<input name=amount value=99.00>'", "amount"),
        ("k.value='Wire'; pane.hidden=true", "select-kind"),
        ("p.checked=false; pane.hidden=true", "check-paid"),
    ],
)
async def test_a_field_that_a_tab_changed_is_not_saved(run, site, script, changed):
    fields = f"<div id=pane>{AMOUNT}{KIND}{PAID}</div>{button('Tax', script)}{button('More', '')}"
    result = await run(fields, *ENTER, click("Tax"), click("More"))
    assert (result.status, result.written, site.saved) == ("failure", "none", [])
    assert result.error.code == "value_rejected"
    assert f'step "{changed}"' in result.error.message


async def test_a_box_that_a_later_field_unchecked_is_not_saved(run, site):
    script = "k.onchange = () => p.checked = false"
    result = await run(KIND + PAID, ENTER[2], ENTER[1], script=script)
    assert (result.error.code, site.saved) == ("value_rejected", [])


async def test_a_field_that_a_postback_changed_is_not_saved(replay_with, site):
    def page(request):
        amount = AMOUNT.replace("=0", "=99.00") if request.method == "POST" else AMOUNT
        return form(
            "/save", "Save", f"{amount}<button formaction=/>Tax</button>".replace("=/>", "='/'>")
        )

    site.pages["/"] = page
    result = await replay_with({"steps": [ENTER[0], click("Tax"), SAVE]}, site.url, commit=True)
    assert (result.error.code, site.saved) == ("value_rejected", [])


async def test_fields_that_a_tab_only_hides_or_formats_are_saved(run, site):
    tab = button("Tax", "a.value='$25.00'; n.value=e.innerText; pane.hidden=true")
    fields = f"<div id=pane>{AMOUNT}{KIND}{PAID}{NOTE}</div>{tab}"
    result = await run(fields, *ENTER, fill("Note", "one\ntwo"), click("Tax"))
    assert result.status == "success", result.error
    assert site.saved == [{"amount": "$25.00", "kind": "Card", "paid": "on", "note": "one\r\ntwo"}]


@pytest.mark.parametrize(
    "keep",
    [
        "list.textContent += a.value",
        "list.innerHTML += `<input type=hidden name=line value=${a.value}>`",
        "await fetch('/line')",
        "await fetch('/line'); await new Promise(done => setTimeout(done, 200))",
    ],
)
async def test_a_line_form_that_the_app_clears_is_no_alarm(run, site, keep):
    add = button(
        "Add", f"(async () => {{ {keep}; a.value=0; k.selectedIndex=0; p.checked=false }})()"
    )
    result = await run(f"{AMOUNT}{KIND}{PAID}{add}<p id=list></p>", *ENTER, click("Add"))
    assert (result.status, len(site.saved)) == ("success", 1), result.error


async def test_lines_added_in_a_loop_are_no_alarm(run, site):
    add = button("Add", "sums.push(a.value); a.value=''; n.value=sums")
    loop = {
        "id": "lines",
        "action": "each",
        "value": "{lines}",
        "as": "item",
        "steps": [fill("Amount", "{item.sum}"), click("Add")],
    }
    result = await run(
        f"{AMOUNT}{add}<input type=hidden id=n name=lines>",
        loop,
        script="const sums = []",
        specs={"lines": {"type": "list", "fields": {"sum": {}}}},
        inputs={"lines": [{"sum": "7"}, {"sum": "8"}]},
    )
    assert (result.status, site.saved) == ("success", [{"amount": "", "lines": "7,8"}])


@pytest.mark.parametrize("then", ["q.value=''", "q.value='Acme Corp'", "q.value='C-7 Acme Corp'"])
async def test_a_search_box_that_is_cleared_or_completed_is_no_alarm(run, site, then):
    pick = button("Pick", f"{then}; hits.textContent=''")
    find = button("Find", "hits.textContent='Acme Corp'")
    fields = f"<label>Vendor <input id=q></label>{find}<p id=hits></p>{pick}"
    result = await run(fields, fill("Vendor", "acme"), click("Find"), click("Pick"))
    assert (result.status, len(site.saved)) == ("success", 1), result.error


async def test_the_runs_own_later_input_is_no_alarm(run, site):
    radios = "".join(f"<label><input type=radio name=r value={v}> {v}</label>" for v in "XY")
    keys = step("press", "Amount", value="Backspace")
    unpay = {"id": "unpay", "action": "click", "target": [{"label": "Paid"}]}
    boxes = [ENTER[2], step("check", "X"), step("check", "Y")]
    result = await run(AMOUNT + PAID + radios, *boxes, unpay, fill("Amount", "257"), keys)
    assert (result.status, site.saved) == ("success", [{"amount": "25", "r": "Y"}]), result.error


async def test_a_change_that_a_step_expects_is_no_alarm(run, site):
    rounded = {**click("Round"), "expect": [{"value": [{"label": "Amount"}], "equals": "30"}]}
    result = await run(AMOUNT + button("Round", "a.value=30"), ENTER[0], rounded)
    assert (result.status, site.saved) == ("success", [{"amount": "30"}])


async def test_an_element_that_becomes_another_field_is_no_alarm(run, site):
    fields = "<label><span id=t>Amount</span> <input id=a name=days></label>"
    result = await run(
        fields + button("Next", "t.textContent='Days'; a.value=30"), ENTER[0], click("Next")
    )
    assert (result.status, site.saved) == ("success", [{"days": "30"}])


# As in Wagtail's editor: the block stays a list item when its text is deleted.
EDITOR = """
let kind = "p";
e.onkeydown = () => {};
e.oninput = (event) => {
  if (kind === "p" && /^-\\s/.test(e.textContent) && (%s)) {
    kind = "li";
    e.textContent = e.textContent.slice(2);
    getSelection().selectAllChildren(e);
    getSelection().collapseToEnd();
  }
  n.value = `${kind}:${e.textContent}`;
};
"""


async def test_text_that_looks_like_an_editors_shortcut_is_saved_as_text(run, site):
    result = await run(NOTE, fill("Note", "- first point"), script=EDITOR % "event.data === ' '")
    assert (result.status, site.saved) == ("success", [{"note": "p:- first point"}])


async def test_a_second_try_does_not_pass_in_a_block_that_the_first_changed(run, site):
    result = await run(NOTE, fill("Note", "- first point"), script=EDITOR % "true")
    assert (result.status, result.error.code, site.saved) == ("failure", "value_rejected", [])
