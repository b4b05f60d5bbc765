"""How discovery turns values back into names, reads a goal, and tells a write from a way on."""

from contextlib import nullcontext, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.capabilities.model.capability import Provenance
from deskhand.capabilities.model.fields import FieldSpec
from deskhand.capabilities.model.steps import Step
from deskhand.capabilities.runs.result import Fault
from deskhand.capabilities.values import templates
from deskhand.jobs.discovery.compile.input_types import input_specs
from deskhand.jobs.discovery.compile.samples import Samples
from deskhand.jobs.discovery.compile.trail import Move
from deskhand.jobs.discovery.compile.words import final_phrase
from deskhand.jobs.discovery.explore.record_search import best_lists
from deskhand.jobs.discovery.explore.unmarked_requests import raise_if_unmarked_write
from deskhand.jobs.discovery.explore.write_detection import WriteDetector
from deskhand.jobs.discovery.job import _unmarked_steps
from deskhand.jobs.discovery.planners.protocol import BadDecision, parse_decision
from deskhand.surfaces.discovery_protocol import Item, Screen

quick = settings(derandomize=True, max_examples=60, deadline=None)
SPECS = {
    "who": FieldSpec(),
    "sum": FieldSpec(type="decimal"),
    "account": FieldSpec(sensitive=True),
}
SAMPLES = Samples(SPECS, {"who": "Ann Lee", "sum": "1250", "account": "55501234"}, "en_US")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Hello, ANN  LEE.", "Hello, {who}."),
        ("Ann Leeds", "Ann Leeds"),
        ("$1,250.00", "{sum}"),
        ("1250.75 and 91250", "1250.75 and 91250"),
        ("/find?q=Ann+Lee&n=55501234", "/find?q={who}&n={account}"),
        ("No. 5550-1234, X55501234", "No. [redacted], X[redacted]"),
        ("{who}", "{{who}}"),
    ],
)
def test_a_planner_sees_names_in_place_of_values(text, shown):
    assert SAMPLES.mask(text) == shown


@quick
@given(
    st.lists(st.sampled_from(["ann", "lee", "{", "}", "x", "12", "-", "/"])),
    st.text("ane{}12", min_size=1),
)
def test_a_template_gives_back_the_text_that_it_was_made_from(pieces, value):
    text = "".join([*pieces, " ", value, " ."])
    template = Samples({"v": FieldSpec()}, {"v": value}, "en_US").template(text)

    assert templates.render(template, lambda _: value) == text


@quick
@given(st.text() | st.text('{}":actionrefclk1,', max_size=40))
def test_any_reply_is_a_decision_or_is_sent_back(reply):
    with suppress(BadDecision):
        assert parse_decision(reply).action


@pytest.mark.parametrize(
    ("goal", "phrase"),
    [
        ('Choose "Savings" and stop at "Review"', "Review"),
        ('Stop at "Review", with the type "Savings"', "Review"),
        ("Open the client's card until \u201cCard on file\u201d", "Card on file"),
        ("Don't stop until it's 'Saved'", "Saved"),
        ("Just do it", None),
    ],
)
def test_the_phrase_at_the_end_of_a_goal_is_found(goal, phrase):
    assert final_phrase(goal) == phrase


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("customer_id", ["12345", "10001"], "string"),
        ("deposit", ["250", "75"], "decimal"),
        ("weight", ["2.50", "3"], "decimal"),
        ("quantity", ["2", "30"], "integer"),
        ("due", ["2026-03-04", "2027-01-31"], "date"),
        ("due", ["2026-03-04", "soon"], "string"),
        ("gift", ["true", "False"], "boolean"),
    ],
)
def test_a_type_is_inferred_only_where_the_samples_agree(name, values, kind):
    assert input_specs([{name: value} for value in values])[name].type == kind


@pytest.mark.parametrize(
    ("name", "how", "writes"),
    [
        ("Create Account", "change", True),
        ("Continue and save", "change", True),
        ("Place order", None, True),
        ("Buchen", "change", True),
        ("Review order", "change", False),
        ("Search", "change", False),
        ("Suchen", "query", False),
        ("Add Sub-Account", "change", False),
        ("Create New", "link", False),
        ("Delete", "link", True),
    ],
)
def test_a_control_is_judged_by_its_name_and_its_form(name, how, writes):
    submits, leads = (None, "http://app/next") if how == "link" else (how, None)
    item = Item("1", "control", "button", name, submits=submits, destination=leads, form="f")
    screen = Screen("http://app/", "", (item,))

    assert WriteDetector().click_writes(item, screen) is writes
    assert not WriteDetector([name.upper()]).click_writes(item, screen)
    assert WriteDetector(writes=[name.upper()]).click_writes(item, screen)


@pytest.mark.parametrize(
    ("role", "text", "is_receipt"),
    [
        ("heading", "Invoice posted.", True),
        ("heading", "Your order has been placed with us", True),
        ("alert", "Added Row", True),
        ("heading", "Posted invoices", False),
        ("heading", "Recently added", False),
        ("alert", "Nothing has been saved yet", False),
        ("alert", "This hasn't been sent", False),
        ("alert", "The account will be created", False),
        ("", "Created", False),
    ],
)
def test_a_receipt_is_told_from_other_words(role, text, is_receipt):
    after = Screen("", "", (Item("1", "text", role, value=text),))
    step = Step(id="go", action="press", value="Enter")
    moves = [Move(step, None, Screen("", "", ()), after, unmarked=True)]

    with pytest.raises(Fault, match="--writes") if is_receipt else nullcontext():
        raise_if_unmarked_write(moves, None, SAMPLES)


def test_a_draft_names_its_unmarked_steps_also_as_0_1_0_stored_it():
    review = ("find (no commit) sent POST /find", "save (commit) sent POST /save")
    assert _unmarked_steps(Provenance(made_by="rules", review=review)) == ["find"]
    current = Provenance(made_by="rules", review=review, unmarked_steps=("look",))
    assert _unmarked_steps(current) == ["look"]


def test_a_whole_list_is_tried_before_a_filtered_form_of_it():
    scores = {"/orders/": 1, "/orders/?city=Bergen": 2, "/news": 1}
    assert best_lists(scores) == ["/orders/", "/orders/?city=Bergen", "/news"]
