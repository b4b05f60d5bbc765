"""What a person who holds the screen may have written."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple
from urllib.parse import urldefrag

from ....capabilities.model.steps import Step
from ....capabilities.model.targets import Condition
from ....capabilities.policy.decide import decide, watched_selectors
from ....capabilities.runs.live_view import OperatorInput
from ....surfaces.protocol import Element, Find, Request, View
from ..attempt import Attempt
from ..bindings import Unbound
from ..policy.subjects import in_words, subject_of
from ..screen.locator_fallback import Hit, only_match
from ..screen.probes import Probes, try_look
from ..steps.resolved_target import ResolvedTarget
from .navigation import OperatorNavigation


class _Control(NamedTuple):
    """A commit's target, as it is on the screen."""

    step: Step
    element: Element
    view: View


def is_activation(event: OperatorInput) -> bool:
    """Whether this input may send a form."""
    return event.type in ("click", "down") or (event.type == "key" and event.key == "Enter")


class OperatorWrites:
    """Records an intent before anything that could be one of the commits still ahead, and holds
    back one that a rule denies or keeps for an approver."""

    def __init__(self, attempt: Attempt, probes: Probes, blocker: Sequence[Condition]) -> None:
        """It adds to `probes` what it must see in each view."""
        self._attempt = attempt
        self._blocked = probes.check(blocker) if blocker else None
        self.commits = attempt.cursor.commits_ahead()
        self._targets: list[tuple[Step, Find]] = []
        self._receipts: list[Callable[[View], bool]] = []
        selectors = watched_selectors(attempt.profile)
        for commit in self.commits:
            with suppress(Unbound):
                if commit.target:
                    find = attempt.bindings.find(commit.target, commit, "see", selectors)
                    self._targets.append((commit, find))
                if proof := attempt.cursor.proof_of(commit):
                    self._receipts.append(probes.check(proof).holds)
        self._found = [(commit, probes.find(find)) for commit, find in self._targets]
        self._destinations: dict[str, _Control] = {}
        self._navigation = OperatorNavigation(attempt, probes, next(iter(self.commits), None))
        self._last_input: Literal["click", "keys", "history"] | None = None
        """None if no input has come through the live view, as at the machine itself."""
        self._intending = asyncio.Lock()
        self.intended = False
        self.at_blocker = bool(blocker)
        self.may_have_written = False
        """The operator did something that could be a commit."""
        self.receipt_seen = False
        """The app showed what it shows after a commit."""
        self.values_sent: set[str] = set()
        """The run's values that the operator's requests have carried."""

    async def begin(self, view: View | None) -> None:
        if view:
            self._receipts = [holds for holds in self._receipts if not holds(view)]
            self._note_destinations(view)
            self._navigation.note(view)
        if not self._attempt.surface.traits.sees_requests:
            # No request shows what is done on a desktop, least of all at the machine itself.
            await self._intend()

    async def note(self, view: View) -> None:
        self.at_blocker = self._blocked is not None and self._blocked.holds(view)
        self._note_destinations(view)
        if any(holds(view) for holds in self._receipts):
            self.receipt_seen = True
            await self._intend(may_be_the_write=True)
        self._navigation.note(view)
        if self._navigation.went_astray:
            await self._may_write()

    @property
    def is_unexplained(self) -> bool:
        """A request may have been the write, unless the next known screen shows otherwise."""
        return self._navigation.is_unexplained and not self.may_have_written

    async def end(self) -> None:
        """The operator has left, so a request that is still unexplained may be the write."""
        if self.is_unexplained:
            await self._may_write()

    async def admits(self, event: OperatorInput) -> bool:
        if event.type in ("back", "reload"):
            self._last_input = "history"
            return event.type == "back" or self._may_send_again()
        is_click = event.type in ("click", "down")
        if is_activation(event):
            self._navigation.note_input()
        if is_click or event.type in ("key", "text"):
            self._last_input = "click" if is_click else "keys"
        control = await (self._clicked(event) if is_click else self._keyed(event))
        if control is None:
            return True
        if self._is_barred(control):
            return False
        await self._may_write()
        return True

    async def admits_request(self, request: Request) -> bool:
        # Dealing with an interruption often takes a POST, which is harmless. A POST to a commit's
        # own address counts as that commit, unless it follows a click on another control.
        url = urldefrag(request.url).url
        control = self._last_input != "click" and self._destinations.get(url)
        if control and self._last_input and self._is_barred(control):
            return False
        requests = self._attempt.requests
        if requests.ignores(request):
            return True
        if self._last_input == "history" and request.kind in ("page", "frame"):
            return self._may_send_again()
        carried = requests.values_in(request)
        self.values_sent |= carried
        values = frozenset[str]() if self.at_blocker else carried
        if values and self.commits:
            self._navigation.note_request(values)
        if control or (values and (self._destinations or self._navigation.went_astray)):
            await self._may_write()
        else:
            await self._intend()
            if self.is_unexplained:
                await self._attempt.tracker.operator_post_unexplained()
        if self.may_have_written and request.redirect_of is None:
            self._attempt.tracker.operator_tries_again()
        return True

    def _may_send_again(self) -> bool:
        """Loading a page anew posts the form that led to it once more, which may be a write."""
        attempt = self._attempt
        progress = attempt.tracker.progress
        is_clean = not progress.landed and (not progress.pending or attempt.tracker.is_precaution)
        if is_clean and not self._navigation.is_unexplained:
            return True
        attempt.recorder.event("reload_refused", attempt.cursor.step)
        return False

    async def _may_write(self) -> None:
        self.may_have_written |= bool(self.commits)
        await self._intend(may_be_the_write=True)

    def _is_barred(self, control: _Control) -> bool:
        """Only a rule bars it: an operator who makes a commit needs no further approval."""
        attempt, step = self._attempt, control.step
        subject = subject_of(
            attempt, step, ResolvedTarget(control.view, hit=Hit(control.element, 0))
        )
        decision = decide(attempt.profile, subject)
        asks = decision.rule and decision.effect == "require_approval"
        if decision.effect == "deny" or (asks and not attempt.policy.is_approved(step)):
            rule = decision.rule and decision.rule.id
            attempt.recorder.event("denied", step, what=in_words(subject), rule=rule, by="operator")
            return True
        return False

    def _note_destinations(self, view: View) -> None:
        self._destinations = {
            urldefrag(element.destination).url: _Control(step, element, view)
            for step, found in self._found
            if (element := only_match(found(view), fall_back=True)) and element.destination
        }

    async def _keyed(self, event: OperatorInput) -> _Control | None:
        key = event.key.casefold()
        if event.type != "key" or self.at_blocker or not (key == "enter" or key.endswith("+s")):
            return None
        for step, find in self._targets:
            if control := await self._control(step, find):
                return control
        return None

    async def _clicked(self, event: OperatorInput) -> _Control | None:
        for step, find in self._targets:
            if control := await self._control(step, find):
                left, top, width, height = control.element.box
                if left <= event.x <= left + width and top <= event.y <= top + height:
                    # Only now, since a look that hit-tests may scroll the page under their mouse.
                    tested = await self._control(step, replace(find, purpose="act"))
                    return None if tested and tested.element.blocked else control
        return None

    async def _control(self, step: Step, find: Find) -> _Control | None:
        probes = self._attempt.probes()
        found = probes.find(find)
        view = await try_look(self._attempt.surface, probes)
        element = view and only_match(found(view), fall_back=True)
        return _Control(step, element, view) if view and element else None

    async def _intend(self, *, may_be_the_write: bool = False) -> None:
        async with self._intending:
            tracker, intent = self._attempt.tracker, self._attempt.cursor.intent_by_hand()
            if intent and tracker.progress.pending is None:
                await tracker.intend(intent, for_operator=True)
                self.intended = True
            if may_be_the_write:
                await tracker.operator_may_write()
