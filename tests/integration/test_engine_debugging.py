"""What a failure leaves to go by, and what a pause shows."""

from pathlib import Path

import pytest

from deskhand.capabilities.errors import UsageError
from deskhand.capabilities.loading.load import parse_scoped_target
from deskhand.capabilities.runs.result import Fault
from support.steps import click, fill, form, read

STILL = "<style>*{font:20px monospace;caret-color:transparent;outline:0}</style>"
NET = "<label>Net amount <input name=net></label>"
PIN = "<label>Pin <input name=pin onchange='value=btoa(value)'></label>"
MISSING = click("Nowhere", timeout_s=0.5)


def net(value):
    return {**fill("Net amount", value), "id": "net"}


def kept(result, name):
    return Path(result.evidence, name).read_bytes()


async def test_a_failure_lists_what_is_nearest_and_keeps_the_page(replay_with, site):
    site.pages["/"] = form("/save", "Save", f"<label>Customer <input value=Acme></label>{NET}")
    step = {**fill("Amount", "25"), "timeout_s": 0.5}
    error = (result := await replay_with({"steps": [step]}, site.url)).error
    assert error.candidates[0] == '{label: "Net amount"} (textbox, named "net")'
    page = kept(result, error.snapshot).decode()
    assert '{label: "Customer"} = "[redacted]"' in page
    assert '{role: button, name: "Save"}' in page


async def test_other_words_than_were_expected_are_a_candidate(replay_with, site):
    site.pages["/"] = form("/save", "Check")
    site.pages["/save"] = "<p>Weather: fine<p>The order is valid"
    steps = [click("Check", "The order was valid", timeout_s=2)]
    error = (await replay_with({"steps": steps}, site.url)).error
    assert error.candidates == ('{text: "The order is valid"}',)


async def test_a_snapshot_holds_no_sensitive_value_even_one_spread_over_cells(replay_with, site):
    site.pages["/"] = "<table><tr><td>912<td>34<td>5678</table><a href=/>Nowhere 912-34-5678</a>"
    capability = {"inputs": {"tax": {"sensitive": True}}, "steps": [MISSING]}
    result = await replay_with(capability, site.url, {"tax": "912345678"})
    told = kept(result, result.error.snapshot).decode().partition("\n")[2]
    told += "".join(result.error.candidates)
    assert "Nowhere [redacted]" in told
    assert not any(part in told for part in ("912", "34", "5678"))


async def test_a_page_that_may_show_an_unread_sensitive_output_is_not_kept(replay_with, site):
    site.pages["/"] = "<a href=/>Nowhere 912-34-5678</a>"
    capability = {"outputs": {"tax": {"sensitive": True}}, "steps": [MISSING, read("Tax", "tax")]}
    error = (await replay_with(capability, site.url)).error
    assert (error.code, error.snapshot, error.candidates) == ("target_not_found", None, ())


async def test_show_fields_shows_what_was_typed_and_nothing_sensitive(replay_with, site):
    async def failure(amount, pin, password):
        secret = f"<label>Word <input type=password value={password}></label>"
        site.pages["/"] = f"{STILL}{NET}{PIN}{secret}<button>Next</button>"
        typed = {"id": "pin", "action": "type", "target": {"label": "Pin"}, "value": "{pin}"}
        steps = [net(amount), typed, click("Next"), MISSING]
        result = await replay_with(
            {"inputs": {"pin": {"sensitive": True}}, "steps": steps},
            {"base_url": site.url, "show_fields": True},
            {"pin": pin},
        )
        return kept(result, result.error.screenshot), kept(result, result.error.snapshot).decode()

    picture, page = await failure("25", "4711", "a")
    assert '{label: "Net amount"} = "25"' in page
    assert '{label: "Pin"} = "[redacted]"' in page
    assert (await failure("25", "9035", "longer"))[0] == picture
    assert (await failure("99", "4711", "a"))[0] != picture


async def test_a_pause_says_what_a_locator_matches_and_why(replay_with, site):
    rows = "".join(f"<tr><td>{n}<td><button>Open</button>" for n in ("A-1", "A-2"))
    site.pages["/"] = (
        f"{NET}<table>{rows}</table><table><tr><td>City:<td><input disabled></table>"
        "<button hidden>Delete</button>"
    )
    wanted = {
        "{label: Net amount}": "the page declares this as its label",
        "{label: City}": "disabled: this text stands beside it",
        "{label: Amount}": 'near it: {label: "Net amount"}',
        "{role: button, name: Open}": "matches 2 elements, so a step would stop",
        "{role: button, name: Open, row: A-2}": "matches 1 element.",
        "{label: Net amount, row: A-2}": "It matches outside the row",
        "{role: button, name: Delete}": "an element that is hidden",
        "{css: '>>'}": "is not a valid CSS selector",
    }
    said = {}

    async def debugger(run):
        for text in wanted:
            said[text] = "\n".join(await run.try_target(*parse_scoped_target(text)))

    result = await replay_with({"steps": [net("1")]}, site.url, debugger=debugger)
    assert result.status == "success"
    assert {text: said[text] for text in wanted if wanted[text] not in said[text]} == {}


@pytest.mark.parametrize(("stop_at", "saved"), [("save", 0), ("number", 1)])
async def test_ending_a_run_at_a_pause_tells_the_truth_about_its_write(
    replay_with, site, stop_at, saved
):
    site.pages["/"] = form("/save", "Save", NET)
    steps = [net("25"), click("Save", "Saved", commit=True)]
    steps.append({"id": "number", "action": "wait", "expect": {"text": "Saved"}})

    async def debugger(run):
        if run.step.id == stop_at:
            raise Fault("cancelled", "The run was ended at a pause.")

    result = await replay_with({"steps": steps}, site.url, commit=True, debugger=debugger)
    assert len(site.saved) == saved
    assert (result.error.code, result.written) == ("cancelled", "all" if saved else "none")


@pytest.mark.parametrize(
    "text", ["{lable: A}", "{label: A, css: b}", "[]", "{label: [", "{row: A}"]
)
def test_what_is_no_locator_is_refused_in_words(text):
    with pytest.raises(UsageError, match="locator"):
        parse_scoped_target(text)
