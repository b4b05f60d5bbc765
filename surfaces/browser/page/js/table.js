// Reads a table as a grid of text.
const { byRef, closest, visible, textOf, valueOf, controlsIn, roleOf, CELLS, ROWS, GONE } = deskhand;

const TABLES = "table,[role=table],[role=grid],[role=treegrid]";

function cellText(cell) {
  const fields = controlsIn(cell).filter((field) => visible(field));
  const own = textOf(cell, { skip: (el) => fields.includes(el) });
  return own || (fields.length === 1 ? valueOf(fields[0]) : "");
}

// A cell that spans rows counts in each of them; one that spans columns, in the first.
function gridOf(rows) {
  const grid = rows.map(() => []);
  rows.forEach((row, line) => {
    let column = 0;
    for (const cell of [...row.querySelectorAll(CELLS)].filter((at) => closest(at, ROWS) === row && at.checkVisibility())) {
      while (grid[line][column] !== undefined) column++;
      const text = cellText(cell);
      for (let down = 0; down < (cell.rowSpan || 1) && grid[line + down]; down++) {
        for (let across = 0; across < (cell.colSpan || 1); across++) grid[line + down][column + across] = across ? null : text;
      }
      column += cell.colSpan || 1;
    }
  });
  return grid;
}

function read(ref) {
  const el = byRef(ref);
  if (!el) return GONE;
  const inside = el.matches(`${TABLES},${CELLS},${ROWS}`) ? [] : [...el.querySelectorAll(TABLES)].filter((at) => visible(at));
  const outer = inside.filter((at) => !inside.some((other) => other !== at && other.contains(at)));
  const table = outer.length === 1 ? outer[0] : !outer.length && closest(el, TABLES);
  if (!table) return { refuse: ["output_unreadable", "The element is not one table."] };
  const rows = [...table.querySelectorAll(ROWS)].filter((row) => closest(row, TABLES) === table && visible(row) && !row.closest("tfoot")?.parentElement.isSameNode(table));
  const grid = gridOf(rows);
  const width = Math.max(0, ...grid.map((cells) => cells.length));
  // A title, a pager or "nothing found" is one cell across the table.
  const isBanner = (cells) => width > 1 && cells.filter((text) => text !== null).length < 2;
  const isHead = (row) => row.parentElement.localName === "thead" ||
    ([...row.children].some((cell) => cell.localName === "th" || roleOf(cell) === "columnheader") &&
      [...row.children].every((cell) => cell.localName === "th" || roleOf(cell) === "columnheader" || !cellText(cell)));
  const lines = rows.map((row, n) => ({ row, cells: grid[n] })).filter(({ cells }) => !isBanner(cells) && cells.some(Boolean));
  let heads = lines.findIndex(({ row }) => !isHead(row));
  heads = heads < 0 ? lines.length : Math.max(heads, 1);
  const above = lines.slice(0, heads).filter(({ row }, n) => !n || !controlsIn(row).some((field) => !deskhand.isToggle(field)));
  const headers = Array.from({ length: width }, (_, n) => above.findLast(({ cells }) => cells[n])?.cells[n] ?? "");
  const records = lines.slice(heads).map(({ cells }) => headers.map((_, n) => cells[n] ?? ""));
  return { headers, rows: records.filter((cells) => cells.some((text, n) => text !== headers[n])) };
}

return { read };
