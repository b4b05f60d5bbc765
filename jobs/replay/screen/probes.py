"""Conditions and targets as questions for one look, and what the answers mean."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ....capabilities.model.targets import Condition, Locator, Scoped
from ....capabilities.policy.urls import url_matches
from ....capabilities.runs.result import Fault
from ....capabilities.values.patterns import full_match
from ....capabilities.values.text import as_read, folded, squeezed
from ....surfaces.protocol import Find, Found, Scope, Surface, TextProbe, View
from ..bindings import Bindings
from .comparing import shows
from .locator_fallback import only_match

Test = Callable[[View], bool]

NO_VIEW = View("", "", "", settled=True, status=None, texts=(), found=())


@dataclass(frozen=True, slots=True)
class Check:
    """A list of conditions, ready to be tried on a view."""

    conditions: Sequence[Condition]
    tests: Sequence[Test]

    def holds(self, view: View) -> bool:
        # That something is absent says nothing while the page is still coming.
        if not view.settled and any(c.rests_on_absence for c in self.conditions):
            return False
        return self.holds_for_now(view)

    def holds_for_now(self, view: View) -> bool:
        return all(test(view) for test in self.tests)

    def unmet(self, view: View) -> list[Condition]:
        failed = [c for c, test in zip(self.conditions, self.tests, strict=True) if not test(view)]
        return failed or list(self.conditions)


class Probes:
    """Gathers all that one look must answer."""

    def __init__(self, bindings: Bindings, base_url: str, dialogs: Sequence[str]) -> None:
        self._bindings = bindings
        self._base_url = base_url
        self._dialogs = dialogs
        self.texts: list[TextProbe] = []
        self.finds: list[Find] = []

    def copy(self) -> "Probes":
        """Checks and finds that were made from the original also work on the copy's views."""
        twin = Probes(self._bindings, self._base_url, self._dialogs)
        twin.texts, twin.finds = list(self.texts), list(self.finds)
        return twin

    def find(self, find: Find) -> Callable[[View], Found]:
        index = len(self.finds)
        self.finds.append(find)
        return lambda view: view.found[index]

    def check(self, conditions: Sequence[Condition]) -> Check:
        return Check(conditions, [self._test(condition) for condition in conditions])

    def _test(self, condition: Condition) -> Test:
        bindings = self._bindings
        if condition.text is not None:
            index = len(self.texts)
            self.texts.append(TextProbe(bindings.text(condition.text), bindings.scope(condition)))
            return lambda view: view.texts[index]
        if condition.not_ is not None:
            inner = self._test(_under(condition, condition.not_))
            return lambda view: not inner(view)
        if condition.any is not None:
            choices = [self._test(_under(condition, each)) for each in condition.any]
            return lambda view: any(choice(view) for choice in choices)
        if condition.url is not None:
            glob = bindings.text(condition.url, "glob")
            return lambda view: url_matches(glob, view.url, self._base_url)
        if condition.title is not None:
            title = folded(bindings.text(condition.title))
            return lambda view: title in folded(view.title)
        if condition.dialog is not None:
            words = folded(bindings.text(condition.dialog))
            return lambda _: any(words in folded(text) for text in self._dialogs)
        if condition.given is not None:
            given = bindings.get(condition.given).value is not None
            holds = given and self._fits(bindings.text(f"{{{condition.given}}}"), condition)
            return lambda _: holds
        target = condition.visible or condition.hidden or condition.value or ()
        found = self.find(bindings.find(target, condition))
        if condition.hidden:
            return lambda view: not any(found(view).matches)
        if condition.visible:
            return lambda view: any(found(view).matches[: None if view.settled else 1])

        def has_value(view: View) -> bool:
            element = only_match(found(view), fall_back=view.settled)
            blurred = element and not element.exact and condition.equals and as_read(element.value)
            if blurred and blurred == as_read(bindings.text(condition.equals or "")):
                return True
            return element is not None and self._fits(element.value, condition)

        return has_value

    def _fits(self, text: str, condition: Condition) -> bool:
        if condition.matches is not None:
            return full_match(self._bindings.text(condition.matches, "regex"), squeezed(text))
        return condition.equals is None or shows(text, condition.equals, self._bindings)


def error_page_fault(conditions: Sequence[Condition], view: View) -> Fault | None:
    """An address, or something's absence, holds on "403 Forbidden" as well as on the page meant.

    So a page with such a status counts only for conditions that name something on it.
    """
    status = view.status or 200
    if status < 400 or any(map(_names_something, conditions)):
        return None
    return Fault(
        "expectation_failed",
        f"The app answered with HTTP {status}, and no condition shows that this page was meant.",
        expected="a page of the app",
    )


def _names_something(condition: Condition) -> bool:
    if condition.any is not None:
        return all(map(_names_something, condition.any))
    return bool(condition.text or condition.title or condition.visible or condition.value)


def _under(outer: Condition, inner: Condition) -> Condition:
    """A scope written beside `not` or `any` narrows the conditions inside it."""
    keys = [key for key in Scoped.model_fields if getattr(inner, key) is None]
    return inner.model_copy(update={key: getattr(outer, key) for key in keys})


def describe_find(find: Find) -> str:
    return ", or else ".join(map(str, find.locators)) + _describe_scope(find.scope)


def describe(conditions: Sequence[Condition], bindings: Bindings) -> str:
    return " and ".join(_describe(condition, bindings) for condition in conditions)


def _describe(condition: Condition, bindings: Bindings) -> str:
    if condition.not_ is not None:
        return f"not {_describe(_under(condition, condition.not_), bindings)}"
    if condition.any is not None:
        return f"({' or '.join(_describe(_under(condition, c), bindings) for c in condition.any)})"
    for kind in ("text", "url", "title", "dialog", "given"):
        if (text := getattr(condition, kind)) is not None:
            return f'{kind} "{bindings.text(text)}"{_describe_scope(bindings.scope(condition))}'
    target = condition.visible or condition.hidden or condition.value or ()
    subject = describe_find(bindings.find(target, condition))
    if condition.matches is not None:
        return f'{subject} matching "{condition.matches}"'
    if condition.equals is not None:
        return f'{subject} reading "{bindings.text(condition.equals)}"'
    return f"{subject} {'hidden' if condition.hidden else 'visible'}"


def _describe_scope(scope: Scope) -> str:
    return (
        (f' in the row "{scope.row}"' if scope.row else "")
        + (f" in row number {scope.row_number}" if scope.row_number else "")
        + (f' in the column "{scope.column}"' if scope.column else "")
        + (f" within {scope.within[0]}" if scope.within else "")
        + (f' in the frame "{scope.frame}"' if scope.frame else "")
    )


_PATIENCE_S = 5


async def try_look(surface: Surface, probes: Probes) -> View | None:
    """None if the screen does not answer, as while a page loads or a dialog is open."""
    try:
        async with asyncio.timeout(_PATIENCE_S):
            return await surface.look(probes.texts, probes.finds)
    except TimeoutError:
        return None
    except Fault as fault:
        if fault.code == "surface_lost":
            raise
        return None


def sought(conditions: Sequence[Condition], bindings: Bindings) -> tuple[Locator, ...]:
    """Locators for what these conditions need to be on the screen."""
    locators: list[Locator] = []
    for condition in conditions:
        text = (Locator(text=condition.text),) if condition.text else ()
        target = condition.visible or condition.value or text
        locators += bindings.find(target, condition).locators
    return tuple(locators)
