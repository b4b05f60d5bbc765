"""Where a run starts when its `entry` is the login page, which shows even after a good login."""

from weakref import WeakKeyDictionary

from ....capabilities.values import templates
from ....surfaces.protocol import Surface

_learned = WeakKeyDictionary[Surface, dict[str, str | None]]()
"""For each session, by entry: the address at which the login ends, or None if it has none."""


class StartPage:
    """The entry; or else the address where the login ended; or else the page that it ended on."""

    def __init__(self, surface: Surface, entry: str | None) -> None:
        self._entry = entry
        self._learned = _learned.setdefault(surface, {}) if entry is not None else {}
        self._landing: str | None = None
        self._landing_fits = False

    @property
    def is_entry(self) -> bool:
        return self._entry not in self._learned

    @property
    def follows_login(self) -> bool:
        """No address leads to the start, which is the reply to the login's form."""
        return not self.is_entry and self._learned[self._entry or ""] is None

    def to_open(self, *, just_logged_in: bool) -> str | None:
        if self.follows_login and just_logged_in:
            return None
        address = self._learned.get(self._entry or "")
        return templates.literal(address) if address else self._entry

    def login_ended(self, url: str, *, fits: bool) -> None:
        """`fits` says that the page has the first step's target."""
        self._landing, self._landing_fits = url, fits

    def try_next(self) -> bool:
        """The start showed the login right after one. False if no other start is left to try."""
        if self._entry is None or self.follows_login:
            return False
        if self._landing and self._learned.get(self._entry) != self._landing:
            self._learned[self._entry] = self._landing
            return True
        # This takes a second login, so only if the first one surely worked.
        self._learned[self._entry] = None
        return self._landing_fits

    def forget(self) -> None:
        self._learned.pop(self._entry or "", None)
