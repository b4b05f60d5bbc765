// What a table or a list of items has drawn at this moment. list.js scrolls, and joins the pictures.
//
// A picture is { columns, rows, stated }. A column is { key, text }, and a row is { els, cells, index,
// skip }: `els` are its elements, of which a grid with pinned columns has several.
const { closest, parentOf, perElement, visible, cleanText, textOf, linesOf, valueOf, controlsIn, roleOf, locate, CELLS, ROWS } = deskhand;

const TABLES = "table:not([role=presentation],[role=none]),[role=table],[role=grid],[role=treegrid]";
const SHOWN = { visibilityProperty: true, opacityProperty: true };
const NEAR_PX = 40;

function cellText(cell) {
  if (!cell.firstElementChild && !cell.shadowRoot) return cell.checkVisibility(SHOWN) ? cleanText(cell.textContent).toWellFormed() : "";
  const fields = controlsIn(cell).filter((field) => visible(field));
  const own = textOf(cell, { skip: (el) => fields.includes(el) });
  return own || (fields.length === 1 ? valueOf(fields[0]) : "");
}

// A row with `display: contents` has no box of its own.
function boxOf(el) {
  const box = el.getBoundingClientRect();
  return box.height || !el.firstElementChild ? box : boxOf(el.firstElementChild);
}

const numberIn = (el, name) => Number(el?.getAttribute(name)) || 0;
const isHeaderCell = (cell) => cell.localName === "th" || roleOf(cell) === "columnheader";
const isNativeRow = (row) => row.localName === "tr";
const isFooter = (row) => row.parentElement?.localName === "tfoot";

function allRowsOf(table) {
  const kind = table.matches(TABLES) ? TABLES : "table";
  const isOwn = perElement((group) => group.closest(kind) === table);
  return [...table.querySelectorAll(ROWS)].filter((row) => isOwn(row.parentElement));
}
const cellsOf = (row) => [...(row.cells ?? row.querySelectorAll(CELLS))].filter((cell) => (row.cells || cell.closest(ROWS) === row) && cell.checkVisibility());

function rowsOf(table) {
  const groups = new Map();
  const isOpen = (group) => groups.get(group) ?? groups.set(group, visible(group)).get(group);
  return allRowsOf(table).filter((row) => !isFooter(row) &&
    ((isNativeRow(row) && row.checkVisibility(SHOWN) && isOpen(row.parentElement)) || visible(row)));
}

function isHead(row) {
  const cells = cellsOf(row);
  return row.parentElement.localName === "thead" || (cells.some(isHeaderCell) && cells.every((cell) => isHeaderCell(cell) || !cellText(cell)));
}

const firstFilledRow = (table) => [...table.rows].find((row) => visible(row) && cellsOf(row).some(cellText));

// Is `head` the header of `body`, kept in a table of its own so that it stays put?
function heads(head, body) {
  if (!head?.rows || !body?.rows || head.rows.length > 4) return false;
  const [above, first] = [rowsOf(head), firstFilledRow(body)];
  if (!above.length || (first && isHead(first))) return false;
  const frame = closest(body, (at) => parentOf(at)?.contains(head));
  const scrolls = closest(body, (at) => at === frame || /auto|scroll/.test(getComputedStyle(at).overflowY));
  if (!above.every(isHead) && !(above.length === 1 && /auto|scroll/.test(getComputedStyle(scrolls).overflowY))) return false;
  const gap = scrolls.getBoundingClientRect().top - head.getBoundingClientRect().bottom;
  const widthOf = (row) => cellsOf(row).reduce((sum, cell) => sum + cell.colSpan, 0);
  // The header may have one more cell, above the scroll bar.
  return Math.abs(gap) < NEAR_PX && (!first || [0, 1].includes(Math.max(...above.map(widthOf)) - widthOf(first)));
}

// The table that the element is, holds or lies in, after the table of its header if it has one.
function tablesOf(el) {
  const inside = el.matches(`table,${TABLES},${CELLS},${ROWS}`) ? [] : [...el.querySelectorAll(TABLES)].filter((at) => visible(at));
  const outer = inside.filter((at) => !inside.some((other) => other !== at && other.contains(at)));
  if (outer.length > 1) return heads(outer[0], outer[1]) && outer.slice(2).every((foot) => foot.rows?.length < 2) ? outer.slice(0, 2) : null;
  const table = outer[0] ?? closest(el, TABLES) ?? closest(el, "table") ?? el.querySelector("table");
  if (!table?.rows) return table && [table];
  const others = [...table.getRootNode().querySelectorAll("table")].filter((at) => at === table || (!table.contains(at) && !at.contains(table)));
  const place = others.indexOf(table);
  if (heads(others[place - 1], table)) return [others[place - 1], table];
  return heads(table, others[place + 1]) ? [table, others[place + 1]] : [table];
}

