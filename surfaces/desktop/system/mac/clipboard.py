"""The general pasteboard of macOS."""

import importlib
from collections.abc import Generator
from contextlib import contextmanager
from typing import Any

AppKit: Any = importlib.import_module("AppKit")


class MacClipboard:
    """The `Clipboard` for macOS."""

    def __init__(self) -> None:
        self._board = AppKit.NSPasteboard.generalPasteboard()

    @contextmanager
    def borrowed(self) -> Generator[None]:
        # An item goes stale when the board is cleared, so its data is copied first.
        before = [_copy(item) for item in self._board.pasteboardItems() or ()]
        self._board.clearContents()
        try:
            yield
        finally:
            self._board.clearContents()
            if before:
                self._board.writeObjects_(before)

    def read(self) -> str | None:
        text = self._board.stringForType_(AppKit.NSPasteboardTypeString)
        return None if text is None else str(text)

    def write(self, text: str) -> None:
        self._board.clearContents()
        self._board.setString_forType_(text, AppKit.NSPasteboardTypeString)


def _copy(item: Any) -> Any:
    copy = AppKit.NSPasteboardItem.alloc().init()
    for kind in item.types():
        if (data := item.dataForType_(kind)) is not None:
            copy.setData_forType_(data, kind)
    return copy
