"""Groups news into items, and words them as one message."""

from collections.abc import Iterable, Sequence

from ...broker.fleet.alerts import AlertItem
from ...capabilities.runs.alert_kinds import AlertKind

_HEADINGS: dict[AlertKind, str] = {
    "needs_person": "Needs a person",
    "storage": "Storage fault",
    "no_worker": "No worker",
    "app_down": "App down",
    "broken_step": "Broken step",
    "schedule": "Schedule",
    "batch_finished": "Batch finished",
}
"""The most urgent first."""
_MOST_ITEMS = 20
_MOST_PAGES = 3
_OTHERS = "Others of this kind"


def grouped(items: Iterable[AlertItem]) -> tuple[AlertItem, ...]:
    """Merge equal items. Past a limit for each kind, the rest are only counted."""
    kinds: dict[AlertKind, dict[str, AlertItem]] = {}
    for item in items:
        by_text = kinds.setdefault(item.kind, {})
        text = item.text if item.text in by_text or len(by_text) < _MOST_ITEMS else _OTHERS
        known = by_text.get(text, item.model_copy(update={"text": text, "count": 0}))
        pages = tuple(dict.fromkeys(known.pages + item.pages))[:_MOST_PAGES]
        by_text[text] = known.model_copy(update={"count": known.count + item.count, "pages": pages})
    return tuple(item for by_text in kinds.values() for item in by_text.values())


def compose(items: Sequence[AlertItem], console_url: str | None) -> tuple[str, str]:
    """A message's title and body."""
    base = f"{console_url.rstrip('/')}/" if console_url else ""
    summary: list[str] = []
    sections: list[str] = []
    for kind, heading in _HEADINGS.items():
        if not (own := [item for item in items if item.kind == kind]):
            continue
        summary.append(_counted(heading.lower(), sum(item.count for item in own)))
        lines = [heading]
        for item in own:
            lines.append(f"- {_counted(item.text, item.count)}")
            lines += [f"  {base}{page}" for page in item.pages]
        sections.append("\n".join(lines))
    return f"Deskhand: {', '.join(summary)}", "\n\n".join(sections)


def _counted(text: str, count: int) -> str:
    return text if count == 1 else f"{text} ({count} times)"
