"""The pieces that messages about bad files and values are made of."""

import difflib
import json
from collections.abc import Iterable


class InvalidValue(ValueError):
    """Why a value was refused, as the rest of a sentence that begins with the value."""

    def __init__(self, reason: str, redacted_reason: str | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.redacted_reason = redacted_reason or reason
        """The reason to show for a sensitive value."""

    def about(self, value: object, *, sensitive: bool) -> str:
        if sensitive:
            return f"the value {self.redacted_reason}"
        if isinstance(value, dict | list | tuple | bytes):
            return f"the value {self.reason}"
        return f"{quoted(str(value))} {self.reason}"


def quoted(text: str) -> str:
    """Short, on one line, and free of characters that a terminal would act on."""
    shown = json.dumps(text if len(text) <= 80 else f"{text[:77]}...", ensure_ascii=False)
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in shown)


def nearest(word: str, choices: Iterable[str]) -> str | None:
    by_case = {choice.casefold(): choice for choice in choices}
    found = difflib.get_close_matches(word[:100].casefold(), by_case, n=1)
    return by_case[found[0]] if found else None


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence, with a space before it, that offers the nearest choice or else all of them."""
    choices = list(choices)
    if (near := nearest(word, choices)) is not None:
        return f" Did you mean {quoted(near)}?"
    if not choices:
        return ""
    return f" Choose from: {', '.join(choices[:30])}{', ...' if len(choices) > 30 else ''}."
