"""A scripted operator works in the credit union demo, and its database says what happened."""

import asyncio

import pytest

from deskhand.capabilities.loading.load import load_capability, load_profile
from deskhand.capabilities.model.steps import walk
from deskhand.capabilities.model.targets import Condition, Locator
from deskhand.capabilities.runs.live_view import OperatorInput
from deskhand.capabilities.runs.result import Fault
from deskhand.surfaces.protocol import Find
from support.waiting import PATIENCE_S

pytestmark = pytest.mark.slow

ABORT = Fault("cancelled", "Aborted.")


class Hands:
    """Finds controls by looking, and acts only through the live view's input."""

    def __init__(self, visit, surface):
        self.visit, self.surface = visit, surface

    async def send(self, type, **fields):
        await self.visit.apply(OperatorInput(epoch=1, type=type, **fields))

    async def find(self, **locator):
        async with asyncio.timeout(PATIENCE_S):
            while True:
                view = await self.surface.look((), [Find((Locator(**locator),))])
                if view.settled and view.found[0].matches[0]:
                    return view.found[0].matches[0][0]
                await asyncio.sleep(0.05)

    async def click(self, **locator):
        x, y, width, height = (await self.find(**locator)).box
        await self.send("click", x=x + width / 2, y=y + height / 2)

    async def press(self, name, until):
        await self.click(role="button", name=name)
        await self.find(text=until)

    async def fill(self, label, text):
        await self.click(label=label)
        await self.send("text", text=text)

    async def open_member(self, member):
        await self.click(role="link", name="Members")
        await self.fill("Member ID", member)
        await self.press("Search", "Member Details")

    async def pass_the_new_pages(self):
        await self.press("Add Sub-Account", "Account Terms")
        await self.press("Continue", "New Sub-Account")

    async def redo_the_form(self, member, nickname):
        await self.open_member(member)
        await self.press("Open Sub-Account", "New Sub-Account")
        await self.fill("Nickname", nickname)
        await self.fill("Opening Deposit", "250")
        await self.press("Continue", "Supervisor Confirmation")
        await self.press("Confirm", "Review New Account")

    async def give_back(self, request):
        assert await self.visit.refusal(request) is None
        return request


@pytest.fixture
def attended(credit_union, browser, replay_with):
    """Runs create-savings-subaccount with these faults, and hands it to `script`."""

    async def run(script, *faults, change=lambda step: {}):
        capability = load_capability(credit_union.capability("create-savings-subaccount"))
        hasty = {"open": {"timeout_s": 2}} if "redesigned" in faults else {}
        steps = [
            step.model_copy(update=hasty.get(step.id, {}) | change(step))
            for step in walk(capability.steps)
        ]
        capability = capability.model_copy(
            update={"steps": tuple(steps), "on_unexpected": "handoff"}
        )
        profile = load_profile(credit_union.profile()).model_copy(update={"settle_s": 0.2})
        for fault in faults:
            credit_union.fault(fault)
        visits, failures = [], []

        async def operator(_, visit):
            visits.append(visit)
            try:
                return await script(Hands(visit, visit._attempt.surface))
            except (AssertionError, TimeoutError) as failure:
                failures.append(failure)
                raise ABORT from None

        inputs = {"member_id": "12345", "deposit": "250", "nickname": "Boat"}
        env = {"CU_PASSWORD": credit_union.password}
        result = await replay_with(
            capability, profile, inputs, commit=True, env=env, operator=operator
        )
        if failures:
            raise failures[0]
        assert len(visits) == 1
        return result

    return run


def accounts(app):
    return [(row["member"], row["nickname"], float(row["deposit"])) for row in app.accounts()]


