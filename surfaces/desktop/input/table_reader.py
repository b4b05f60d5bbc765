"""Reads a table whole, turning the wheel for the rows that are out of sight."""

from ....capabilities.runs.result import Fault
from ...protocol import Table
from ..find import by_tree
from ..screen.geometry import Box
from ..screen.image import differ
from ..system.protocol import AccessibilityNode, WindowSystem
from .app_waits import REACTION_S, AppWaits
from .devices import InputDevices

_REWIND_NOTCHES = 30
_MOST_MISSES = 40
"""Turns of the wheel in a row that may show no new row."""


class TableReader:
    """One read. A row is asked for by its number, so none is skipped or taken twice."""

    def __init__(
        self, system: WindowSystem, table: AccessibilityNode, devices: InputDevices, waits: AppWaits
    ) -> None:
        self._system = system
        self._table = table
        self._devices = devices
        self._waits = waits
        self._scene = waits.settled()
        self._headers = by_tree.headers_of(table, self._scene.nodes or ())
        self._rows: list[tuple[str, ...]] = []

    def read(self) -> Table:
        if self._row(0) or self._shows_cells():
            while not self._row(0):
                self._turn(-_REWIND_NOTCHES)
            self._read_down()
        return Table(tuple(header.name for header in self._headers), tuple(self._rows))

    def _read_down(self) -> None:
        notches, misses, page = 1, 0, 0
        while True:
            before = len(self._rows)
            if self._take_rows_in_sight():
                return
            gained = len(self._rows) - before
            page, misses = max(page, gained), 0 if gained else misses + 1
            if misses > _MOST_MISSES:
                raise self._incomplete()
            if not self._row(len(self._rows) - 1):
                # The wheel went past the next row.
                notches = max(notches // 2, 1)
                self._turn(-notches)
                continue
            if 2 * gained < page:
                notches += max(notches // 2, 1)
            self._turn(notches)

    def _take_rows_in_sight(self) -> bool:
        """True once the last row is taken."""
        last = self._row(-1)
        while row := self._row(len(self._rows)):
            self._rows.append(by_tree.row_text(row, self._headers, self._scene.nodes or ()))
            if row == last:
                return True
        return False

    def _row(self, index: int) -> Box | None:
        """The row's box, if its middle is in sight."""
        window, body = self._scene.window, self._body()
        answer = self._waits.until(lambda: [self._system.row_of(self._table, index, window)])
        row = answer[0] if answer else None
        return row if row and body.y < row.centre.y < body.bottom else None

    def _body(self) -> Box:
        box = self._table.box
        top = max((header.box.bottom for header in self._headers), default=box.y)
        return Box(box.x, top, box.width, box.bottom - top)

    def _shows_cells(self) -> bool:
        return any(by_tree.row_text(self._body(), self._headers, self._scene.nodes or ()))

    def _turn(self, notches: int) -> None:
        body = self._body()
        before = self._scene.screen.cut(self._table.box)
        self._devices.scroll(body.centre, 0, notches)
        self._devices.park()
        self._waits.drain()

        def moved() -> bool:
            self._scene = self._waits.settled()
            return differ(before, self._scene.screen.cut(self._table.box))

        if not self._waits.until(moved, REACTION_S):
            raise self._incomplete()

    def _incomplete(self) -> Fault:
        message = f"Scrolling the table shows no more rows after {len(self._rows):,}."
        return Fault("incomplete_read", message, expected="its first and last row")
