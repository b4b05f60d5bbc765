"""The words of names, labels and goals, in a form in which they can be compared."""

import re
import unicodedata

from ....capabilities.values.text import squeezed

_FILLER = re.compile("a|an|and|as|at|by|for|from|in|is|it|its|of|on|or|that|the|then|to|with")
_QUOTED = re.compile(
    r'"([^"]+)"|\u201c([^\u201d]+)\u201d|\u2018([^\u2019]+)\u2019|(?<!\w)\'(.+?)\'(?!\w)'
)
_CUE = re.compile(r"\b(until|stop\w*|reach\w*|shows?|showing|says?|sees?|arriv\w+|ends?)\b", re.I)
_VAGUE = {"id", "no", "number", "code"}
PLACEHOLDER = re.compile(r"(?<!\{)\{[^{}]+\}(?!\})")


def split(text: str) -> list[str]:
    """`dueDate`, `due_date` and `Due date:` are the same two words."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())


def stems(text: str) -> set[str]:
    """The words that carry meaning, without a plural's ending."""
    return {
        re.sub(r"(?<=\w{3})(?<!s)s$", "", re.sub("ies$", "y", word))
        for word in split(PLACEHOLDER.sub(" ", text))
        if not _FILLER.fullmatch(word)
    }


def similarity(name: str, label: str) -> float:
    """From 0 to 1: how much of their words an input's name and a label share."""
    ours, theirs = stems(name), stems(label)
    if ours and "".join(split(name)) == "".join(split(label)):
        return 1
    # "ID" or "number" alone would tie any identifier to any other.
    if ours != theirs and not (ours & theirs) - _VAGUE:
        return 0
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)


def slug(text: str, separator: str = "-", limit: int = 4) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return separator.join(split(plain)[:limit])[:60]


def final_phrase(goal: str) -> str | None:
    """The quoted phrase at which a goal ends: the one after "until" or the like, else the last."""
    phrases = [(match.start(), match[match.lastindex or 0]) for match in _QUOTED.finditer(goal)]
    unquoted = _QUOTED.sub(lambda match: " " * len(match[0]), goal)
    for cue in reversed(list(_CUE.finditer(unquoted))):
        if after := [phrase for start, phrase in phrases if start > cue.start()]:
            return squeezed(after[0]) or None
    return (squeezed(phrases[-1][1]) or None) if phrases else None


def stable_text(template: str) -> str | None:
    """The longest stretch of a text that holds no input and no number, if it says anything."""
    pieces = re.split(r"\S*(?:\{|\}|\d|\[redacted\])\S*|[\n\"\u201c\u201d]|(?<=[.!?]) ", template)
    parts = [squeezed(piece).strip(" .,:;-\u00b7|") for piece in pieces]
    best = max(parts, key=len)
    if len(best) > 70:
        best = best[:70].rpartition(" ")[0]
    return best if len(best) >= (2 if len(parts) == 1 else 6) else None
