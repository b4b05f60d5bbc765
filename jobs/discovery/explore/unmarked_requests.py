"""Requests that a step sent without being a commit. Only the app knows whether they wrote."""

import re
from collections.abc import Sequence

from ....capabilities.runs.progress import Ending
from ....capabilities.runs.result import Fault
from ....capabilities.values.text import folded
from ..compile.samples import Samples
from ..compile.trail import Move, shows
from .observation import requests_in_words

_DONE = "added|booked|created|deleted|paid|placed|posted|removed|saved|sent|submitted|updated"
_ALERT = re.compile(rf"\b({_DONE}|successfully|thank you)\b")
# "Message sent" reports a write, and "Sent messages" heads a list.
_HEADING = re.compile(rf"\b(({_DONE})\W*$|(was|were|been) ({_DONE})\b|successfully|thank you)")
_NOT_YET = re.compile(r"\b(be|before|last|never|no|not|nothing|once|recently|until|when)\b|n.t\b")


def raise_if_unmarked_write(moves: Sequence[Move], phrase: str | None, samples: Samples) -> None:
    """Fail if a step that is no commit seems to have written, as a proof would repeat it."""
    for move in moves:
        if move.unmarked and (said := _confirmation_text(move, phrase)):
            raise Fault(
                "discovery_failed",
                f'Step "{move.step.id}" was not taken for a write, but it sent '
                f'{requests_in_words(move.requests, samples)} and the app then said "'
                f'{samples.mask(said)}". Name its control with --writes NAME; or, if it writes '
                "nothing, with --harmless NAME.",
            )


def mark_possible_writes(unmarked_steps: Sequence[str], ending: Ending) -> Ending:
    """Report `written` as unknown if any step sent requests without being a commit."""
    if not unmarked_steps or ending.written != "none":
        return ending
    error, steps = ending.error, ", ".join(dict.fromkeys(unmarked_steps))
    if error is not None:
        message = f"{error.message} These steps sent requests that may have written: {steps}."
        error = error.model_copy(update={"message": message, "retry_safe": False})
    return ending.model_copy(update={"written": "unknown", "error": error})


def _confirmation_text(move: Move, phrase: str | None) -> str | None:
    patterns = {"alert": _ALERT, "heading": _HEADING}
    texts = [(i.value, patterns[i.role]) for i in move.after.items if i.role in patterns]
    if phrase and shows(move.after, phrase):
        texts.append((phrase, _HEADING))
    for text, pattern in texts:
        words = folded(text)
        if pattern.search(words) and not _NOT_YET.search(words) and not shows(move.before, text):
            return text
    return None
