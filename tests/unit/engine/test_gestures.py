"""`right_click`, `drag`, `scroll` and `row_number`, as the engine and the loader see them."""

import pytest

from deskhand.capabilities.model.steps import Step
from deskhand.capabilities.model.wheel import wheel_of
from deskhand.surfaces.memory import nodes

DRAG = {"id": "move", "action": "drag", "target": {"text": "Card"}, "to": {"text": "Bin"}}


def with_handler(words, **handlers):
    return nodes.Node("listitem", words, **handlers)


@pytest.fixture
def dropped(site):
    names = []
    site.pages["/"] = ["Card", with_handler("Bin", on_drop=lambda node: names.append(node.name))]
    return names


def test_a_drag_drops_its_target_on_to(replay_with, site, dropped):
    result = replay_with({"steps": [DRAG]}, {"surface": "memory", "base_url": site.url})
    assert (result.status, dropped) == ("success", ["Card"])


@pytest.mark.parametrize("control", ["Card", "Bin"])
def test_policy_judges_both_ends_of_a_drag(replay_with, site, dropped, control):
    deny = {"id": "no", "when": {"control": control}, "effect": "deny"}
    policy = {"rules": [deny, {"id": "rest", "effect": "allow"}]}
    result = replay_with(
        {"steps": [DRAG]},
        {"base_url": site.url, "policy": policy},
    )
    assert (result.error.code, dropped) == ("policy_denied", [])
    assert control in result.error.message


def test_a_missing_drop_target_is_named(replay_with, site, dropped):
    result = replay_with(
        {"steps": [DRAG | {"to": {"text": "Done"}}]},
        {"base_url": site.url},
    )
    assert (result.error.code, result.error.expected) == ("target_not_found", 'text "Done"')


@pytest.mark.parametrize(("number", "line"), [(1, "a"), ("2", "b"), ("last", "c"), ("{n}", "b")])
def test_row_number_counts_the_lines_below_the_header(replay_with, site, number, line):
    opened = []
    rows = [[n, with_handler("Menu", on_right_click=lambda n=n: opened.append(n))] for n in "abc"]
    site.pages["/"] = [nodes.table(["Name", ""], rows)]
    step = {"id": "menu", "action": "right_click", "target": {"text": "Menu"}, "row_number": number}
    capability = {"inputs": {"n": {"type": "integer"}}, "steps": [step]}
    replay_with(capability, {"base_url": site.url}, {"n": 2})
    assert opened == [line]


@pytest.mark.parametrize("number", [0, -1, "first", "1.5", True])
def test_a_row_number_that_is_none_is_refused(number):
    with pytest.raises(ValueError, match="a number from 1"):
        Step.model_validate(DRAG | {"row_number": number})


@pytest.mark.parametrize(
    ("value", "wheel"),
    [("600", (0, 600)), ("-50", (0, -50)), ("Down", (0, 400)), ("left 30px", (-30, 0))],
)
def test_scroll_turns_the_wheel_by_its_value(replay_with, site, value, wheel):
    turns = []
    site.pages["/"] = [with_handler("List", on_wheel=lambda *by: turns.append(by))]
    step = {"id": "more", "action": "scroll", "target": {"text": "List"}, "value": value}
    replay_with({"steps": [step]}, {"surface": "memory", "base_url": site.url})
    assert turns == [wheel]


@pytest.mark.parametrize("value", ["", "far", "1.5", "99999999"])
def test_a_wheel_value_that_is_none_is_refused(value):
    with pytest.raises(ValueError, match="scroll takes"):
        wheel_of(value)
