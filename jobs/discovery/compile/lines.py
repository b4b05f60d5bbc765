"""Folds the steps that entered a list input's sample items into one `each` loop."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from ....capabilities.model.steps import ITEM_PLACES, Step
from ....capabilities.model.targets import Condition
from ....capabilities.runs.result import Fault
from ....capabilities.values import templates
from .samples import Samples
from .trail import SETS_FIELD, Move, Way, scope_of

_Turn = tuple[int, Move]
"""A move, and the index of the item that it was taken for."""
_TOKEN = re.compile(r"(\{[\w.-]+\}|\d+)")


def with_line_loops(moves: Sequence[Move], samples: Samples) -> list[Move]:
    folded = list(moves)
    for name in dict.fromkeys(field.list for field in samples.item_fields.values()):
        folded = _LineFolder(name, samples).fold(folded)
    return folded


class _LineFolder:
    """Makes the loop for one list input."""

    def __init__(self, name: str, samples: Samples) -> None:
        self._name = name
        self._samples = samples
        self._fields = {key: f for key, f in samples.item_fields.items() if f.list == name}
        self._count = 1 + max(field.index for field in self._fields.values())
        is_plural = re.fullmatch(r"[a-z_]+[^siu]s", name) and not name.endswith(("ies", "ses"))
        self._item = name[:-1] if is_plural and name[:-1] not in samples.declared else "item"

    def fold(self, moves: list[Move]) -> list[Move]:
        used = [index for index, move in enumerate(moves) if self._uses(move)]
        if not used:
            return moves
        first, end = used[0], used[-1] + 1
        before, region, after = moves[:first], moves[first:end], moves[end:]
        if commit := next((move for move in region if move.step.commit), None):
            raise self._unfoldable(f'step "{commit.step.id}" writes before the last item is in')
        rounds, gaps = self._rounds(region)
        core = self._core(rounds)
        gap = max(gaps, key=len) if gaps else list[Move]()
        if any(other and not self._alike(other, gap) for other in gaps):
            raise self._unfoldable("the steps between two items differ from item to item")
        if not gaps:
            # With one item, only a step that adds a line is known to belong to the loop.
            gap = [move for move in before[-1:] if _adds_line(move)]
            gap = gap or [move for move in after[:1] if _adds_line(move)]
        opening = self._overlap(gap[::-1], before[::-1]) if all(gaps) else 0
        closing = self._overlap(gap[: len(gap) - opening], after) if all(gaps) else 0
        between = self._between(gap[closing : len(gap) - opening], core[0])
        start = len(before) - opening
        body = [
            *between,
            *(self._step([(0, move)]) for move in before[start:]),
            *core,
            *(self._step([(self._count - 1, move)]) for move in after[:closing]),
        ]
        parts = (*before[start:], *region, *after[:closing])
        given = {"id": "each", "action": "each", "value": f"{{{self._name}}}", "as": self._item}
        loop = Step.model_validate({**given, "steps": body})
        name = f"each-{self._item}"
        made = Move(loop, None, parts[0].before, parts[-1].after, name, parts=parts)
        return [*before[:start], made, *after[closing:]]

    def _uses(self, move: Move) -> list[str]:
        return sorted(move.inputs & self._fields.keys())

    def _rounds(self, region: Sequence[Move]) -> tuple[list[list[Move]], list[list[Move]]]:
        """Each item's moves, and the other moves that came between one item and the next."""
        indexes = self._indexes(region)
        if set(indexes) - {None} != set(range(self._count)):
            raise self._unfoldable("one of its items was never entered")
        places = [[at for at, i in enumerate(indexes) if i == n] for n in range(self._count)]
        if None not in indexes:
            # The order does not matter, so a grid may as well be filled column by column.
            return [[region[at] for at in own] for own in places], [[] for _ in places[1:]]
        if any(one[-1] > other[0] for one, other in pairwise(places)):
            raise self._unfoldable("its items were not entered one after the other")
        rounds = [list(region[own[0] : own[-1] + 1]) for own in places]
        return rounds, [list(region[one[-1] + 1 : other[0]]) for one, other in pairwise(places)]

    def _indexes(self, region: Sequence[Move]) -> list[int | None]:
        """The item of each move. A value that items share is known by the moves around it."""
        choices = [self._possible_items(move) for move in region]
        by_line = {
            move.item.line: fit[0]
            for move, fit in zip(region, choices, strict=True)
            if move.item and move.item.line and len(fit) == 1
        }
        indexes: list[int | None] = []
        taken: set[tuple[int, object]] = set()
        reached = 0
        for move, fit in zip(region, choices, strict=True):
            key = self._key(move)
            free = [n for n in fit if (n, key) not in taken] or fit
            known = by_line.get(move.item.line or "") if move.item else None
            index = known if known in fit else next((n for n in free if n >= reached), None)
            index = free[0] if index is None and free else index
            if index is not None:
                taken.add((index, key))
                reached = index
            indexes.append(index)
        return indexes

    def _possible_items(self, move: Move) -> list[int]:
        """The items that have all the values that this move used."""
        values, fields = self._samples.values, self._fields

        def sharing(name: str) -> set[int]:
            alike = (other for other in fields if fields[other].field == fields[name].field)
            return {fields[other].index for other in alike if values[other] == values[name]}

        shared = [sharing(name) for name in self._uses(move)]
        return sorted(shared[0].intersection(*shared)) if shared else []

    def _key(self, move: Move) -> tuple[str, ...]:
        """The same for the moves that do one thing, each for its own item."""
        action = "check" if move.switch else move.step.action
        fields = [self._fields[name].field for name in self._uses(move)]
        name = self._samples.mask(move.item.name) if move.item and not fields else ""
        return action, *fields, re.sub(r"\d+", "", name)

    def _core(self, rounds: Sequence[Sequence[Move]]) -> list[Step]:
        turns: dict[tuple[object, ...], list[_Turn]] = {}
        order: list[tuple[object, ...]] = []
        for index, moves in enumerate(rounds):
            met: Counter[tuple[str, ...]] = Counter()
            place = 0
            for move in moves:
                met[self._key(move)] += 1
                key = (*self._key(move), met[self._key(move)])
                if key not in turns:
                    order.insert(place, key)
                place = order.index(key) + 1
                turns.setdefault(key, []).append((index, move))
        return [step for key in order for step in self._steps(turns[key])]

    def _steps(self, turns: Sequence[_Turn]) -> Iterator[Step]:
        move, step = turns[0][1], self._step(turns)
        fields = [self._fields[name].field for name in self._uses(move)]
        if not fields and len(turns) < self._count:
            raise self._unfoldable(f'step "{move.step.id}" was not taken for every item')
        specs = self._samples.declared[self._name].fields
        given = [Condition(given=f"{self._item}.{f}") for f in fields if not specs[f].required]
        if move.switch not in self._fields:
            yield step.model_copy(update={"if_": tuple(given)})
            return
        switch = f"{self._item}.{self._fields[move.switch].field}"
        for action, value in (("check", "true"), ("uncheck", "false")):
            when = (Condition(given=switch, equals=value),)
            yield step.model_copy(update={"action": action, "if_": when})

    def _step(self, turns: Sequence[_Turn]) -> Step:
        """One step that does for any item what these moves did for theirs."""
        move = turns[0][1]
        step = self._renamed(move.step)
        name = re.sub(r"-\d+\b", "", move.name) or step["action"]
        fields = [self._fields[used].field for used in self._uses(move)]
        if move.step.action in SETS_FIELD and fields and re.fullmatch(r"[A-Za-z0-9_-]+", fields[0]):
            name = f"{name.partition('-')[0]}-{fields[0].replace('_', '-')}"
        if len({self._renamed(m.step).get("value") for _, m in turns}) > 1:
            raise self._unfoldable(f'step "{move.step.id}" enters another text for each item')
        if move.step.target is None:
            return Step.model_validate(step | {"id": name})
        rest = {key: value for key, value in step.items() if key not in scope_of(move.step)}
        ways: list[Way] = ["own", "row", "numbered", "last"]
        if len(turns) == 1 and move.ways and not self._is_found_by_value(move):
            ways = [*ways[1:], "own"]  # With one line, nothing shows that "own" fits the next.
        for way in ways:
            if (found := self._found_by(way, turns)) is not None:
                return Step.model_validate(rest | found | {"id": name})
        raise self._unfoldable(f'nothing finds the target of step "{move.step.id}" in every line')

    def _is_found_by_value(self, move: Move) -> bool:
        return bool(
            self._uses(
                replace(move, step=move.step.model_copy(update={"value": None}), switch=None)
            )
        )

    def _found_by(self, way: Way, turns: Sequence[_Turn]) -> dict[str, Any] | None:
        """The target and scope that this way gives for every item, if it does."""
        steps = [move.step if way == "own" else move.ways.get(way) for _, move in turns]
        dumps = [self._renamed(step) for step in steps if step is not None]
        if len(dumps) < len(turns):
            return None
        keys = ("target", *scope_of(turns[0][1].step))
        found = [{key: dump[key] for key in keys if key in dump} for dump in dumps]
        indexes = [index for index, _ in turns]
        if way == "row":
            if [each["row_number"] for each in found] != [index + 1 for index in indexes]:
                return None
            found = [each | {"row_number": self._place("position")} for each in found]
        texts = [json.dumps(each.pop("target"), ensure_ascii=False) for each in found]
        target = self._counted(texts, indexes, must_count=way == "numbered")
        if target is None or any(each != found[0] for each in found):
            return None
        return found[0] | {"target": json.loads(target)}

    def _counted(
        self, texts: Sequence[str], indexes: Sequence[int], *, must_count: bool
    ) -> str | None:
        """One template for texts that differ only in a number that counts the items."""
        split = [_TOKEN.split(text) for text in texts]
        if len(set(map(len, split))) > 1:
            return None
        columns = list(zip(*split, strict=True))
        numbers = [at for at, column in enumerate(columns) if column[0].isdecimal()]
        pieces: list[str] = []
        for at, column in enumerate(columns):
            if len(set(column)) == 1 and not (
                must_count and len(texts) == 1 and [at] == numbers[-1:]
            ):
                pieces.append(column[0])
                continue
            counts = (
                n
                for n, first in ITEM_PLACES.items()
                if list(column) == [str(i + first) for i in indexes]
            )
            if (place := next(counts, None)) is None:
                return None
            pieces.append(self._place(place))
        text = "".join(pieces)
        return None if must_count and text == texts[0] else text

    def _place(self, name: str) -> str:
        if name in self._samples.declared[self._name].fields:
            raise self._unfoldable(f'its field "{name}" hides the line\'s own. Rename the field')
        return f"{{{self._item}.{name}}}"

    def _renamed(self, step: Step) -> dict[str, Any]:
        """The step's keys, with each sample item's name replaced by the loop's."""
        text = step.model_dump_json(by_alias=True, exclude_defaults=True)
        for name, field in self._fields.items():
            text = text.replace(f"{{{name}}}", f"{{{self._item}.{field.field}}}")
        return json.loads(text)

    def _alike(self, some: Sequence[Move], others: Sequence[Move]) -> bool:
        def what(move: Move) -> object:
            return self._key(move), move.step.value, move.step.commit

        return list(map(what, some)) == list(map(what, others))

    def _overlap(self, some: Sequence[Move], others: Sequence[Move]) -> int:
        """How many moves both begin with."""
        return max(n for n in range(len(some) + 1) if self._alike(some[:n], others[:n]))

    def _between(self, moves: Sequence[Move], first: Step) -> list[Step]:
        """Steps that make room for one more item: when its line is missing, or after the first."""
        if not moves:
            return []
        text = first.model_dump_json(include={"target", "row_number"})
        if any(f"{{{self._item}.{name}}}" in text for name in ITEM_PLACES):
            when = Condition(hidden=first.target, **scope_of(first))
        else:
            is_first = {"given": templates.only_name(self._place("position")), "equals": "1"}
            when = Condition.model_validate({"not": is_first})
        steps = (self._step([(0, replace(move, ways={}))]) for move in moves)
        return [step.model_copy(update={"if_": (when,)}) for step in steps]

    def _unfoldable(self, reason: str) -> Fault:
        message = (
            f'The steps for the list "{self._name}" make no loop: {reason}. Enter its items one '
            "after the other, each by the same steps."
        )
        return Fault("discovery_failed", message)


def _adds_line(move: Move) -> bool:
    before, after = (sum(i.kind == "field" for i in s.items) for s in (move.before, move.after))
    was_there = move.item and any(item.name == move.item.name for item in move.after.items)
    return (
        move.step.action == "click" and not move.step.commit and bool(was_there) and after > before
    )
