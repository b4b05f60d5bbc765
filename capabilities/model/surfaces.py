"""The registry of surfaces. A surface is a line here and a folder of its name in `surfaces/`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from .actions import ACTIONS, Action
from .targets import LocatorKind


@dataclass(frozen=True, slots=True)
class Traits:
    """How surfaces differ. The rest of the code asks these, and never a surface's name."""

    sees_requests: bool
    """Every request is put to the gate before it leaves, so none can write unnoticed."""
    shared_screen: bool
    """People and other runs use the same screen, which stays as the last of them left it."""
    slow_finds: bool = False
    """Each target is costly to find, as by OCR, so a look gets longer and is never made early."""
    addresses: bool = True
    """Its screens have addresses, for `base_url`, `entry`, `goto` and `url`."""
    locators: tuple[LocatorKind, ...] = ()
    """Those that it has besides `role`, `label` and `text`."""
    lacks: tuple[Action | Literal["row_number", "column"], ...] = ()

    def has_action(self, action: Action) -> bool:
        return action not in self.lacks and (self.addresses or not ACTIONS[action].needs_addresses)

    def has_locator(self, kind: LocatorKind) -> bool:
        return kind in ("role", "label", "text", *self.locators)


_MARKUP: tuple[LocatorKind, ...] = ("placeholder", "test_id", "css", "xpath")
_PIXELS: tuple[LocatorKind, ...] = ("image", "describe", "at")

SURFACES: dict[str, Traits] = {
    "browser": Traits(sees_requests=True, shared_screen=False, locators=(*_MARKUP, "pager")),
    "desktop": Traits(
        sees_requests=False,
        shared_screen=True,
        slow_finds=True,
        addresses=False,
        locators=_PIXELS,
        lacks=("upload", "download", "column"),
    ),
    "memory": Traits(sees_requests=True, shared_screen=False, locators=_MARKUP, lacks=("column",)),
}

if TYPE_CHECKING:
    SurfaceName = str
else:
    SurfaceName = Literal[tuple(SURFACES)]
