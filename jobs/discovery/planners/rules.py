"""A planner with no model: it matches inputs to labels, and the goal's words to controls."""

import re

from ....capabilities.values.text import folded
from ..compile.words import PLACEHOLDER, similarity, slug, split, stems
from .listings import likeliest_list
from .protocol import Decision, Prompt, PromptField, ShownItem, Usage
from .rules_lines import LineChooser, is_item_field

_MIN_SIMILARITY = 0.5
_FORWARD = stems("continue next proceed ok go dismiss search find lookup review preview start")
_SENDS = stems("save submit create confirm post send finish add")
_AGREES = stems("continue next proceed ok yes")
_CONCLUDES = stems("confirm finish")
_COPIES = stems("copy enter paste type")
_PRONOUNS = stems("i me my")
_LEAVES = stems("back cancel clear delete discard logoff logout off out remove reset")
_STRONG = 2.5
_LABELS = 12
_ADD_LINE = "Add a line for the next item."
_ASKS_FOR = re.compile(
    r"\b(?:read|return|report|get)\b(.*?)(?=\b(?:until|stop|then)\b|[.;]|$)", re.I
)


class RulesPlanner:
    """Chooses steps by fixed rules over the words on the screen."""

    name = "rules"
    model: str | None = None

    def __init__(self) -> None:
        self.usage = Usage()
        self._tried: set[tuple[object, ...]] = set()
        self._links: dict[str, str] = {}
        """The page on which each link was first seen. One that comes again is the app's menu."""
        self._form: ShownItem | None = None
        """The field that was entered last, until its form is sent."""
        self._wrote = False
        self._began_at_the_end = False
        self._boxes: set[str] = set()
        """The names of the checkboxes that it has seen."""
        self._lines = LineChooser(_fit_in_line)

    async def close(self) -> None:
        """Nothing to close."""

    async def decide(self, prompt: Prompt) -> Decision:
        if not prompt.history and not prompt.feedback:
            self._tried, self._links, self._form, self._wrote = set(), {}, None, False
            self._lines = LineChooser(_fit_in_line)
            self._form = None if prompt.mending else _filled_already(prompt)
        for item in prompt.items:
            if item.role == "link":
                self._links.setdefault(item.name, _page(prompt))
            elif item.role == "checkbox":
                self._boxes.add(item.name)
        for decision in self._choices(prompt):
            item = prompt.items[decision.ref - 1] if decision.ref else None
            # Each item of a list takes the same steps again, so they do not count as tried.
            of_item = decision.reason == _ADD_LINE or (item is not None and item.line is not None)
            place = item and (item.name, item.row, item.form)
            key = (_page(prompt), decision.action, place, of_item and _entered_of_lists(prompt))
            if key not in self._tried:
                self._tried.add(key)
                if item and decision.action != "read":
                    stays = decision.reason == _ADD_LINE
                    self._form = item if item.kind == "field" else self._form if stays else None
                    self._wrote |= item.commit
                return decision
        return Decision(action="give_up", reason=self._reason_to_give_up(prompt))

    def _choices(self, prompt: Prompt) -> list[Decision]:
        """The possible decisions on this screen, best first."""
        unused = [wanted for wanted in prompt.inputs if not wanted.done]
        done = [Decision(action="done")] if not unused and not prompt.mending else []
        said = [item.value for item in prompt.items if item.kind in ("text", "value")]
        named = [item.name for item in prompt.items if item.role != "link"]
        if not prompt.history:
            self._began_at_the_end = _has(said, prompt.until)
        if self._began_at_the_end and not self._wrote and _asks_for_a_write(prompt):
            done = []  # An app may answer a write with the form that it began with.
        there = done if _has(said, prompt.until) else []
        nearly = done if _has(named, prompt.until) and prompt.history else []
        if self._wrote and not prompt.mending and (there or nearly or _shows_alert(prompt)):
            return [*_reads(prompt), *there, *nearly]
        clicks = self._clicks(prompt, unused)
        unused = [wanted for wanted in unused if not is_item_field(wanted)]
        in_lines = self._lines.entries(prompt, _open_fields(prompt))
        adders = self._lines.adders(prompt)
        return [
            *_reads(prompt),
            *there,
            *_entries(prompt, unused),
            *_copies(prompt),
            *([] if _entered_of_lists(prompt) else _constants(prompt)),
            *(_entry(wanted, field) for wanted, field in in_lines),
            *(Decision(action="click", ref=item.ref, reason=_ADD_LINE) for item in adders),
            *(click for score, click in clicks if score >= _STRONG),
            *_lone_field(prompt, unused),
            *nearly,
            *(click for score, click in clicks if score < _STRONG),
        ]

    def _clicks(self, prompt: Prompt, unused: list[PromptField]) -> list[tuple[float, Decision]]:
        scored = [
            (self._score(item, prompt, unused), item)
            for item in prompt.items
            if item.kind == "control" and "disabled" not in item.states
        ]
        # The app has refused what was entered, and wandering off would hide that.
        refused = _shows_alert(prompt) and any(i.kind == "field" and i.value for i in prompt.items)
        return [
            (score, Decision(action="click", ref=item.ref))
            for score, item in sorted(scored, key=lambda pair: -pair[0])
            if score > 0 and not (refused and self._form is None)
        ]

    def _score(self, item: ShownItem, prompt: Prompt, unused: list[PromptField]) -> float:
        words, goal = stems(item.name), stems(prompt.goal.replace(prompt.until or "\0", " "))
        shared = words & goal
        if (words & _LEAVES) - goal or (item.commit and unused):
            return 0
        score = len(shared) + len(shared) / (len(words) or 1)
        if item.row and shared:
            score += bool((stems(" ".join(item.row)) - words) & goal)
        if item.submits and self._form is not None and item.form == self._form.form:
            # "Save and add another" does more than was asked, whatever it shares with the goal.
            return 20 + 3 * bool(words & (_FORWARD | _SENDS)) - len(words - goal) + score / 10
        if item.commit:
            # With no form to send, a write must be asked for by its own verb.
            verb = stems(" ".join(split(item.name)[:1]))
            # The page of a saved record often has a Save of its own, which nobody asked for.
            usual = _AGREES | (_CONCLUDES if self._wrote else _SENDS)
            asked = verb & (goal | stems(prompt.until or "") | usual)
            return score + 0.5 if asked and (shared or item.role == "button") else 0
        if any(PLACEHOLDER.fullmatch(text) for text in (item.name, *item.row)):
            own = {f"{{{wanted.name}}}" for wanted in unused} & {item.name, *item.row}
            return score + (6 if own else 3) + bool(PLACEHOLDER.fullmatch(item.name))
        if item.role == "link" and PLACEHOLDER.search(item.name):
            return score + _STRONG
        if item.role == "link":
            menu = self._links.get(item.name) != _page(prompt)
            return 0 if menu and len(shared) < 2 else score + 0.1 * bool(words & _FORWARD)
        fields = [i for i in prompt.items if i.kind == "field" and i.form == item.form]
        if item.form and self._form is None and any(_is_blank(field) for field in fields):
            return 0
        if words & _FORWARD:
            return score + _STRONG
        return score + 0.5 if shared else 0

    def _reason_to_give_up(self, prompt: Prompt) -> str:
        unused = [wanted for wanted in prompt.inputs if not wanted.done]
        alert = next((item.value for item in prompt.items if item.role == "alert"), None)
        reasons = [prompt.feedback, alert and f'The app says "{alert}".']
        if not prompt.history and any("secret" in item.states for item in prompt.items):
            reasons.append("If this is the login screen, the profile's login.when must match it.")
        if unused:
            labels = ", ".join([f'"{f.name}"' for f in _open_fields(prompt) if f.name][:_LABELS])
            reasons += [
                f"No label matches the input {', '.join(wanted.name for wanted in unused)}.",
                f"The labels here: {labels}." if labels else "No field is here; see --entry.",
                *(
                    f"For a checkbox, give {wanted.name} as true or false."
                    for wanted in unused
                    if wanted.type != "boolean"
                    and any(similarity(wanted.name, box) >= _MIN_SIMILARITY for box in self._boxes)
                ),
            ]
        elif self._wrote:
            reasons.append(
                f'After the write, the page does not show "{prompt.until}". If the task is done, '
                "quote the app's own words in the goal."
            )
        elif not prompt.feedback:
            missing = f', and the page does not show "{prompt.until}"' if prompt.until else ""
            reasons.append(f"No control here matches the goal{missing}.")
        return " ".join(filter(None, reasons))


