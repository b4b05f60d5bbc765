"""Whether an action looks like an irreversible write, whatever a planner says of it."""

import re
from collections.abc import Collection, Iterable
from urllib.parse import unquote, urlsplit

from ....capabilities.values.text import folded
from ....surfaces.discovery_protocol import Item, Screen
from ..compile.words import split


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_DESTROYS = _words(
    "approve archive authorise authorize confirm delete destroy disable drop erase pay publish "
    "purge refund reject remove revoke send terminate truncate void wipe"
)
WRITE_WORDS = _DESTROYS | _words(
    "commit create execute finalise finalize insert save submit update"
)
_WRITES_AS_A_VERB = _words(
    "accept activate apply book buy charge checkout close complete deposit enrol enroll finish "
    "import issue order place post purchase register release store transfer upload withdraw"
)
SEARCH_WORDS = _words(
    "buscar cerca cercare filter filtern filtrar filtrer find lookup pesquisar query recherche "
    "rechercher search suche suchen szukaj zoeken"
)
_GOES_ON = SEARCH_WORDS | _words(
    "back browse calculate cancel check choose continue details dismiss display edit filter find "
    "get go inquire list log login look lookup next open preview previous proceed query refresh "
    "review search select show start view"
)
_WRITES_WITH_AN_OBJECT = _words("cancel check log start")
"""Alone they go on, but "Cancel order" and "Check in" write."""
_OPENS = _words("add new")
_WARNING = re.compile(r"(can.?t|cannot|can not) be (undone|reversed)|irreversibl|are you sure")
_ONWARD = _words("continue go next proceed")
_REVIEW_PAGE = re.compile(r"\b(check your|confirm|confirmation|review|summary|verify)\b")
_MOVING_KEYS = re.compile(r"(shift\+)?(tab|escape|arrow\w+|home|end|page\w+)")


class WriteDetector:
    """Guesses from names and forms whether an action writes.

    In doubt it says yes: a wrong yes costs an approval, and a wrong no an unapproved write.
    """

    def __init__(self, harmless: Iterable[str] = (), writes: Iterable[str] = ()) -> None:
        self._declared = dict.fromkeys(map(folded, harmless), False)
        self._declared |= dict.fromkeys(map(folded, writes), True)

    def declared(self, item: Item | None) -> bool | None:
        """True or False if --writes or --harmless names this control, and otherwise None."""
        return self._declared.get(folded(item.name)) if item else None

    def is_harmless(self, names: Iterable[str]) -> bool:
        """Whether --harmless names a control that has these names."""
        return any(self._declared.get(folded(name).rstrip(": *")) is False for name in names)

    def note_write(self, item: Item) -> None:
        """The control has turned out to write."""
        self._declared[folded(item.name)] = True

    def click_writes(self, item: Item, screen: Screen, names: Collection[str] = ()) -> bool:
        """`names` are those of the element that the target matched."""
        if item.kind == "field":
            return False
        if (declared := self.declared(item)) is not None:
            return declared
        labels = [split(name) for name in (item.name, *names) if split(name)]
        if item.destination and item.submits is None:
            # A plain link to "Create new" opens a form; one to "Delete" may well delete.
            if any(words[0] in _DESTROYS | {"post", "save", "submit"} for words in labels):
                return True
            return _url_has_word(item.destination, _DESTROYS)
        if any(WRITE_WORDS & set(words) or words[0] in _WRITES_AS_A_VERB for words in labels):
            return True
        verb = labels[0][0] if labels else ""
        warned = any(_WARNING.search(folded(other.value)) for other in screen.items)
        if item.kind == "control" and warned and verb not in ("back", "cancel", "dismiss", "edit"):
            return True
        if item.submits != "change":
            return False
        destination = item.destination or screen.url
        if urlsplit(destination).path != urlsplit(screen.url).path and _url_has_word(
            destination, WRITE_WORDS
        ):
            return True
        entered = any(other.kind == "field" and other.form == item.form for other in screen.items)
        if verb in _ONWARD and not entered and _is_review_page(screen):
            return True
        return verb not in _GOES_ON and (entered or verb not in _OPENS)

    def key_writes(self, key: str, item: Item | None, screen: Screen) -> bool:
        """Enter sends the field's form, and a shortcut may stand for any control."""
        if _MOVING_KEYS.fullmatch(key.casefold()):
            return False
        if key.casefold().endswith("+s") or (item is not None and self.click_writes(item, screen)):
            return True
        form = item.form if item and "+" not in key and not re.fullmatch(r"F\d+", key) else None
        near = [other for other in screen.items if form is None or other.form == form]
        buttons = [other for other in near if other.kind == "control" and other.role != "link"]
        # A form with no button is still sent by Enter, and nothing says what that does.
        return not buttons or any(self.click_writes(button, screen) for button in buttons)

    def goto_writes(self, url: str, screen: Screen) -> bool:
        links = (item for item in screen.items if item.destination == url)
        return _url_has_word(url, WRITE_WORDS - {"create"}) or any(
            self.click_writes(i, screen) for i in links
        )


def only_goes_on(name: str, *, by_script: bool = True) -> bool:
    """Whether a control's name is a word for looking or for going on."""
    words = split(name)
    if not words or words[0] not in _GOES_ON:
        return False
    if words[:2] == ["log", "in"] or len(words) == 1:
        return True
    return words[0] not in (_WRITES_WITH_AN_OBJECT if by_script else ("cancel",))


def opens_a_form(name: str) -> bool:
    return bool(_OPENS.intersection(split(name)[:1]))


def _is_review_page(screen: Screen) -> bool:
    """On a review page, the button that goes on makes the write, whatever its name."""
    texts = [screen.title, *(item.value for item in screen.items if item.kind == "text")]
    return any(_REVIEW_PAGE.search(folded(text)) for text in texts if len(text) <= 60)


def _url_has_word(url: str, words: frozenset[str]) -> bool:
    parts = urlsplit(url)
    return bool(words & set(split(unquote(f"{parts.path} {parts.query}"))))
