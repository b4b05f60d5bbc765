"""Tells an operator's way towards the commit from a write that they make by other means.

Old apps post a form for every click, and such a post often carries one of the run's values. It is
harmless if the screen then shows that the task has moved on and still stands before its commit.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ....capabilities.model.steps import Step, walk
from ....capabilities.runs.result import Fault
from ....surfaces.protocol import Found, View
from ..attempt import Attempt
from ..commits.run_values import RunValues
from ..screen.locator_fallback import only_match
from ..screen.probes import Probes
from .typed_values import FIELD_ROLES


class _Landmark(NamedTuple):
    """Something on the screen that shows how far the task has come."""

    steps_done: int
    shows: Callable[[View], bool]


@dataclass(slots=True)
class _Posts:
    """The requests since the last screen that the capability knows."""

    values: frozenset[str]
    document: str


class OperatorNavigation:
    """Follows the screen along the steps before the next commit."""

    def __init__(self, attempt: Attempt, probes: Probes, commit: Step | None) -> None:
        """It adds to `probes` each step's `expect`, the fields and the commit's control."""
        steps, bindings = _leading_to(commit, attempt), attempt.bindings
        values = RunValues(attempt.capability.inputs, attempt.job.inputs, bindings.locale)
        self._landmarks: list[_Landmark] = []
        self._entered_at: dict[str, int] = {}
        for index, step in enumerate(steps):
            with suppress(Fault):
                for value in values.carried_by(bindings.text(step.value or "")):
                    self._entered_at.setdefault(value, index)
                if step.target and (step.commit or step.action in ("fill", "select")):
                    found = probes.find(bindings.find(step.target, step))
                    self._landmarks.append(_Landmark(index, partial(_has_control, step, found)))
                if step.expect and not step.commit:
                    self._landmarks.append(_Landmark(index + 1, probes.check(step.expect).holds))
        main = attempt.cursor.main
        self._steps_done = next((at for at, step in enumerate(steps) if step is main), 0)
        self._document, self._is_known = "", False
        self._posts: _Posts | None = None
        self.went_astray = False
        """A request with the run's values did not lead on, so it may have been a write."""

    @property
    def is_unexplained(self) -> bool:
        """A request with the run's values has left, and nothing shows yet that it was harmless."""
        return self._posts is not None

    def note_request(self, values: frozenset[str]) -> None:
        earlier = self._posts.values if self._posts else frozenset[str]()
        self._posts = _Posts(earlier | values, self._document)

    def note_input(self) -> None:
        """A click or Enter on a known screen: what an earlier request led to is now final."""
        self.went_astray |= self._is_known and self.is_unexplained

    def note(self, view: View) -> None:
        seen = [each.steps_done for each in self._landmarks if each.shows(view)]
        self._document, self._is_known = view.document, bool(seen)
        if not seen:
            return
        if posts := self._posts:
            further = min((at for at in seen if at > self._steps_done), default=None)
            if further is not None:
                # A value that the steps so far don't enter was sent by a form of another kind.
                self.went_astray |= any(
                    self._entered_at.get(v, -1) >= further for v in posts.values
                )
            elif view.settled and view.document != posts.document:
                self.went_astray = True
            else:
                return
            self._posts = None
        self._steps_done = max(seen)


def _leading_to(commit: Step | None, attempt: Attempt) -> list[Step]:
    """The steps since the commit before it, and the commit itself."""
    steps: list[Step] = []
    for step in walk(attempt.capability.steps):
        steps.append(step)
        if step is commit:
            return steps
        if step.commit:
            steps.clear()
    return []


def _has_control(step: Step, found: Callable[[View], Found], view: View) -> bool:
    """A page that only prints a value beside a field's label does not have that field."""
    element = only_match(found(view), fall_back=False)
    return element is not None and (step.commit or element.role in FIELD_ROLES)
