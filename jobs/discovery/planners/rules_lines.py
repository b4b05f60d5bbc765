"""How the `rules` planner enters a list input: each item in the next line of one grid."""

import re
from collections.abc import Callable, Sequence

from ..compile.words import PLACEHOLDER, stems
from .protocol import Prompt, PromptField, ShownItem

_ADDS = stems("add another append insert more new")
_OF_A_LINE = stems("another entry item line row position")
_REDRAWS = stems("update refresh recalculate")

Fit = Callable[[PromptField, ShownItem], float]


def is_item_field(wanted: PromptField) -> bool:
    return "." in wanted.name


class LineChooser:
    """Gives each item of a list a line of its own."""

    def __init__(self, fit: Fit) -> None:
        """`fit` scores a field for an input, and gives 0 where it does not suit."""
        self._fit = fit
        self._lines: dict[str, int | None] = {}
        self._labels: dict[str, set[str]] = {}
        """By list: what the fields of its first line are called."""

    def entries(
        self, prompt: Prompt, fields: Sequence[ShownItem]
    ) -> list[tuple[PromptField, ShownItem]]:
        """Where the rest of the first unfinished item goes. Empty if it has no line yet."""
        item = _next_item(prompt)
        if item is None:
            return []
        wanted = [one for one in prompt.inputs if one.name.startswith(f"{item}.")]
        if item not in self._lines and not self._choose(item, wanted, fields):
            return []
        pairs = self._pairs(wanted, [field for field in fields if field.line == self._lines[item]])
        return [(one, field) for _, one, field in pairs if not one.done]

    def adders(self, prompt: Prompt) -> list[ShownItem]:
        """The controls that may add the line that the next item lacks, likeliest first."""
        item = _next_item(prompt)
        if item is None or item in self._lines:
            return []
        nouns = _OF_A_LINE | stems(_list_of(item))

        def score(control: ShownItem) -> float:
            words = stems(control.name)
            if control.name.strip() == "+" or (words & _ADDS and (words & nouns or words <= _ADDS)):
                return 2 + len(words & nouns)
            return bool(words) and words <= _REDRAWS and _list_of(item) in self._labels

        controls = [i for i in prompt.items if i.kind == "control" and not (i.commit or i.states)]
        return sorted(filter(score, controls), key=score, reverse=True)

    def _choose(
        self, item: str, wanted: Sequence[PromptField], fields: Sequence[ShownItem]
    ) -> bool:
        groups: dict[int | None, list[ShownItem]] = {}
        for field in fields:
            groups.setdefault(field.line, []).append(field)
        best, labels = 0.0, self._labels.get(_list_of(item))
        for line, own in groups.items():
            pairs = self._pairs(wanted, own)
            # Fields in no line are a form that takes one item after another, once it is empty.
            filled = any(PLACEHOLDER.fullmatch(f.value) for _, _, f in pairs if not f.options)
            taken = filled if line is None else line in self._lines.values()
            if taken or len(pairs) < len(wanted) or labels not in (None, _labels(own)):
                continue
            if (score := sum(fit for fit, _, _ in pairs) + (line is not None)) > best:
                best, self._lines[item] = score, line
        if best:
            self._labels[_list_of(item)] = _labels(groups[self._lines[item]])
        return bool(best)

    def _pairs(
        self, wanted: Sequence[PromptField], fields: Sequence[ShownItem]
    ) -> list[tuple[float, PromptField, ShownItem]]:
        scored = [(self._fit(one, field), one, field) for one in wanted for field in fields]
        chosen: list[tuple[float, PromptField, ShownItem]] = []
        for fit, one, field in sorted(scored, key=lambda pair: -pair[0]):
            if fit and not any(one is a or field is b for _, a, b in chosen):
                chosen.append((fit, one, field))
        return sorted(chosen, key=lambda pair: pair[2].ref)


def _next_item(prompt: Prompt) -> str | None:
    unused = (one.name for one in prompt.inputs if is_item_field(one) and not one.done)
    return next((name.partition(".")[0] for name in unused), None)


def _list_of(item: str) -> str:
    return item.rpartition("_")[0]


def _labels(fields: Sequence[ShownItem]) -> set[str]:
    return {re.sub(r"\d+", "", field.name or field.hint) for field in fields}
