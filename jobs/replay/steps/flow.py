"""The order of steps: conditions, loops, and getting past the login."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from ....capabilities.model.profile import Login
from ....capabilities.model.steps import Step, walk
from ....capabilities.model.targets import Condition, Scoped
from ....capabilities.runs.result import Fault
from ....surfaces.protocol import View
from ..attempt import Attempt
from ..bindings import Unbound
from ..control_flow import LoginShown
from ..debug.pause import pause
from ..journal import LoginStarted
from ..policy.subjects import permit_loop
from ..screen.probes import NO_VIEW, describe, error_page_fault
from ..screen.waiting import GRACE_S, Waiter, WaitSpec
from .act import Actor
from .cursor import Round
from .start_page import StartPage

T = TypeVar("T")

_REPEAT_MAX = 100
_RESTARTS = 1
"""How often one attempt starts again because its login expired."""
_SLOW_LOGIN = 3
"""How many times its last step's `timeout_s` a login gets while the app is still working on it."""
_NOT_THE_START = ("target_not_found", "app_changed")
_ASKS_AGAIN = "The app asks for a login again right after one."


class Flow:
    """Runs a list of steps with its conditions and loops, and logs in when the app asks."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._own = {id(step) for step in walk(attempt.capability.steps)}
        self.has_logged_in = False
        self.waiter = Waiter(attempt, self.steps)
        self.actor = Actor(attempt, self.waiter)

    async def steps(self, steps: Sequence[Step]) -> None:
        for at, step in enumerate(steps):
            await self.step(step, later=steps[at + 1 :])

    async def step(self, step: Step, first_round: int = 0, later: Sequence[Step] = ()) -> None:
        attempt, cursor = self._attempt, self._attempt.cursor
        cursor.begin(step, own=id(step) in self._own)
        if step.if_ and not first_round and not await self._holds(step.if_, step):
            attempt.recorder.event("skipped", step)
        elif step.steps:
            await permit_loop(attempt, step)
            await (self._each if step.action == "each" else self._repeat)(step, first_round)
            cursor.return_to(step)
            if step.expect:
                unmet = "What the loop expects did not come."
                await self.waiter.holding(step.expect, step.timeout_s, unmet, settled=True)
        else:
            await pause(attempt, step)
            await self.actor.perform(step, later)
        attempt.lists.check_after(step)

    async def logged_in(self, entry: str | None, work: Callable[[], Awaitable[T]]) -> T:
        """Open `entry` and do `work`, logging in and starting again when the app asks for it."""
        attempt, cursor = self._attempt, self._attempt.cursor
        outputs, progress = dict(attempt.bindings.outputs), attempt.tracker.progress
        restarts, just_logged_in = 0, False
        start = StartPage(attempt.surface, entry)
        while True:
            cursor.restart()
            attempt.bindings.reset_outputs(outputs)
            if (page := start.to_open(just_logged_in=just_logged_in)) is not None:
                await self.actor.open(page)
            under_way = attempt.policy.under_way
            try:
                if attempt.surface.traits.shared_screen:
                    # A shared screen has no entry page, and stays as its last user left it.
                    with self.waiter.ignoring("outcome"):
                        await self.steps(attempt.profile.reset)
                    under_way = attempt.policy.under_way
                return await work()
            except Fault as fault:
                at_start = attempt.policy.under_way is under_way
                if start.is_entry or not at_start or fault.code not in _NOT_THE_START:
                    raise
                start.forget()
                if not just_logged_in:
                    continue
                message = (
                    f"{_ASKS_AGAIN} The page where the login ended is no start either. {fault}"
                )
                raise _login_failed(message, fault.expected) from None
            except LoginShown:
                login = attempt.profile.login
                assert login is not None
                mid_way = attempt.policy.under_way is not under_way
                restarts += mid_way
                if attempt.tracker.progress != progress or restarts > _RESTARTS:
                    message = "The app ended the session and asked for a login part-way."
                    raise Fault("session_expired", message, expected="no login screen") from None
                if just_logged_in and not mid_way:
                    if not start.try_next():
                        start.forget()
                        raise _login_failed(_ASKS_AGAIN) from None
                    just_logged_in = not start.follows_login
                    continue
                if mid_way and start.follows_login:
                    just_logged_in = False
                    continue
            view, fits = await self._log_in(login)
            if not mid_way:
                start.login_ended(view.url, fits=fits)
            just_logged_in = True

    async def _log_in(self, login: Login) -> tuple[View, bool]:
        """Returns the page where the login ends, and whether the first step could start there."""
        attempt = self._attempt
        attempt.job.secrets.check()
        attempt.recorder.event("login")
        attempt.recorder.report(LoginStarted())
        attempt.entries.forget_unsent()
        try:
            with attempt.cursor.in_login(), self.waiter.ignoring("login", "outcome"):
                await self.steps(login.steps)
                landing = await self._leave_login(login)
        except Fault as fault:
            if fault.code not in ("expectation_failed", "target_not_found", "unexpected_dialog"):
                raise
            if attempt.view and attempt.view.awaits_answer and fault.code != "unexpected_dialog":
                raise _slow_login() from None
            raise _login_failed(f"The login did not go through. {fault}", fault.expected) from None
        await attempt.surface.keep_login()
        self.has_logged_in = True
        return landing

    async def _leave_login(self, login: Login) -> tuple[View, bool]:
        attempt = self._attempt
        before, probes = attempt.view, attempt.probes()
        check, timeout_s = probes.check(login.when), login.steps[-1].timeout_s
        first, found = attempt.capability.steps[0], None
        if first.target and attempt.surface.traits.addresses:
            with suppress(Unbound):
                found = probes.find(attempt.bindings.find(first.target, first))
        busy_until = 0.0

        def left(view: View, waited: float) -> tuple[View, bool] | None:
            nonlocal busy_until
            if view.settled and not check.holds(view):
                return view, bool(found and any(found(view).matches))
            if not view.settled or view.awaits_answer:
                busy_until = waited
                return None
            answered = before is not None and view.document != before.document
            if waited > busy_until + GRACE_S and (answered or waited > timeout_s):
                raise refused(view)
            return None

        def refused(view: View) -> Fault:
            if not view.settled or view.awaits_answer:
                return _slow_login()
            return _login_failed("The app still shows its login screen. Check the secrets.")

        return await self.waiter.until(WaitSpec(probes, left, refused, timeout_s * _SLOW_LOGIN))

    async def _each(self, step: Step, first_round: int) -> None:
        attempt = self._attempt
        bindings, capability = attempt.bindings, attempt.capability
        count = len(bindings.list_in(step)[1])
        for number in range(first_round, count):
            with bindings.item(step, number):
                await self._round(Round(step, number, final=number == count - 1))
                if attempt.cursor.app_may_react and (
                    capability.outcomes or capability.interruptions
                ):
                    # Look now: an outcome that names this item can't match in the next round.
                    await self.waiter.decide([], step.steps[-1].timeout_s)

    async def _repeat(self, step: Step, first_round: int) -> None:
        most = step.max or _REPEAT_MAX
        for number in range(first_round, most + 1):
            self._attempt.cursor.return_to(step)
            if await (self._holds(step.until, step) if number else self._has_nothing_to_do(step)):
                if refusal := error_page_fault(step.until, self._attempt.view or NO_VIEW):
                    raise refusal
                return
            if number < most:
                await self._round(Round(step, number, final=False))
        raise Fault(
            "expectation_failed",
            f"The loop did not end within {most} rounds (max).",
            expected=describe(step.until, self._attempt.bindings),
        )

    async def _has_nothing_to_do(self, loop: Step) -> bool:
        """The steps run once before the first test, so that a table's only page is read. But a
        loop that begins by clicking Next can't, where there is no Next."""
        first = loop.steps[0]
        if first.target and first.action != "read" and not first.if_:
            scope = {key: getattr(first, key) for key in Scoped.model_fields}
            gone = Condition(hidden=first.target, **scope)
            with suppress(Unbound):
                return await self._holds([*loop.until, gone], loop)
        return False

    async def _round(self, this: Round) -> None:
        with self._attempt.cursor.in_round(this):
            await self.steps(this.loop.steps)

    async def _holds(self, conditions: Sequence[Condition], step: Step) -> bool:
        if all((condition.not_ or condition).given for condition in conditions):
            return self._attempt.probes().check(conditions).holds(NO_VIEW)
        return (await self.waiter.decide([conditions], step.timeout_s))[0]


def _slow_login() -> Fault:
    message = "The app did not answer the login in time. Raise the timeout_s of its last step."
    return Fault("timeout", message, expected="an answer to the login")


def _login_failed(message: str, expected: str | None = None) -> Fault:
    return Fault("login_failed", message, expected=expected or "the app, logged in")