def _page(prompt: Prompt) -> str:
    names = (item.name for item in prompt.items if item.kind != "value")
    return "|".join([prompt.title, *filter(None, names)])


def _entered_of_lists(prompt: Prompt) -> int:
    return sum(wanted.done for wanted in prompt.inputs if is_item_field(wanted))


def _asks_for_a_write(prompt: Prompt) -> bool:
    goal = stems(prompt.goal.replace(prompt.until or "\0", " "))
    used = any(wanted.done for wanted in prompt.inputs)
    return used and any(item.commit and set() < stems(item.name) <= goal for item in prompt.items)


def _has(texts: list[str], phrase: str | None) -> bool:
    return phrase is not None and folded(phrase) in folded(" ".join(texts))


def _filled_already(prompt: Prompt) -> ShownItem | None:
    """A field of the form that a person has filled in, before giving the screen back."""
    entered = {f"{{{each.name}}}" for each in prompt.inputs if each.done}
    fields = (item for item in prompt.items if item.kind == "field" and item.value in entered)
    return next(fields, None) if all(each.done for each in prompt.inputs) else None


def _shows_alert(prompt: Prompt) -> bool:
    return bool(prompt.history) and any(item.role == "alert" for item in prompt.items)


def _is_blank(field: ShownItem) -> bool:
    return field.role in ("textbox", "searchbox", "spinbutton") and not field.value


