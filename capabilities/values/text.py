"""How two pieces of screen text are compared."""

import unicodedata

_ALIKE = str.maketrans("|io", "ll0")
_SPECKS = "_'\u2018\u2019\u201c\u201d"


def squeezed(text: str) -> str:
    """With each run of white space as one space, and none at the ends."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def folded(text: str) -> str:
    """The form in which case and runs of white space are ignored."""
    return (" ".join(text.split()) if text.isascii() else squeezed(text)).casefold()


def as_read(text: str) -> str:
    """The form in which text is compared with OCR's, which is unsure of accents, spaces and 0."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    kept = (c for c in letters if not unicodedata.combining(c) and not c.isspace())
    return "".join(kept).translate(_ALIKE).strip(_SPECKS)
