"""`deskhand test` runs a capability's cases."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.command import deskhand
from support.site import Reply

CAPABILITY = """
schema_version: 1
id: order
app: app
entry: /
inputs: {number: {}}
outputs: {total: {type: decimal}}
steps:
  - {id: number, action: fill, target: [{label: Number}], value: '{number}'}
  - {id: total, action: read, target: [{css: b}], output: total}
  - {id: save, action: click, target: [{text: Save}], commit: true, expect: [{text: Saved}]}
outcomes:
  taken: {when: [{text: Number taken}], written: false}
"""
GOOD = "{name: good, inputs: {number: A-1}, expect: {outputs: {total: 12.5}}}"
WRONG = "{name: wrong, inputs: {number: A-2}, expect: {outputs: {total: 13}}}"
TAKEN = "{name: taken, inputs: {number: old}, expect: {outcome: taken}}"


@pytest.fixture
def run_cases(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    field = "<label>Number <input name=n></label> <b>12.50</b>"
    site.pages["/"] = f"<form method=post action=/save>{field}<button>Save</button></form>"
    site.pages["/save"] = lambda request: "Number taken" if request.form["n"] == "old" else "Saved"
    Path("order.yaml").write_text(CAPABILITY)

    def run(cases, *flags):
        text = f"schema_version: 1\ncapability: order.yaml\ncases: [{', '.join(cases)}]"
        Path("order.cases.yaml").write_text(text)
        return deskhand("test", "order.yaml", "--base-url", site.url, *flags)

    return run


def test_a_rehearsal_writes_nothing_and_reports_each_case(run_cases, site):
    reply = run_cases([GOOD, WRONG, TAKEN], "--junit", "report.xml")

    assert (reply.code, site.received()) == (1, [])
    report = ElementTree.parse("report.xml").getroot()
    assert [case[0].tag for case in report] == ["system-out", "failure", "skipped"]
    assert 'Output "total" is' in reply.out


def test_with_commit_the_cases_are_written(run_cases, site):
    assert run_cases([GOOD, TAKEN], "--commit").code == 0
    assert site.saved == [{"n": "A-1"}, {"n": "old"}]


def test_a_case_that_never_reached_the_form_does_not_pass(run_cases, site):
    site.pages["/"] = Reply("Down", 503)
    refused = "{name: refused, inputs: {number: x}, expect: {error: value_rejected}}"
    assert [case["verdict"] for case in run_cases([refused], "--json").json] == ["failed"]


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ("{name: a, inputs: {numbr: 1}}", "numbr"),
        ("{name: a, inputs: {number: 1}, expect: {status: failure}}", '"error"'),
        ("{name: a, inputs: {number: 1}, expect: {outputs: {sum: 1}}}", '"sum" is not an output'),
        ("{name: a, input: {number: 1}}", 'Did you mean "inputs"'),
    ],
)
def test_a_bad_case_is_named_before_any_case_runs(run_cases, site, case, said):
    reply = run_cases([GOOD, case], "--commit")
    assert (reply.code, site.requests) == (2, [])
    assert said in reply.err