def _open_fields(prompt: Prompt) -> list[ShownItem]:
    shut = {"disabled", "readonly"}
    return [item for item in prompt.items if item.kind == "field" and not shut & set(item.states)]


def _entries(prompt: Prompt, unused: list[PromptField]) -> list[Decision]:
    pairs = [
        # An input of the whole record belongs in a grid's line only if nothing else will take it.
        (score - 0.4 * (field.line is not None), wanted, field)
        for wanted in unused
        for field in _open_fields(prompt)
        if (score := _fit(wanted, field)) >= _MIN_SIMILARITY
        and not PLACEHOLDER.fullmatch(field.value)
    ]
    chosen: dict[int, PromptField] = {}
    for _, wanted, field in sorted(pairs, key=lambda pair: -pair[0]):
        if field.ref not in chosen and wanted not in chosen.values():
            chosen[field.ref] = wanted
    # A select that already shows the input's value must still be set in other runs.
    for field in _open_fields(prompt):
        for wanted in unused:
            if field.value == f"{{{wanted.name}}}" and wanted not in chosen.values():
                chosen.setdefault(field.ref, wanted)
    return [_entry(wanted, prompt.items[ref - 1]) for ref, wanted in sorted(chosen.items())]


def _fit(wanted: PromptField, field: ShownItem) -> float:
    value = f"{{{wanted.name}}}"
    if field.role == "radio" or (field.role == "checkbox" and wanted.type != "boolean"):
        return 2 if field.name == value else 0
    kinds = ((wanted.type == "file", "file"), (wanted.type == "boolean", "checkbox"))
    if any(is_kind != (field.role == role) for is_kind, role in kinds):
        return 0
    score = max(similarity(wanted.name, field.name), 0.9 * similarity(wanted.name, field.hint))
    return score + 0.6 if value in field.options else score