async def test_the_robot_goes_on_from_the_form_that_an_operator_has_opened(attended, credit_union):
    async def script(hands):
        refusal = await hands.visit.refusal("resume")
        assert "Open Sub-Account" in refusal and "New Sub-Account" in refusal
        await hands.open_member("10001")
        await hands.pass_the_new_pages()
        assert "may not be this run's record" in await hands.visit.refusal("resume")
        await hands.open_member("12345")
        await hands.pass_the_new_pages()
        return await hands.give_back("resume")

    result = await attended(script, "redesigned")
    assert (result.status, result.attempts) == ("success", 1)
    assert accounts(credit_union) == [("12345", "Boat", 250)]


@pytest.mark.long
async def test_an_abort_after_searches_and_reloads_has_written_nothing(attended, credit_union):
    async def script(hands):
        await hands.open_member("12345")
        await hands.send("reload")
        async with asyncio.timeout(PATIENCE_S):
            while len(credit_union.requests("POST", "/members/search")) < 3:
                await asyncio.sleep(0.05)
        await hands.find(text="Member Details")
        await hands.send("back")
        await hands.find(text="Member Search")
        raise ABORT

    result = await attended(script, "supervisor")
    assert (result.status, result.written, accounts(credit_union)) == ("aborted", "none", [])


async def test_an_abort_after_a_wrong_amount_by_hand_is_no_success(attended, credit_union):
    async def script(hands):
        await hands.press("Confirm", "Review New Account")
        await hands.press("Create Account", "Account Created")
        assert "2500.00" in (await hands.visit.refusal("verify")).replace(",", "")
        await hands.send("reload")
        raise ABORT

    result = await attended(script, "supervisor", "wrong_amount")
    assert (result.status, result.written, result.error.retry_safe) == ("aborted", "all", False)
    assert accounts(credit_union) == [("12345", "Boat", 2500)]


@pytest.mark.parametrize(
    "member, nickname", [("10001", "Boat"), pytest.param("12345", "Baot", marks=pytest.mark.long)]
)
async def test_another_record_by_hand_is_neither_verified_nor_called_unwritten(
    attended, credit_union, member, nickname
):
    async def script(hands):
        await hands.redo_the_form(member, nickname)
        await hands.press("Create Account", "Account Created")
        assert "may not be this run's record" in await hands.visit.refusal("verify")
        raise ABORT

    result = await attended(script, "supervisor")
    assert (result.status, result.error.retry_safe) == ("in_doubt", False)
    assert accounts(credit_union) == [(member, nickname, 250)]


@pytest.mark.parametrize("nickname", ["Baot", pytest.param("Boat", marks=pytest.mark.long)])
async def test_verify_checks_what_was_typed_in_a_field_that_the_robot_cannot_find(
    attended, credit_union, nickname
):
    def renamed(step):
        gone = {"target": (Locator(label="Alias"),), "timeout_s": 1}
        return gone if step.value == "{nickname}" else {}

    async def script(hands):
        await hands.open_member("12345")
        await hands.press("Open Sub-Account", "New Sub-Account")
        await hands.fill("Nickname", nickname)
        await hands.fill("Opening Deposit", "250")
        await hands.press("Continue", "Review New Account")
        await hands.press("Create Account", "Account Created")
        if nickname == "Boat":
            return await hands.give_back("verify")
        assert "No form that you sent held" in await hands.visit.refusal("verify")
        raise ABORT

    result = await attended(script, change=renamed)
    assert result.status == ("success" if nickname == "Boat" else "in_doubt")
    assert accounts(credit_union) == [("12345", nickname, 250)]


async def test_a_write_through_a_control_that_the_capability_does_not_know_still_counts(
    attended, credit_union
):
    def outdated(step):
        old = {"target": (Locator(text="Post"),), "expect": (Condition(text="Posted"),)}
        return old if step.commit else {}

    async def script(hands):
        await hands.redo_the_form("12345", "Baot")
        await hands.press("Create Account", "Account Created")
        await hands.open_member("12345")
        raise ABORT

    assert (await attended(script, "supervisor", change=outdated)).status == "in_doubt"
    assert accounts(credit_union) == [("12345", "Baot", 250)]
