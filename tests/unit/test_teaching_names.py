"""Naming an input, or fixing it at its sample, never changes what a step enters."""

from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.capabilities.values.templates import literal, render
from deskhand.jobs.discovery.teaching.inputs import substitute

TEXT = st.text("ab{} é", max_size=6)
PARTS = st.lists(TEXT.map(literal) | st.sampled_from(["{a}", "{b}"]), max_size=6)


@settings(derandomize=True)
@given(PARTS, TEXT, TEXT)
def test_a_template_gives_the_same_text_after_its_inputs_are_swapped_or_fixed(parts, a, b):
    template = "".join(parts)
    entered = render(template, {"a": a, "b": b}.__getitem__)

    swapped = substitute(template, {"a": "{b}", "b": "{a}"})
    fixed = substitute(template, {"a": literal(a)})

    assert render(swapped, {"a": b, "b": a}.__getitem__) == entered
    assert render(fixed, {"b": b}.__getitem__) == entered