def _fit_in_line(wanted: PromptField, field: ShownItem) -> float:
    own = wanted.model_copy(update={"name": wanted.name.partition(".")[2]})
    score = _fit(own, field) + 0.6 * (f"{{{wanted.name}}}" in field.options)
    return score if score >= _MIN_SIMILARITY else 0


def _copies(prompt: Prompt) -> list[Decision]:
    """A value that was read goes into a blank field of the same name, if the goal enters it."""
    if not stems(prompt.goal) & _COPIES:
        return []
    return [
        Decision(action="fill", ref=field.ref, value=f"{{{name}}}")
        for name in prompt.outputs_read
        for field in _open_fields(prompt)
        if _is_blank(field) and similarity(name, field.name) >= 0.6
    ]


def _entry(wanted: PromptField, field: ShownItem) -> Decision:
    value = f"{{{wanted.name}}}"
    if field.role in ("radio", "checkbox"):
        switch = value if wanted.type == "boolean" else None
        return Decision(action="check", ref=field.ref, value=switch)
    action = "upload" if field.role == "file" else "select" if field.options else "fill"
    return Decision(action=action, ref=field.ref, value=value)


def _lone_field(prompt: Prompt, unused: list[PromptField]) -> list[Decision]:
    """A search box is seldom named for what is typed into it."""
    blank = [field for field in _open_fields(prompt) if _is_blank(field)]
    texts = [wanted for wanted in unused if wanted.type not in ("file", "boolean")]
    if len(blank) != 1 or not texts or "secret" in blank[0].states:
        return []
    return [_entry(texts[0], blank[0])]


def _constants(prompt: Prompt) -> list[Decision]:
    """Decisions that choose an option or tick a box that the goal names."""
    goal = stems(prompt.goal.replace(prompt.until or "\0", " "))
    decisions: list[Decision] = []
    for field in _open_fields(prompt):
        spoken_for = any(_fit(wanted, field) >= _MIN_SIMILARITY for wanted in prompt.inputs)
        if spoken_for or PLACEHOLDER.fullmatch(field.value):
            continue
        named = [option for option in field.options if stems(option) and stems(option) <= goal]
        if named:
            decisions.append(Decision(action="select", ref=field.ref, value=max(named, key=len)))
        elif field.role in ("radio", "checkbox") and set() < stems(field.name) - _PRONOUNS <= goal:
            decisions.append(Decision(action="check", ref=field.ref))
    return decisions


def _reads(prompt: Prompt) -> list[Decision]:
    values = [item for item in prompt.items if item.kind == "value" and len(item.row) < 3]
    decisions: list[Decision] = []
    for wanted in prompt.outputs:
        tables = [item for item in prompt.items if item.kind == "table"]
        best = max(
            [*values, *tables],
            key=lambda item: (
                similarity(wanted.name, item.name),
                item.name[-3:] in wanted.name[-3:],
            ),
            default=None,
        )
        if best is None or similarity(wanted.name, best.name) < 0.6:
            # A list that only resembles the name is read where the goal ends, and not on the way.
            texts = [text for item in prompt.items for text in (item.name, item.value)]
            is_end = all(one.done for one in prompt.inputs) and _has(texts, prompt.until)
            best = likeliest_list(wanted.name, prompt.items, prompt.title) if is_end else None
        if not wanted.done and best:
            decisions.append(Decision(action="read", ref=best.ref, output=wanted.name))
    if not prompt.outputs and not prompt.mending:
        asked = stems(" ".join(_ASKS_FOR.findall(prompt.goal)))
        for item in values:
            name = slug(item.name, "_")
            if set() < stems(item.name) <= asked and name not in prompt.outputs_read:
                decisions.append(Decision(action="read", ref=item.ref, output=name))
    return decisions
