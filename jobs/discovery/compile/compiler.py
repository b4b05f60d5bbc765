"""Turns a discovery's trail into a capability, with checks inferred from its screens."""

from collections.abc import Collection, Iterator, Mapping
from itertools import zip_longest

from ....capabilities.errors import LoadError
from ....capabilities.loading.load import dump_yaml, parse_capability
from ....capabilities.model.capability import Capability
from ....capabilities.model.fields import FieldSpec
from ....capabilities.model.steps import Step
from ....capabilities.model.targets import Condition
from ....capabilities.runs.result import Fault
from ....capabilities.values import templates
from ....surfaces.discovery_protocol import Screen
from ..explore.drafting import free_id
from ..explore.observation import requests_in_words
from ..explore.unmarked_requests import raise_if_unmarked_write
from .landmarks import Landmarks
from .lines import with_line_loops
from .pages import pager_left_alone, reads_list, with_page_loops
from .samples import Samples
from .screen_types import refined
from .trail import NAVIGATES, Echo, Move, Trail, scope_of, shows, signature, without_detours
from .words import slug

_PAGED_TIMEOUT_S = 900
"""A whole run's time, where it reads a list of pages."""


class Compiler:
    """Builds a capability from a trail: drops detours, and adds checks and outputs."""

    def __init__(self, trail: Trail, distrusted: Collection[str] = ()) -> None:
        """`distrusted` names the steps whose inferred `expect` did not hold in a proof."""
        self._trail = trail
        self._distrusted = distrusted
        self._kept = without_detours(trail.moves)
        self._moves = with_page_loops(with_line_loops(self._kept, trail.samples))
        self._landmarks = Landmarks(trail.samples, trail.screens)
        self._outputs: dict[str, FieldSpec] = {}
        self._ids = {move.step.id for move in self._moves}

    def capability(self, stand_in: Capability) -> Capability:
        if not self._moves:
            raise Fault("discovery_failed", "The goal was reached with no step, so there is none.")
        self._ids = set[str]()
        for move in self._moves:
            # A detour may have taken the plain name first.
            move.step = self._named(move.step, move.name)
        steps = self.steps()
        paged = {"timeout_s": _PAGED_TIMEOUT_S} if any(s.action == "repeat" for s in steps) else {}
        # A text that fades is checked by the step that brings it, and may be gone by the end.
        faded, phrase = any(move.faded for move in self._moves), self._trail.phrase
        last = next((step.expect[:1] for step in reversed(steps) if step.expect), ())
        return loadable(
            Capability(
                schema_version=1,
                id=stand_in.id,
                description=stand_in.description,
                surface=stand_in.surface,
                app=stand_in.app,
                entry=stand_in.entry,
                inputs=self._inputs(),
                outputs=self._outputs,
                fingerprint=self.fingerprint(),
                steps=tuple(steps),
                success=() if faded else (Condition(text=phrase),) if phrase else last,
            ).model_copy(update=paged),
            self._trail.samples,
        )

    def _named(self, step: Step, name: str) -> Step:
        step_id = free_id(name, self._ids)
        self._ids.add(step_id)
        inner = tuple(self._named(each, each.id) for each in step.steps)
        return step.model_copy(update={"id": step_id, "steps": inner})

    def steps(self) -> list[Step]:
        moves, phrase = self._moves, self._trail.phrase
        raise_if_unmarked_write(
            self._trail.moves, phrase and self._rendered(phrase), self._trail.samples
        )
        self._outputs = {m.step.output: m.output for m in moves if m.step.output and m.output}
        steps: list[Step] = []
        for index, move in enumerate(moves):
            reviewed = self._reviewed(index)
            checks = [_equals(echo) for echo in move.echoes if echo not in reviewed]
            expect = (*self._expect(index), *(_button_gone(move) if move.step.commit else checks))
            step = move.step.model_copy(update={"expect": move.step.expect or expect})
            steps += _check_or_uncheck(step, move.switch, self._ids) if move.switch else [step]
            steps += map(self._check, reviewed)
        return steps

    def fingerprint(self) -> tuple[Condition, ...]:
        first, landmarks = self._trail.first, self._landmarks
        if "fingerprint" in self._distrusted:
            return ()
        # What every page shows, such as the app's name, says nothing of this one.
        others = [s for s in self._trail.screens if s.title != first.title][:1]
        if text := landmarks.new(first, others, "heading"):
            return (Condition(text=text),)
        title = landmarks.title(first, None)
        return (title,) if title else ()

    def review(self, renamed: Mapping[str, str] | None = None) -> tuple[str, ...]:
        """Notes for a reviewer, one line each. `renamed` gives the final ids of steps."""
        lines: list[str] = []
        for move in self._trail.moves:
            step, kept = move.step, any(move is other for other in self._kept)
            name = (renamed or {}).get(step.id) or next(self._ids_of(move), step.id)
            if sent := requests_in_words(move.requests, self._trail.samples):
                role = "a dropped detour" if not kept else "commit" if step.commit else "no commit"
                lines.append(f"{name} ({role}) sent {sent}")
            if kept and step.action == "fill" and not templates.names(step.value or ""):
                lines.append(f"{name} enters the same text in every run")
            if kept and step.commit and any(c.value and c.equals == "" for c in step.expect):
                lines.append(f"{name} is taken as done when the app shows an empty form again")
        for move, following in zip_longest(self._moves, self._moves[1:]):
            loop = following if following and following.step.action == "repeat" else None
            is_followed = loop and (loop.parts or move.pager)
            if reads_list(move) and not is_followed and (pager := pager_left_alone(move)):
                lines.append(
                    f'{move.step.id} reads one page only, and the list has a "{pager}" control'
                )
            elif loop and not is_followed:
                lines.append(f"{loop.step.id} is unproven, since the list had only one page")
            if move.step.row_number is not None:
                lines.append(f"{move.step.id} finds its line by its place")
        return tuple(dict.fromkeys(lines))

    def _ids_of(self, move: Move) -> Iterator[str]:
        """The steps that stand for a move: its own, or those like it in the loop that took it."""
        for made in self._moves:
            if made is move or (not made.step.steps and any(move is one for one in made.parts)):
                yield made.step.id
            elif any(move is one for one in made.parts):
                alike = [step for step in made.step.steps if step.action == move.step.action]
                same = [step for step in alike if step.target == move.step.target]
                yield from (step.id for step in same or alike)

    def unmarked_steps(self) -> tuple[str, ...]:
        """The steps that sent requests without being commits."""
        sent = (move for move in self._kept if move.requests and not move.step.commit)
        return tuple(dict.fromkeys(name for move in sent for name in self._ids_of(move)))

    def _inputs(self) -> dict[str, FieldSpec]:
        samples = self._trail.samples
        specs = dict(samples.declared)
        for move in self._kept:
            name = templates.only_name(move.step.value or "")
            if move.item is None or move.step.action != "fill":
                continue
            if name in specs:
                specs[name] = refined(specs[name], move.item)
            elif one := samples.item_fields.get(name or ""):
                fields = specs[one.list].fields
                fields = fields | {one.field: refined(fields[one.field], move.item)}
                specs[one.list] = specs[one.list].model_copy(update={"fields": fields})
        return specs

    def _expect(self, index: int) -> tuple[Condition, ...]:
        move, later = self._moves[index], self._moves[index + 1 :]
        step, landmarks, phrase = move.step, self._landmarks, self._trail.phrase
        if step.action not in NAVIGATES and not step.commit:
            return ()
        ends = not any(other.step.action in NAVIGATES for other in later)
        text = self._rendered(phrase or "")
        came = shows(move.after, text) and not shows(move.before, text)
        if phrase and (move.faded or (came and (ends or step.commit))):
            return (Condition(text=phrase),)
        choices: list[Condition | None] = []
        if step.id not in self._distrusted:
            said = (
                move.expected_text
                if move.expected_text and not any(map(str.isdigit, move.expected_text))
                else None
            )
            words = landmarks.new(move.after, [move.before], "heading", "alert") or said
            choices += [Condition(text=words) if words else None]
            choices += [landmarks.title(move.after, move.before)]
        choices.append(_target_appears(later[0], move.before) if later else None)
        if step.commit and (words := landmarks.new(move.after, [move.before], "")):
            choices.append(Condition(text=words))
        return tuple(choice for choice in choices if choice)[:1]

    def _reviewed(self, index: int) -> list[Echo]:
        """The inputs echoed just before a commit or the end. Each becomes a checked output."""
        move, later = self._moves[index], self._moves[index + 1 :]
        leaving = next((m for m in later if m.step.action in NAVIGATES or m.step.commit), None)
        if move.step.commit or (leaving is not None and not leaving.step.commit):
            return []
        checked = {spec.equals for spec in self._outputs.values()}
        specs = self._trail.samples.specs
        return [
            echo
            for echo in move.echoes
            if f"{{{echo.input}}}" not in checked and not specs[echo.input].sensitive
        ]

    def _check(self, echo: Echo) -> Step:
        specs = self._trail.samples.specs
        name = free_id(f"reviewed_{echo.input}", {*specs, *self._outputs})
        self._outputs[name] = FieldSpec(type=specs[echo.input].type, equals=f"{{{echo.input}}}")
        step_id = free_id(slug(f"check {echo.input}"), self._ids)
        self._ids.add(step_id)
        return echo.step.model_copy(update={"id": step_id, "output": name})

    def _rendered(self, template: str) -> str:
        return templates.render(template, lambda name: self._trail.samples.spelled.get(name, ""))


