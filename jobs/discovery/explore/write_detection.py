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
_WRITES = _DESTROYS | _words("commit create execute finalise finalize insert save submit update")
_WRITES_AS_A_VERB = _words(
    "accept activate apply book buy charge checkout close complete deposit enrol enroll finish "
    "import issue order place post purchase register release store transfer upload withdraw"
)
_GOES_ON = _words(
    "back browse calculate cancel check choose continue details dismiss display edit filter find "
    "get go inquire list log login look lookup next open preview previous proceed query refresh "
    "review search select show start view"
)
_OPENS = _words("add new")
_WARNING = re.compile(r"(can.?t|cannot|can not) be (undone|reversed)|irreversibl|are you sure")
_ONWARD = _words("continue go next proceed")
_LAST_LOOK = re.compile(r"\b(check your|confirm|confirmation|review|summary|verify)\b")
_MOVING_KEYS = re.compile(r"(shift\+)?(tab|escape|arrow\w+|home|end|page\w+)")


class WriteDetector:
    """It errs towards a commit: that costs an approval, where the other error costs a write."""

    def __init__(self, harmless: Iterable[str] = (), writes: Iterable[str] = ()) -> None:
        self._told = dict.fromkeys(map(folded, harmless), False)
        self._told |= dict.fromkeys(map(folded, writes), True)

    def told(self, item: Item | None) -> bool | None:
        """Whether it writes, if the user has said."""
        return self._told.get(folded(item.name)) if item else None

    def press(self, item: Item, screen: Screen, names: Collection[str] = ()) -> bool:
        """For a click. `names` are those of the element that was really found."""
        if item.kind == "field":
            return False
        if (told := self.told(item)) is not None:
            return told
        spoken = [split(name) for name in (item.name, *names) if split(name)]
        if item.destination and item.submits is None:
            # A plain link to "Create new" opens a form; one to "Delete" may well delete.
            if any(words[0] in _DESTROYS | {"post", "save", "submit"} for words in spoken):
                return True
            return _route_says(item.destination, _DESTROYS)
        if any(_WRITES & set(words) or words[0] in _WRITES_AS_A_VERB for words in spoken):
            return True
        verb = spoken[0][0] if spoken else ""
        warned = any(_WARNING.search(folded(other.value)) for other in screen.items)
        if item.kind == "control" and warned and verb not in ("back", "cancel", "dismiss", "edit"):
            return True
        if item.submits != "change":
            return False
        destination = item.destination or screen.url
        if urlsplit(destination).path != urlsplit(screen.url).path and _route_says(
            destination, _WRITES
        ):
            return True
        entered = any(other.kind == "field" and other.form == item.form for other in screen.items)
        if verb in _ONWARD and not entered and _is_last_look(screen):
            return True
        return verb not in _GOES_ON and (entered or verb not in _OPENS)

    def key(self, key: str, item: Item | None, screen: Screen) -> bool:
        """Enter sends the field's form, and a shortcut may stand for any control."""
        if _MOVING_KEYS.fullmatch(key.casefold()):
            return False
        if key.casefold().endswith("+s") or (item is not None and self.press(item, screen)):
            return True
        form = item.form if item and "+" not in key and not re.fullmatch(r"F\d+", key) else None
        near = [other for other in screen.items if form is None or other.form == form]
        buttons = [other for other in near if other.kind == "control" and other.role != "link"]
        # A form with no button is still sent by Enter, and nothing says what that does.
        return not buttons or any(self.press(button, screen) for button in buttons)

    def address(self, url: str, screen: Screen) -> bool:
        links = (item for item in screen.items if item.destination == url)
        return _route_says(url, _WRITES - {"create"}) or any(self.press(i, screen) for i in links)


def _is_last_look(screen: Screen) -> bool:
    """The way on from a page that only shows what was entered is the write, whatever its name."""
    texts = [screen.title, *(item.value for item in screen.items if item.kind == "text")]
    return any(_LAST_LOOK.search(folded(text)) for text in texts if len(text) <= 60)


def _route_says(url: str, words: frozenset[str]) -> bool:
    parts = urlsplit(url)
    return bool(words & set(split(unquote(f"{parts.path} {parts.query}"))))
