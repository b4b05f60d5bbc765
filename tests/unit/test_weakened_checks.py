import pytest

from deskhand.capabilities.loading.load import load_capability
from deskhand.capabilities.model.targets import Condition
from deskhand.jobs.discovery.repair.weakening import weakened_checks
from support.apps.credit_union import CreditUnion

OLD = load_capability(CreditUnion.folder / "create-savings-subaccount.yaml")


@pytest.mark.parametrize(
    "texts, flagged",
    [
        (["TellerWorks Release 4.2"], False),
        (["TellerWorks Release 5.0"], False),
        (["Larkfield Credit Union"], True),
        ([], True),
    ],
)
def test_a_fingerprint_that_any_release_passes_is_flagged(texts, flagged):
    new = OLD.model_copy(update={"fingerprint": tuple(Condition(text=text) for text in texts)})
    assert ["Release 4.2" in check for check in weakened_checks(OLD, new)] == [True] * flagged


def test_a_dropped_check_of_the_record_is_flagged_and_a_reworded_heading_is_not():
    def with_expect(*expect):
        search = OLD.steps[1].model_copy(update={"expect": expect})
        return OLD.model_copy(update={"steps": (OLD.steps[0], search, *OLD.steps[2:])})

    heading, record = Condition(text="Member"), OLD.steps[1].expect[1]
    assert weakened_checks(OLD, with_expect(heading, record)) == []
    (check,) = weakened_checks(OLD, with_expect(heading))
    assert "{member_id}" in check
