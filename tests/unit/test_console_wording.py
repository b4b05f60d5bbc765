"""Whatever a run or a capability holds, the pages can put it into words."""

from datetime import UTC, datetime
from html import unescape
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.broker.views import AuditEntry
from deskhand.capabilities.loading.load import load_capability
from deskhand.capabilities.model.steps import walk
from deskhand.capabilities.runs.result import Event
from deskhand.console.pages.administration import subject_link
from deskhand.console.pages.capability_text import step_in_words, with_names
from deskhand.console.pages.timeline import timeline_entry

ROOT = Path(__file__).parents[2]


def line(kind, step=None, **detail):
    return timeline_entry(
        Event(at=datetime.now(UTC), attempt=1, kind=kind, step=step, detail=detail)
    )


@pytest.mark.parametrize(
    ("found", "text", "note"),
    [
        (line("resumed", by="dana"), "dana gave the run back", ""),
        (line("operator_input", by="dana", type="down"), "dana used the screen", "Clicked"),
        (line("resumed", "enter-date"), "Went on from Enter date", ""),
        (line("rejected", by="{step}", reason="{0}"), "{step} rejected it", "{0}"),
        (line("a_new_kind", count=2), "A new kind", "Count: 2"),
        (line("step_done", "go", action="click", by='css "a"', locator=1),
         "Go", 'Click css "a" (a fallback locator)'),
    ],
)  # fmt: skip
def test_an_event_reads_as_a_sentence(found, text, note):
    assert (found.text, found.note) == (text, note)


@pytest.mark.parametrize(
    ("action", "subject", "link"),
    [
        ("claimed", "a" * 20, f"/runs/{'a' * 20}"),
        ("batch_paused", "a" * 20, f"/batches/{'a' * 20}"),
        ("webhook_added", "a" * 20, None),
        ("user_added", "dana", None),
    ],
)
def test_an_audit_entry_links_to_its_run_or_batch(action, subject, link):
    assert subject_link(AuditEntry.model_construct(action=action, subject=subject)) == link


def test_a_step_names_its_control_and_its_value():
    steps = load_capability(ROOT / "demo/ledger/post-invoice.yaml").steps
    said = {step.id: step_in_words(step) for step in walk(steps)}
    assert said["enter-qty"] == "Enter {line.qty} in “Quantity”"
    assert said["attach"] == "Attach {attachment} to “Attachment”, if attachment was given"


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("<>&\"'{}a. "))
def test_setting_off_names_adds_no_markup_but_its_own(text):
    rest = str(with_names(text)).replace("<var>", "{").replace("</var>", "}")
    assert "<" not in rest and unescape(rest) == text