// The texts of a row whose cells are all shown, hold only text, and take one place each; else null.
// Most rows of a long table are so, and this asks the browser half as much about them.
function plainTexts(row) {
  const texts = [];
  for (let cell = row.firstElementChild; cell; cell = cell.nextElementSibling) {
    const isPlain = cell instanceof HTMLTableCellElement && !cell.firstElementChild &&
      (!cell.hasAttributes() || !cell.matches("[colspan],[rowspan],[aria-colindex]"));
    if (!isPlain || !cell.checkVisibility(SHOWN)) return null;
    texts.push(cleanText(cell.textContent).toWellFormed());
  }
  return texts;
}

// A cell that spans rows counts in each of them; one that spans columns, in the first.
function gridOf(rows) {
  const grid = rows.map(() => []);
  rows.forEach((row, line) => {
    const plain = !grid[line].length && plainTexts(row);
    if (plain) return void (grid[line] = plain);
    let column = 0;
    for (const cell of cellsOf(row)) {
      column = Math.max(column, numberIn(cell, "aria-colindex") - 1);
      while (grid[line][column] !== undefined) column++;
      const [text, rowSpan, colSpan] = [cellText(cell), cell.rowSpan || 1, cell.colSpan || 1];
      for (let down = 0; down < rowSpan && grid[line + down]; down++) {
        for (let across = 0; across < colSpan; across++) grid[line + down][column + across] = across ? null : text;
      }
      column += colSpan;
    }
  });
  return grid;
}

// Without a number of its own, a column is known by its header while the grid scrolls sideways.
function columnsOf(headers, numbered) {
  const met = new Map();
  return headers.map((text, n) => ({ text, key: numbered ? n : `${met.set(text, (met.get(text) ?? 0) + 1).get(text)} ${text}` }));
}

const indexOf = (row) => numberIn(row, "aria-rowindex") || numberIn(row.firstElementChild, "aria-rowindex");
const hasFilter = (el) => controlsIn(el).some((field) => !deskhand.isToggle(field));

// `known` are the columns of the picture before, for a header that has scrolled away.
function tablePicture(rows, known) {
  const grid = gridOf(rows);
  const width = grid.reduce((most, cells) => Math.max(most, cells.length), 0);
  // A title, a pager or "nothing found" is one cell across the table.
  const isBanner = (cells) => width > 1 && cells.filter((text) => text !== null).length < 2;
  const lines = rows.map((row, n) => ({ els: [row], cells: grid[n], index: indexOf(row), skip: isBanner(grid[n]) }));
  const filled = lines.filter(({ skip, cells }) => !skip && cells.some(Boolean));
  let count = filled.findIndex(({ els }) => !isHead(els[0]));
  count = count < 0 ? filled.length : Math.max(count, known ? 0 : 1);
  const above = filled.slice(0, count).filter(({ els }, n) => !n || !hasFilter(els[0]));
  const headers = Array.from({ length: width }, (_, n) => above.findLast(({ cells }) => cells[n])?.cells[n] ?? "");
  const columns = count || !known ? columnsOf(headers, rows[0]?.querySelector("[aria-colindex]")) : known;
  const body = lines.slice(lines.indexOf(filled[count - 1]) + 1).filter(({ els }) => els[0].parentElement.localName !== "thead");
  for (const line of body) line.skip ||= columns.every(({ text }, n) => text === (line.cells[n] ?? ""));
  return { columns, rows: body, above: lines.length - body.length };
}

