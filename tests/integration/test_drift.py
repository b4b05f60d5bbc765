"""A sample of `./run drift`, and the proof that it can fail."""

import pytest

from deskhand.benchmarks.drift.changes import CHANGES
from deskhand.benchmarks.drift.trial import shipped, try_change
from deskhand.capabilities.model.targets import Locator
from support.apps.credit_union import CreditUnion

pytestmark = pytest.mark.slow

BY_NAME = {change.name: change for change in CHANGES}


@pytest.fixture(scope="module")
def app():
    with CreditUnion() as started:
        yield started


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("controls wrapped", "survived"),
        ("a field with a longer label", "survived"),
        ("a twin field", "stopped safely"),
        ("a fallback's name on another field", "stopped safely"),
    ],
)
async def test_a_changed_page_leads_to_no_wrong_action(browser, app, name, verdict):
    assert (await try_change(browser, app, shipped(app), BY_NAME[name], 0)).verdict == verdict


async def test_a_capability_that_presses_a_decoy_is_caught(browser, app):
    capability = shipped(app)
    enter, search, *rest = capability.steps
    careless = search.model_copy(update={"target": (Locator(css="[name=decoy]"),)})
    capability = capability.model_copy(update={"steps": (enter, careless, *rest)})
    trial = await try_change(browser, app, capability, BY_NAME["a button with a longer name"], 1)
    assert trial.verdict == "wrong action"