def loadable(capability: Capability, samples: Samples) -> Capability:
    """The capability as its file will load. Fails if it is invalid or holds a sensitive value."""
    text = dump_yaml(capability)
    hidden = (value for name, value in samples.spelled.items() if samples.specs[name].sensitive)
    if any(len(value) > 3 and value in text for value in hidden):
        message = "The capability would hold a sensitive value. Try again with other inputs."
        raise Fault("discovery_failed", message)
    try:
        return parse_capability(text, capability.id)
    except LoadError as error:
        raise Fault("discovery_failed", f"The steps make no valid capability. {error}") from None


def _equals(echo: Echo) -> Condition:
    return Condition(value=echo.step.target, equals=f"{{{echo.input}}}", **scope_of(echo.step))


def _target_appears(following: Move, before: Screen) -> Condition | None:
    """A check that the next step's target is visible, if it was not there before."""
    item, step = following.item, following.step
    if item is None or step.target is None or signature(following.before) == signature(before):
        return None
    if any((o.kind, o.name, o.row) == (item.kind, item.name, item.row) for o in before.items):
        return None
    return Condition(visible=step.target, **scope_of(step))


def _button_gone(commit: Move) -> list[Condition]:
    """A check that the commit's button is gone: an app that refuses a form shows it again."""
    item, step = commit.item, commit.step
    if item is None or item.kind != "control" or step.target is None or step.row:
        return []
    if any(other.name == item.name for other in commit.after.items):
        return []
    return [Condition(hidden=step.target[:1], frame=step.frame, within=step.within)]


def _check_or_uncheck(step: Step, switch: str, ids: set[str]) -> list[Step]:
    steps: list[Step] = []
    for action, value in (("check", "true"), ("uncheck", "false")):
        step_id = free_id(slug(f"{action} {switch}"), ids - {step.id})
        when = (Condition(given=switch, equals=value),)
        steps.append(step.model_copy(update={"id": step_id, "action": action, "if_": when}))
    return steps
