"""Waiting for whichever comes first: what a step wants, an outcome, an interruption or a login."""

import math
from collections import Counter
from collections.abc import Awaitable, Callable, Generator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Generic, Literal, NamedTuple, TypeVar

from ....capabilities.model.steps import Step
from ....capabilities.model.targets import Condition
from ....capabilities.runs.error_groups import UNEXPECTED_SCREEN
from ....capabilities.runs.result import Fault
from ....surfaces.protocol import View
from ..attempt import Attempt
from ..bindings import Unbound
from ..control_flow import LoginShown, OutcomeShown
from ..handoff.hand_back import WantedScreen
from ..handoff.visit import hand_over
from .probes import Check, Probes, describe, error_page_fault, sought
from .refusals import REFUSED

T = TypeVar("T")
Kind = Literal["login", "interruption", "outcome"]

GRACE_S = 1.5
"""How long a settled page gets to change after all, wherever going on would rest on something
being absent or unchanged."""

_RECORD_AFTER_S = 0.1


@dataclass(frozen=True, slots=True)
class WaitSpec(Generic[T]):
    """What to wait for: the questions of each look, and how to judge the answers."""

    probes: Probes
    judge: Callable[[View, float], T | None]
    """Given a view and the seconds waited so far; None to go on waiting. It may raise a fault."""
    explain: Callable[[View], Fault]
    """Why the time ran out."""
    timeout_s: float
    before_action: bool = False
    """The wait comes before a step's action, which is where a claimed run stops."""


class _Signal(NamedTuple):
    kind: Kind
    name: str
    check: Check


