"""The values that an attempt has put on the screen or read from it, to be checked again."""

from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ....capabilities.model.steps import Step
from ....capabilities.runs.result import Fault
from ....capabilities.values.text import folded
from ....surfaces.protocol import Element, Find, View
from ..screen.locator_fallback import only_match
from ..screen.probes import Probes, describe_find

_RECENT = 30
"""How many of the latest fields are also looked for by their targets, which costs a search each."""


@dataclass(frozen=True, slots=True)
class FieldEntry:
    """A value that a step put into an element or read from it, and the test that it is intact."""

    step: str
    find: Find
    ref: str
    text: str | None
    """None for a sensitive value."""
    holds: Callable[[str], bool]

    def changed(self, shown: str) -> Fault:
        field = describe_find(self.find)
        return self.rejected(f'The value of step "{self.step}" ({field}) has changed since.', shown)

    def rejected(self, message: str, shown: str) -> Fault:
        # What a field makes of a sensitive value is not that value, so redaction would miss it.
        hidden = self.text is None
        return Fault(
            "value_rejected",
            message,
            expected="the sensitive value" if hidden else self.text,
            observed="another value" if hidden else shown,
        )


@dataclass(frozen=True, slots=True)
class FormField:
    """An entry that stays on its form while other steps are taken, until a commit."""

    entry: FieldEntry
    element: Element
    """The element as it was before the entry."""
    completes: Callable[[str], bool] | None = None
    """For typed text: whether this is what a list of suggestions may make of it."""
    toggled: bool | None = None
    """For a checkbox or a radio button: what it was set to."""
    sent: bool = False
    """A step has been taken since that could have used it up."""
    submitted: bool = False
    """That step was a key press or part of a loop, as when the lines of an order are added."""
    picked: tuple[str, ...] = ()
    """The text of what was clicked right after it."""

    def allows(self, now: Element) -> bool:
        """Whether the field may show this at the commit."""
        shown, replaced = now.value, now.ref != self.entry.ref
        if self.entry.holds(shown) or now.change == "by_input":
            return True
        if not replaced and now.names and now.names[:1] != self.element.names[:1]:
            return True  # the app now uses the element for another field
        if not self.sent:
            return False
        if not shown.strip() or folded(shown) == folded(self.element.value):
            return self.submitted or now.change != "lost"
        if replaced and self.submitted:
            return True  # the form for the next line, with the app's own proposal
        return self._is_suggestion(shown, now.role)

    def _is_suggestion(self, shown: str, role: str) -> bool:
        if self.completes is None:
            return False
        shown = folded(shown)
        picked = any(text in shown or shown in text for text in self.picked)
        return picked or role in ("combobox", "searchbox") or self.completes(shown)


