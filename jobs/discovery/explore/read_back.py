"""Finds where the app shows what it has stored, and makes steps that compare it with the inputs."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

from ....capabilities.model.capability import Capability
from ....capabilities.model.fields import FieldSpec
from ....capabilities.model.steps import Step, walk
from ....capabilities.model.targets import Locator, Scoped
from ....capabilities.values import templates
from ....capabilities.values.convert import read_value
from ....capabilities.values.text import folded, squeezed
from ....surfaces.discovery_protocol import Screen
from ..compile.samples import Samples
from ..compile.trail import shows
from ..compile.words import similarity, slug
from .drafting import free_id
from .explorer import Explorer
from .journal import StepRefused

_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe", "æ": "ae"})
_SHORTEST_CUT = 8
"""A shorter text begins another by chance."""


@dataclass(frozen=True, slots=True)
class StoredValue:
    """One input, as the app shows it once it is stored."""

    input: str
    step: Step
    """Reads it. It has no id or output of its own yet."""
    changed_to: str | None = None
    """What the app made of the sample, if not what was typed."""


def typed_labels(steps: Iterable[Step]) -> dict[str, list[str]]:
    """For each input that is typed whole: its own name, and the names of its fields."""
    labels: dict[str, list[str]] = {}
    for step in walk(steps):
        if step.action in ("fill", "type") and (name := templates.only_name(step.value or "")):
            called = (each.label or each.name or each.placeholder for each in step.target or ())
            labels.setdefault(name, [name]).extend(filter(None, called))
    return labels


def fit(names: Iterable[str], *labels: str) -> float:
    return max((similarity(name, label) for name in names for label in labels), default=0)


def is_respelling(typed: str, shown: str) -> bool:
    """Whether an app may have made `shown` of `typed`: replaced its signs, or cut it short."""
    if shown.endswith(("...", "\u2026")) or squeezed(typed) == squeezed(shown):
        return False
    bare = _letters(shown)
    spellings = {_letters(typed), _letters(typed.casefold().translate(_SPELLED_OUT))}
    is_cut = len(shown) >= _SHORTEST_CUT and typed.startswith(shown)
    return is_cut or (bool(bare) and bare in spellings)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


class ReadBack:
    """Matches the values on a screen with the inputs that were typed."""

    def __init__(self, explorer: Explorer, steps: Sequence[Step], key: Collection[str]) -> None:
        self._explorer = explorer
        self._samples = samples = explorer.samples
        self._key = key
        self.labels = typed_labels(steps)
        self.inputs = [
            name
            for name in self.labels
            if name in samples.spelled and "." not in name and not samples.specs[name].sensitive
        ]
        """Those that can be read back. What is sensitive is never read."""
        self.before: Screen | None = None
        """A screen from before anything was typed. What it shows is no sign of the record."""

    async def in_row(
        self, cells: Mapping[str, str], row: str, shown: str, column: str | None
    ) -> list[StoredValue]:
        """From a table's row. `row` is the template of its cell in `column`, showing `shown`."""
        runner, stored = self._explorer.runner, list[StoredValue]()
        for name in self.inputs:
            for header, text in self._likeliest(name, cells.items()):
                target = (Locator(label=templates.literal(header)),)
                scope = Scoped(row=templates.literal(shown), column=column)
                (found,) = await runner.find([runner.bindings.find(target, scope)])
                if [squeezed(each.value) for each in found.matches[0]] == [squeezed(text)]:
                    step = Step(
                        id="read",
                        action="read",
                        target=target,
                        row=row,
                        column=column,
                        output="read",
                    )
                    stored.append(StoredValue(name, step, self._change(name, text)))
                    break
        return stored

    async def by_label(self, screen: Screen, *, fields: bool) -> list[StoredValue]:
        """From one record's page. A form that was not loaded anew still holds what was typed."""
        items = {
            (item.name, item.value): item
            for item in screen.items
            if (item.kind == "value" and len(item.row) < 3)
            or (fields and item.kind == "field" and not item.options)
        }
        stored: list[StoredValue] = []
        for name in self.inputs:
            for label, text in self._likeliest(name, items):
                with suppress(StepRefused):
                    step = await self._explorer.drafter.reading(items[label, text], screen)
                    if not templates.names(step.row or ""):
                        stored.append(StoredValue(name, step, self._change(name, text)))
                        break
        return stored

    def _likeliest(self, name: str, shown: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        """The labels and texts that show this input, as it was typed or changed."""
        typed, scored = self._samples.spelled[name], list[tuple[float, str, str]]()
        is_common = self.before is None or shows(self.before, typed)  # as the user's own name is
        by_chance = is_common or self._samples.specs[name].type != "string" or len(typed) < 4
        for label, text in shown:
            named = fit(self.labels[name], label)
            if re.search(r"\d", label):
                continue  # it counts something, and so will change
            if self._is_same(name, text):
                if named >= 0.5 or name in self._key or not by_chance:
                    scored.append((1 + named, label, text))
            elif (named >= 0.5 or name in self._key) and self._is_changed(typed, text):
                scored.append((named, label, text))
        return [(label, text) for _, label, text in sorted(scored, reverse=True)]

    def _is_same(self, name: str, text: str) -> bool:
        samples = self._samples
        one = Samples({name: samples.specs[name]}, {name: samples.values[name]}, samples.locale)
        return one.echo(text) is not None

    def _is_changed(self, typed: str, text: str) -> bool:
        with suppress(ValueError, InvalidOperation):
            numbers = (
                read_value(t, FieldSpec(type="decimal"), self._samples.locale)
                for t in (typed, text)
            )
            before, after = (Decimal(str(number)) for number in numbers)
            return abs(before - after) < 1  # rounded
        return is_respelling(typed, text)

    def _change(self, name: str, text: str) -> str | None:
        typed = self._samples.spelled[name]
        only_case = folded(typed) == folded(text) and typed != squeezed(text)
        return squeezed(text) if only_case or not self._is_same(name, text) else None


def reading_steps(
    capability: Capability, stored: Iterable[StoredValue]
) -> tuple[tuple[Step, ...], dict[str, FieldSpec]]:
    """Steps that read these values, and the capability's outputs with theirs added."""
    outputs, steps = dict(capability.outputs), list[Step]()
    ids = {step.id for step in walk(capability.steps)}
    for value in stored:
        output = f"stored_{value.input}"
        while output in outputs or output in capability.inputs:
            output += "_"
        kind = capability.inputs[value.input].type
        outputs[output] = FieldSpec(type=kind, equals=f"{{{value.input}}}")
        ids.add(step_id := free_id(slug(f"read back {value.input}") or "read-back", ids))
        steps.append(value.step.model_copy(update={"id": step_id, "output": output}))
    return tuple(steps), outputs


def review_notes(
    capability: Capability, stored: Sequence[StoredValue], samples: Samples
) -> list[str]:
    notes = [
        f'The app stored {value.input} as "{samples.redactor.text(value.changed_to)}", not as '
        f'"{samples.spelled[value.input]}". A run whose value it changes will not end as a success'
        for value in stored
        if value.changed_to is not None
    ]
    read = {value.input for value in stored}
    read |= {
        name
        for name in capability.key
        if any(commit.reconcile for commit in capability.commits)  # it must find the key
    }
    typed = [name for name in typed_labels(capability.steps) if name not in read]
    unread = [n for n in typed if n not in capability.inputs or not capability.inputs[n].sensitive]
    if unread:
        notes.append(
            f"Not read back, since the app was not seen to show them: {', '.join(unread)}. If it "
            "stores them differently, the run is still a success"
        )
    return notes