class Waiter:
    """Looks until a `WaitSpec` is met, dealing with logins, interruptions and outcomes."""

    def __init__(
        self, attempt: Attempt, run_steps: Callable[[Sequence[Step]], Awaitable[None]]
    ) -> None:
        self._attempt = attempt
        self._run_steps = run_steps
        self._ignored: frozenset[Kind] = frozenset()

    @contextmanager
    def ignoring(self, *kinds: Kind) -> Generator[None]:
        before = self._ignored
        self._ignored = before | set(kinds)
        try:
            yield
        finally:
            self._ignored = before

    async def until(self, spec: WaitSpec[T]) -> T:
        attempt = self._attempt
        signals = self._signals(spec.probes)
        refusal = attempt.refusals.watch(spec.probes)
        handled: Counter[str] = Counter()

        def ready(view: View) -> bool:
            signal = any(signal.check.holds(view) for signal in signals) or refusal(view)
            return bool(signal) or spec.judge(view, math.inf) is not None

        wanted = WantedScreen(spec.probes, ready, spec.explain, spec.before_action)
        while True:
            try:
                answer = await self._watch(spec, signals, refusal)
            except Fault as fault:
                if not self._asks_a_person(fault):
                    raise
                await hand_over(attempt, f"{fault} Expected: {fault.expected}.", wanted)
                continue
            if isinstance(answer, _Signal):
                handled[answer.name] += 1
                await self._deal_with(answer, handled[answer.name], wanted)
            elif spec.before_action and attempt.journal.claimed:
                await hand_over(attempt, "An operator claimed the run.", wanted)
            else:
                return answer

    async def holding(
        self, conditions: Sequence[Condition], timeout_s: float, unmet: str, *, settled: bool
    ) -> View:
        """Wait for conditions to hold, else fail as `expectation_failed` with `unmet`."""
        probes = self._attempt.probes()
        check = probes.check(conditions)

        def judge(view: View, _: float) -> View | None:
            refusal = error_page_fault(conditions, view)
            if not check.holds(view) or ((settled or refusal) and not view.settled):
                return None
            if refusal:
                raise refusal
            return view

        return await self.until(
            WaitSpec(probes, judge, lambda view: self.failed(check, view, unmet), timeout_s)
        )

    async def decide(self, choices: Sequence[Sequence[Condition]], timeout_s: float) -> list[bool]:
        """Whether each list of conditions holds, once the page has settled."""
        probes = self._attempt.probes()
        checks = [probes.check(conditions) for conditions in choices]
        return await self.until(
            WaitSpec(
                probes,
                lambda view, _: [check.holds(view) for check in checks] if view.settled else None,
                lambda _: unsettled(),
                timeout_s,
            )
        )

    def failed(self, check: Check, view: View, message: str) -> Fault:
        if not view.settled and check.holds_for_now(view):
            return unsettled()
        unmet, bindings = check.unmet(view), self._attempt.bindings
        expected = describe(unmet, bindings)
        return Fault(
            "expectation_failed", message, expected=expected, sought=sought(unmet, bindings)
        )

    async def _watch(
        self, spec: WaitSpec[T], signals: Sequence[_Signal], refusal: Callable[[View], str | None]
    ) -> T | _Signal:
        attempt = self._attempt
        began, deadline = attempt.clock.now(), attempt.deadline(spec.timeout_s)
        while True:
            last = attempt.clock.now() >= deadline
            view = await attempt.look(spec.probes, deadline)
            raised = attempt.gate.take_interruption()
            if raised is not None:
                return _Signal("interruption", raised, Check((), ()))
            words = refusal(view)
            if signal := next((s for s in signals if s.check.holds(view)), None):
                if signal.kind == "outcome":
                    raise OutcomeShown(signal.name, words)
                return signal
            if words and attempt.tracker.in_flight:
                attempt.tracker.saw_words(words)
            self._refuse_error_page(view)
            if words and "outcome" not in self._ignored:
                raise OutcomeShown(REFUSED, words)
            waited = math.inf if last else attempt.clock.now() - began
            answer = spec.judge(view, waited)
            if answer is not None:
                return answer
            self.refuse_blocked_form(view)
            if last:
                raise spec.explain(view)
            if view.settled and attempt.tracker.in_flight and waited > _RECORD_AFTER_S:
                await attempt.tracker.record_answer()
            await attempt.changed(deadline)

    def _signals(self, probes: Probes) -> list[_Signal]:
        capability, login = self._attempt.capability, self._attempt.profile.login
        declared: list[tuple[Kind, str, Sequence[Condition]]] = []
        if login:
            declared.append(("login", "", login.when))
        declared.extend(("interruption", n, i.when) for n, i in capability.interruptions.items())
        declared.extend(("outcome", n, o.when) for n, o in capability.outcomes.items())
        signals: list[_Signal] = []
        for kind, name, conditions in declared:
            # The gate has already matched those that speak of a dialog.
            if kind not in self._ignored and not any(c.dialog for c in conditions):
                with suppress(Unbound):
                    # Every page contains the empty text that an input left out makes.
                    texts = (text for c in conditions if (text := c.text or c.title))
                    if all(self._attempt.bindings.text(text).strip() for text in texts):
                        signals.append(_Signal(kind, name, probes.check(conditions)))
        return signals

    async def _deal_with(self, signal: _Signal, count: int, wanted: WantedScreen) -> None:
        if signal.kind == "login":
            self._attempt.tracker.saw_login()
            raise LoginShown
        attempt, name = self._attempt, signal.name
        interruption = attempt.capability.interruptions[name]
        attempt.recorder.event("interruption", attempt.cursor.step, name=name)
        absent = f"no {describe(interruption.when, attempt.bindings)}"
        if interruption.fail:
            message = interruption.description or f'The app showed the interruption "{name}".'
            raise Fault(interruption.fail, message, expected=absent)
        if count > interruption.max:
            message = f'Interruption "{name}" is still there after {interruption.max} tries.'
            raise Fault("interruption_persisted", message, expected=absent)
        blocker = interruption.when if signal.check.conditions else ()
        if interruption.handoff:
            await hand_over(attempt, interruption.handoff, wanted, blocker)
            return
        step = attempt.cursor.step
        with attempt.entries.keeping_unsent(), self.ignoring("interruption", "outcome"):
            await self._run_steps(interruption.do)
            await self._let_fade(blocker)
        attempt.cursor.return_to(step)

    async def _let_fade(self, conditions: Sequence[Condition]) -> None:
        """A notice that is on its way out must not be dismissed a second time."""
        before = self._attempt.view
        probes = self._attempt.probes()
        check = probes.check(conditions)

        def over(view: View, waited: float) -> bool | None:
            renewed = before is None or view.document != before.document
            return (renewed or not conditions or not check.holds(view) or waited > GRACE_S) or None

        await self.until(WaitSpec(probes, over, lambda _: unsettled(), 10))

    def _refuse_error_page(self, view: View) -> None:
        status = view.status or 200
        if status == 401 and self._attempt.profile.browser.http_auth:
            raise Fault("login_failed", "The app refused the HTTP credentials (401).")
        if status >= 500:
            code = "app_unreachable" if status in (502, 503, 504) else "app_error"
            raise Fault(code, f"The app answered with HTTP {status}.", expected="a page of the app")

    def refuse_blocked_form(self, view: View) -> None:
        attempt = self._attempt
        requests = attempt.requests.commit
        if view.invalid is None or not view.settled or not attempt.cursor.app_may_react:
            return
        if requests is not None and requests.is_waiting:
            return
        if attempt.tracker.in_flight and not attempt.tracker.moved_on:
            attempt.tracker.saw_refusal(None, view.invalid)
        attempt.cursor.return_to(attempt.cursor.last_acted or attempt.cursor.step)
        message = f"The browser would not send the form. {view.invalid}"
        raise Fault("value_rejected", message, expected="a valid form", observed=view.invalid)

    def _asks_a_person(self, fault: Fault) -> bool:
        attempt = self._attempt
        choice = attempt.capability.on_unexpected or attempt.profile.on_unexpected
        return choice == "handoff" and fault.code in UNEXPECTED_SCREEN and not self._ignored


def unsettled() -> Fault:
    return Fault(
        "timeout",
        "The page was still loading at the end of the step's timeout_s.",
        expected="a page that has finished loading",
    )