class FieldEntries:
    """The attempt's entries, kept so that they can be checked again before a form is sent."""

    def __init__(self) -> None:
        self.unsent: list[FieldEntry] = []
        """The entries made since the last step that could have sent a form."""
        self.history: list[FieldEntry] = []
        self.fields: list[FormField] = []
        """The fields entered since the last commit."""

    def entered(self, field: FormField) -> None:
        entry = self.remember(field.entry) if field.toggled is None else _bare(field.entry)
        if field.toggled is None:
            self.unsent = [*_without(self.unsent, entry.ref, entry.find), entry]
        elif field.element.role != "radio":
            # A box for "all" follows the boxes below it, so those set the other way are let go.
            self._forget(lambda f: f.toggled is (not field.toggled) and f.element.role != "radio")
        self._forget(lambda other: other.entry.ref == entry.ref or other.entry.find == entry.find)
        self.fields.append(replace(field, entry=entry))

    def sent(self, step: Step, target: Element | None, *, in_loop: bool) -> None:
        """A step was taken that may have used the fields, or changed them."""
        if step.commit or step.action == "goto":
            self.fields = []
            return
        declared = [condition.value for condition in step.expect if condition.value]
        self._forget(lambda field: field.entry.find.locators in declared)
        submits = (in_loop or step.action == "press") and not (target and target.role == "tab")
        texts = (target.value, *target.names) if target and step.action != "press" else ()
        picked = tuple(folded(text) for text in texts if text.strip())
        for index, field in enumerate(self.fields):
            is_latest = index == len(self.fields) - 1 and not field.sent
            self.fields[index] = replace(
                field,
                sent=True,
                submitted=field.submitted or submits,
                picked=picked if is_latest else field.picked,
            )

    def forget_unsent(self) -> None:
        """Their form was sent or left."""
        self.unsent = []

    @contextmanager
    def keeping_unsent(self) -> Generator[None]:
        """For steps that are taken beside the form, such as dismissing a notice."""
        unsent = self.unsent
        yield
        self.unsent = unsent

    def remember(self, entry: FieldEntry) -> FieldEntry:
        entry = _bare(entry)
        self.history = [*_without(self.history, entry.ref, entry.find), entry]
        return entry

    def typed_into(self, ref: str | None) -> None:
        """Keys add to what a field held. With no target, they may have reached any field."""
        self.unsent = _without(self.unsent, ref, None) if ref else []
        self._forget(lambda field: field.entry.ref == ref if ref else not field.sent)

    def _forget(self, unwanted: Callable[[FormField], bool]) -> None:
        self.fields = [field for field in self.fields if not unwanted(field)]


def _bare(entry: FieldEntry) -> FieldEntry:
    return replace(entry, find=Find(entry.find.locators, entry.find.scope))


def _without(entries: list[FieldEntry], ref: str, find: Find | None) -> list[FieldEntry]:
    return [entry for entry in entries if entry.ref != ref and entry.find != find]


class Recheck:
    """Asks a look for what the entries' elements show now."""

    def __init__(self, entries: Iterable[FieldEntry], probes: Probes) -> None:
        self._asked = [(entry, probes.find(entry.find)) for entry in entries]

    def intact(self, view: View) -> list[FieldEntry]:
        return [entry for entry, shown in self._shown(view) if entry.holds(shown)]

    def change(self, view: View) -> Fault | None:
        for entry, shown in self._shown(view):
            if not entry.holds(shown):
                return entry.changed(shown)
        return None

    def _shown(self, view: View) -> list[tuple[FieldEntry, str]]:
        pairs = ((entry, only_match(found(view), fall_back=True)) for entry, found in self._asked)
        return [(entry, element.value) for entry, element in pairs if element and element.exact]


class FormCheck:
    """Asks a look for each field that was entered since the last commit, hidden or not.

    Before other steps nothing is judged. That look lets the surface see which step changed a field.
    """

    def __init__(self, fields: list[FormField], probes: Probes, *, commit: bool) -> None:
        self._commit = commit
        recent = fields[-_RECENT:]
        self._same = [
            (field, probes.find(Find((), ref=field.entry.ref)))
            for field in (fields if commit else recent)
        ]
        self._targets = {
            field.entry.ref: probes.find(field.entry.find)
            for field in recent
            if commit and field.sent and field.toggled is None
        }

    def change(self, view: View) -> Fault | None:
        for field, found in self._same if self._commit else ():
            now = only_match(found(view), fall_back=False) or self._by_target(field, view)
            if now is not None and now.exact and not field.allows(now):
                return field.entry.changed(now.value)
        return None

    def _by_target(self, field: FormField, view: View) -> Element | None:
        """For a surface that can't follow an element, and for a form that was drawn anew."""
        found = self._targets.get(field.entry.ref)
        now = found and only_match(found(view), fall_back=False)
        if now is None or now.role != field.element.role:
            return None
        page = now.url.partition("#")[0]
        same_page = page and page == field.element.url.partition("#")[0]
        return now if same_page or now.ref == field.entry.ref else None
