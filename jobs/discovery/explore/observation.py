"""The screen as a planner sees it: masked, compact, and in parts if it is long."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from urllib.parse import urlsplit

from ....surfaces.discovery_protocol import Item, Screen, SentRequest
from ..compile.samples import Samples
from ..planners.protocol import ShownItem
from .write_detection import WriteDetector

PART_BYTES = 8000
"""Under 4,000 tokens even at two bytes a token."""
_TEXT = 240
_OPTIONS = 15


def shown(screen: Screen, samples: Samples, write_detector: WriteDetector) -> tuple[ShownItem, ...]:
    mask = cache(samples.mask)
    forms = list(dict.fromkeys(item.form for item in screen.items if item.form))
    lines = list(dict.fromkeys(item.line for item in screen.items if item.line))

    def one(ref: int, item: Item) -> ShownItem:
        if "unusable" in item.states:
            # Nothing would find it again, so it is shown only as what it holds.
            item = replace(item, kind="value", role="", options=(), states=(), line=None)
        return ShownItem(
            ref=ref,
            kind=item.kind,
            role=item.role,
            name=mask(item.name),
            value=mask(item.value),
            hint=mask(item.hint),
            options=tuple(map(mask, item.options)),
            states=item.states,
            form=forms.index(item.form) + 1 if item.form else None,
            submits=item.submits is not None,
            commit=item.kind == "control" and write_detector.click_writes(item, screen),
            row=tuple(map(mask, item.row)),
            frame=item.frame and mask(item.frame),
            line=lines.index(item.line) + 1 if item.line else None,
        )

    return tuple(one(ref, item) for ref, item in enumerate(screen.items, 1))


def address(url: str, samples: Samples) -> str:
    """The URL's path alone: a query or a path parameter may hold a session token."""
    return samples.mask(urlsplit(url).path.partition(";")[0])


def requests_in_words(requests: Sequence[SentRequest], samples: Samples) -> str:
    return ", ".join(dict.fromkeys(f"{r.method} {address(r.url, samples)}" for r in requests))


def observation(url: str, title: str, items: Sequence[ShownItem], part: int) -> str:
    parts: list[list[str]] = [[]]
    size = 0
    for line in _lines(items):
        length = len(line.encode(errors="replace")) + 1
        if size + length > PART_BYTES and parts[-1]:
            parts.append([])
            size = 0
        parts[-1].append(line)
        size += length
    part %= len(parts)
    more = [f'(Part {part + 1} of {len(parts)}. "more" shows the next.)'] if len(parts) > 1 else []
    return "\n".join([f"Page {_quoted(title)} at {_quoted(url)}", *parts[part], *more])


def _lines(items: Sequence[ShownItem]) -> list[str]:
    lines: list[str] = []
    row: tuple[str, ...] = ()
    frame: str | None = None
    for item in items:
        if item.frame != frame:
            lines.append(f"In frame {_quoted(item.frame)}:" if item.frame else "Outside frames:")
        same_row = item.row and item.row == row and item.frame == frame and len(lines[-1]) < 1000
        # A table's header has named its columns once.
        words = _described(item, labelled=item.kind != "value" or len(item.row) < 3)
        if same_row:
            lines[-1] += f" | {words}"
        else:
            lines.append(words)
        row, frame = item.row, item.frame
    return lines


def _described(item: ShownItem, *, labelled: bool) -> str:
    words = [f"[{item.ref}]", item.role]
    if labelled and (item.name or item.hint):
        words.append(_quoted(item.name or item.hint) + (":" if item.kind == "value" else ""))
    if item.value:
        words.append(("= " if item.kind == "field" else "") + _quoted(item.value))
    if item.options:
        # An option that is an input's value must be among those that are shown.
        options = sorted(item.options, key=lambda option: not option.startswith("{"))
        rest = f" and {len(options) - _OPTIONS} more" if len(options) > _OPTIONS else ""
        listed = ", ".join(_quoted(option, 60) for option in options[:_OPTIONS])
        words.append(f"({'columns' if item.kind == 'table' else 'options'}: {listed}{rest})")
    states = [*item.states, *(["commit"] if item.commit else [])]
    if states:
        words.append(f"({', '.join(states)})")
    return " ".join(filter(None, words))


def _quoted(text: str, limit: int = _TEXT) -> str:
    """In quotes, on one line, so that a page's text can't pass for part of the prompt."""
    cut = text if len(text) <= limit else f"{text[:limit]}..."
    return json.dumps(cut, ensure_ascii=False).replace("<", "\\u003c")