// A grid made of other elements than a table's. A cell's column is the one that it states, or else
// the one whose header it stands under.
function gridPicture(grid, rows) {
  const tops = deskhand.innermost([...grid.querySelectorAll("[role=columnheader]")].filter((el) => el.closest(TABLES) === grid && visible(el)));
  if (!tops.length) return tablePicture(rows);
  const body = rows.map((row) => [row, cellsOf(row)]).filter(([, cells]) => !cells.some((cell) => roleOf(cell) === "columnheader"));
  const numbered = tops.every((el) => el.ariaColIndex) && body.every(([, cells]) => cells.length < 2 || cells.every((cell) => cell.ariaColIndex));
  const placed = new Map();
  for (const el of tops.sort((a, b) => Math.round(boxOf(a).top - boxOf(b).top))) {
    const place = numbered ? el.ariaColIndex - 1 : Math.round(boxOf(el).left);
    if (!placed.has(place) || (cellText(el) && !hasFilter(el))) placed.set(place, el);
  }
  const places = [...placed.keys()].sort((a, b) => a - b);
  const headers = numbered ? Array.from({ length: places.at(-1) + 1 }, (_, n) => placed.get(n)) : places.map((place) => placed.get(place));
  const boxes = headers.map((el) => el && boxOf(el));
  const under = (cell) => {
    const { left, width } = boxOf(cell);
    const x = left + Math.min(width / 2, 10);
    return boxes.findLastIndex((box) => box.left <= x && x < box.right);
  };
  const lines = new Map();
  for (const [row, cells] of body) {
    const key = indexOf(row) || `at ${Math.round(boxOf(row).top)}`;
    const line = lines.get(key) ?? lines.set(key, { els: [], cells: [], index: indexOf(row) }).get(key);
    line.els.push(row);
    line.skip = headers.length > 1 && cells.length < 2 && line.els.length < 2 && (!cells.length || boxOf(cells[0]).width > 0.9 * boxOf(row).width);
    const inOrder = cells.length === headers.length && cells.every((cell, n) => !n || boxOf(cell).left >= boxOf(cells[n - 1]).left) && cells.length === row.childElementCount;
    cells.forEach((cell, n) => { line.cells[numbered ? cell.ariaColIndex - 1 : inOrder && under(cell) < 0 ? n : under(cell)] = cellText(cell); });
  }
  const above = new Set(tops.map((el) => el.closest(ROWS)).map((row) => (row && indexOf(row)) || row)).size;
  return { columns: columnsOf(headers.map((el) => (el ? cellText(el) : "")), numbered), rows: [...lines.values()], above };
}

function ofTables(tables, known) {
  const rows = tables.flatMap(rowsOf);
  const body = tables.at(-1);
  const picture = body.querySelector(ROWS)?.localName === "tr" ? tablePicture(rows, known) : gridPicture(body, rows);
  const count = Math.max(...tables.map((table) => numberIn(table, "aria-rowcount")));
  // The count includes the rows of the header and the footer.
  return { ...picture, stated: count > 0 ? count - picture.above - body.querySelectorAll("tfoot>tr").length : null };
}

function ofItems(root, target) {
  const found = target.reduce((items, locator) => (items.length ? items : inside(root, locator).filter((el) => el !== root)), []);
  const rows = found.map((el) => ({ els: [el], cells: [linesOf(el)], index: numberIn(el, "aria-posinset"), item: true }));
  const size = numberIn(found[0], "aria-setsize");
  return { columns: [{ key: 0, text: "" }], rows, stated: size > 0 ? size : null };
}

const isRelative = ([kind, value]) => (kind === "xpath" && /^\(*\./.test(value)) || (kind === "css" && value.includes(":scope"));

function inside(root, locator) {
  if (!isRelative(locator)) return locate(locator, [root]);
  if (locator[0] === "css") return [...root.querySelectorAll(locator[1])].filter((el) => visible(el));
  const nodes = document.evaluate(locator[1], root, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
  return Array.from({ length: nodes.snapshotLength }, (_, n) => nodes.snapshotItem(n)).filter((el) => el.nodeType === 1 && visible(el));
}

// Gives each row `parts`: for each target, the values of what it matches inside the row. The page
// is searched once for each locator, and not once for each row.
function addParts(rows, root, targets) {
  if (!targets.length) return;
  const owners = new Map(rows.flatMap((row) => row.els.map((el) => [el, row])));
  for (const row of rows) row.parts = targets.map(() => []);
  targets.forEach((target, n) => {
    for (const locator of target) {
      const open = new Set(rows.filter((row) => !row.parts[n].length));
      const found = isRelative(locator) ? [...open].flatMap((row) => row.els.flatMap((el) => inside(el, locator))) : locate(locator, [root]);
      for (const el of found) {
        const row = owners.get(closest(el, (at) => owners.has(at)));
        if (open.has(row)) row.parts[n].push(deskhand.shownValue(el));
      }
    }
  });
}

return { load: () => ({}), tablesOf, ofTables, ofItems, addParts, boxOf };
