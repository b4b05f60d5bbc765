"""What is on the screen, as redacted text, and what comes nearest to a target that is not."""

import json
import re
from collections.abc import Container, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from ....capabilities.model.targets import Locator
from ....capabilities.redaction import REDACTED, Redactor
from ....capabilities.values.text import folded, squeezed
from ....surfaces.discovery_protocol import Item, Screen

_LONGEST_TEXT = 160
_MOST_OPTIONS = 12
_CANDIDATES = 5
_LEAST_LIKENESS = 0.45
_SELECTOR_WORDS = re.compile(r"[^\W\d_]{3,}")


class Snapshot:
    """One screen's fields, controls and texts, with nothing sensitive left in them."""

    def __init__(
        self, screen: Screen, redactor: Redactor, hidden_fields: Container[str] | None = None
    ) -> None:
        """`hidden_fields` has the refs of the fields whose content is left out; None for all."""
        self._url, self._title = redactor.text(screen.url), redactor.text(screen.title)
        # Redacted as one text, since a page may spread one value over several elements.
        texts = iter(redactor.texts([text for i in screen.items for text in (i.name, i.value)]))
        self._items: list[Item] = []
        for item in screen.items:
            name, value = _short(next(texts)), _short(next(texts))
            is_hidden = item.kind == "field" and (
                hidden_fields is None or item.ref in hidden_fields or item.max_length == 1
            )
            options = () if is_hidden else item.options[:_MOST_OPTIONS]
            self._items.append(
                replace(
                    item,
                    name=name,
                    value=REDACTED if is_hidden and value else value,
                    hint=_short(redactor.text(item.hint)),
                    options=tuple(_short(redactor.text(option)) for option in options),
                    frame=item.frame and redactor.text(item.frame),
                )
            )

    def text(self) -> str:
        lines = [f"address: {self._url}", f"title: {self._title}", "", *map(_line, self._items)]
        return "\n".join(lines) + "\n"

    def nearest(self, sought: Sequence[Locator]) -> tuple[str, ...]:
        """The items that are most like these locators, each with a locator of its own."""
        scores: dict[str, float] = {}
        for item in self._items:
            score = max((_likeness(locator, item) for locator in sought), default=0)
            if score >= _LEAST_LIKENESS:
                scores.setdefault(_line(item, with_content=False), score)
        return tuple(sorted(scores, key=lambda line: -scores[line])[:_CANDIDATES])


def _short(text: str) -> str:
    text = squeezed(text)
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _locator(item: Item) -> str:
    if item.kind == "text" or (item.kind == "control" and item.role in ("", "clickable")):
        return f"{{text: {_quoted(item.name or item.value)}}}"
    if item.kind in ("control", "table") or not item.name:
        name = f", name: {_quoted(item.name)}" if item.name else ""
        return f"{{role: {item.role}{name}}}"
    return f"{{label: {_quoted(item.name)}}}"


def _line(item: Item, *, with_content: bool = True) -> str:
    notes = [item.role] if item.kind in ("field", "text") and item.role else []
    notes += item.states
    if item.hint:
        notes.append(f"named {_quoted(item.hint)}")
    if item.frame:
        notes.append(f"in frame {_quoted(item.frame)}")
    if with_content and item.options:
        notes.append(f"with {', '.join(map(_quoted, item.options))}")
    shows = with_content and item.kind in ("field", "value") and item.value
    line = _locator(item) + (f" = {_quoted(item.value)}" if shows else "")
    return f"{line} ({', '.join(notes)})" if notes else line


def _likeness(locator: Locator, item: Item) -> float:
    """From 0 to a little over 1. A renamed control is still of its kind, so that counts too."""
    is_same_kind = (
        item.role == locator.role
        if locator.role
        else item.kind in ("field", "value") and bool(locator.label or locator.placeholder)
    )
    selector = locator.css or locator.xpath or locator.test_id or ""
    wanted = locator.name or locator.label or locator.text or locator.placeholder
    wanted = folded(wanted or locator.describe or " ".join(_SELECTOR_WORDS.findall(selector)))
    names = (item.name or (item.value if item.kind == "text" else ""), item.hint)
    alike = max(_alike(wanted[:_LONGEST_TEXT], folded(name)) for name in names)
    return _LEAST_LIKENESS + 0.6 * alike if is_same_kind else alike if alike > 0.6 else 0


def _alike(wanted: str, name: str) -> float:
    if not wanted or not name:
        return 0
    ratio = SequenceMatcher(None, wanted, name).ratio()
    is_part = min(len(wanted), len(name)) > 2 and (wanted in name or name in wanted)
    return 0.6 + 0.4 * ratio if is_part else ratio
