// Lines of a grid: by their number, across pinned columns, and those that are drawn only once they
// are scrolled to.
const { CELLS, ROWS, all, answer, closest, controlsIn, holds, isToggle, parentOf, perElement, roleOf, scopeOf, textOf, visible } = deskhand;

const GRIDS = "table,[role=grid],[role=treegrid],[role=table]";
// A look answers within this time. A longer search goes on in the next look.
const LOOK_MS = 300;
const DRAW_MS = 2000;
const GROW_MS = 150;
// Two searches in a grid that swaps its lines would undo each other, so each gets longer to finish.
const SWAP_MS = 3000;
// A grid of more screens than this is not searched to its end for a second row with the same text.
const TWIN_SCREENS = 100;
const LEAST_LAZY_LINES = 8;

const boxOf = perElement((el) => el.getBoundingClientRect());
const gridOf = (row) => closest(row, GRIDS) ?? row.parentElement;
const cellsOf = (row) => [...(row.cells ?? row.querySelectorAll(CELLS))];
const hasField = (row) => controlsIn(row).some((field) => !isToggle(field) && visible(field));
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const nextFrame = (mostMs = 100) => Promise.race([sleep(mostMs), new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, 0, true)))]);

function isHeader(row) {
  const cells = cellsOf(row);
  return !!closest(row, "thead") || (cells.some((cell) => roleOf(cell) === "columnheader") &&
    cells.every((cell) => roleOf(cell) === "columnheader" || !textOf(cell)));
}

const rowsIn = perElement((grid) => [...(grid.rows ?? grid.querySelectorAll(ROWS))].filter((row) => visible(row)));

// The drawn lines, top to bottom, without headers, footers, titles and rows that only lay out.
const linesIn = perElement((grid) => {
  const rows = rowsIn(grid);
  const head = grid.rows ? rows.slice(0, 3).findIndex(isHeader) : -1;
  let lines = rows.slice(head + 1).filter((row) => cellsOf(row).length && !isHeader(row) && !row.closest("tfoot") &&
    !(grid.rows && row.querySelector("tr+tr")));
  if (grid.rows && lines.some((row) => row.cells.length > 1)) lines = lines.filter((row) => row.cells.length > 1);
  if (grid.rows && lines.length) {
    // Totals close a table with fewer cells than its lines have, or without their fields.
    const [width, editable] = [lines[0].cells.length, hasField(lines[0])];
    while (lines.at(-1).cells.length < width || (editable && lines.length > 1 && !hasField(lines.at(-1)) && !lines.at(-1).querySelector("a,button"))) lines.pop();
  }
  lines.sort((one, other) => boxOf(one).top - boxOf(other).top);
  return lines.filter((row, n) => !n || boxOf(row).top - boxOf(lines[n - 1]).top > 1);
});

// Pinned columns are drawn as rows of their own, level with the rest of the line.
const partsOf = (row) => (row.cells ? [row] : rowsIn(gridOf(row)).filter((part) => Math.abs(boxOf(part).top - boxOf(row).top) <= 1));

function scrollerOf(row, across = false) {
  const scrolls = (el) => el !== document.body && /auto|scroll/.test(getComputedStyle(el)[across ? "overflowX" : "overflowY"]) &&
    (across ? el.scrollWidth > el.clientWidth + 1 : el.scrollHeight > el.clientHeight + 1);
  return closest(parentOf(row), scrolls) ?? (across ? null : document.scrollingElement);
}

// A grid with its scroller. Each `y` counts from the top of the scroller's content.
class Pane {
  constructor(grid, lines) {
    this.grid = grid;
    this.scroller = scrollerOf(lines[lines.length >> 1]);
    this.searches = new Map();
    this.lazy = new LazyLines(this);
  }

  get top() { return this.scroller.scrollTop; }
  get height() { return this.scroller.clientHeight; }
  get atEnd() { return this.top + this.height >= this.scroller.scrollHeight - 2; }

  span(el) {
    const zero = (this.scroller === document.scrollingElement ? 0 : boxOf(this.scroller).top) - this.top;
    const { top, bottom } = boxOf(el);
    return { top: top - zero, bottom: bottom - zero, y: (top + bottom) / 2 - zero };
  }

  lines() { return linesIn(this.grid).filter((row) => holds(this.scroller, row)); }

  // Some grids only estimate their heights, so a line's `y` drifts. It is known by more than that.
  markOf(line) { return { y: this.span(line).y, name: line.ariaRowIndex ?? textOf(line) }; }

  nearest(lines, y) {
    const distance = (line) => Math.abs(this.span(line).y - y);
    return lines.toSorted((one, other) => distance(one) - distance(other))[0];
  }

  lineOf({ y, name }) { return this.nearest(this.lines().filter((line) => this.markOf(line).name === name), y); }

  // The stretch that the grid's lines take, or would if they were all drawn.
  extent(lines) {
    if (!holds(this.grid, this.scroller) && !this.grid.rows) return this.span(this.grid);
    return this.scroller === document.scrollingElement ? this.span(lines[0].parentElement) : { top: 0, bottom: this.scroller.scrollHeight };
  }

  // Does it keep room for lines that it does not draw?
  isVirtual() {
    const lines = this.lines();
    if (lines.length < 3 || this.scroller.scrollHeight <= this.height + 1) return false;
    const { top, bottom } = this.extent(lines);
    const around = [...this.scroller.querySelectorAll("tr,p,h1,h2,h3,form,input,button,label")];
    if (this.grid.rows && this.scroller !== document.scrollingElement && around.some((el) => !holds(this.grid, el) && !holds(el, this.grid))) return false;
    const drawn = rowsIn(this.grid).filter((row) => !this.grid.rows || textOf(row) || hasField(row));
    const used = [...new Map(drawn.map((row) => [Math.round(boxOf(row).top), boxOf(row).height])).values()].reduce((a, b) => a + b, 0);
    return bottom - top - used > 3 * boxOf(lines[0]).height + 4 * drawn.length;
  }

  // A list at the end of its scroller may get more lines once that end is reached.
  mayGrow() {
    const lines = this.lines();
    return lines.length >= LEAST_LAZY_LINES && this.scroller.scrollHeight > this.height + 1 &&
      this.scroller.scrollHeight - this.span(lines.at(-1)).bottom < this.height;
  }

  // How far down the lines are drawn with no gap, from the top of what is in view. Null while some
  // of what is in view is blank.
  drawnTo() {
    const lines = this.lines().filter((row) => partsOf(row).some((part) => textOf(part) || hasField(part)));
    if (!lines.length) return null;
    const [room, slack] = [this.extent(lines), 2 * boxOf(lines[0]).height];
    let end = Math.max(this.top, room.top);
    for (const { top, bottom } of lines.map((row) => this.span(row))) if (top <= end + slack) end = Math.max(end, bottom);
    return end + slack >= Math.min(this.top + this.height, room.bottom) ? end : null;
  }

  async scrollTo(top) {
    const before = this.top;
    this.scroller.scrollTo({ top, behavior: "instant" });
    if (this.top !== before) await nextFrame();
  }

  async show(top) {
    await this.scrollTo(top);
    for (let tries = 0; tries < 10 && this.drawnTo() === null; tries++) await nextFrame();
  }

  // Scrolls sideways until `find` gives something, since columns too may be drawn only in view.
  async across(find) {
    let found = find();
    const scroller = !found && this.lines().flatMap(partsOf).map((row) => scrollerOf(row, true)).find(Boolean);
    if (!scroller) return found;
    const [origin, stride] = [scroller.scrollLeft, scroller.clientWidth * 0.9];
    const stops = Array.from({ length: Math.ceil(scroller.scrollWidth / stride) }, (_, n) => n * stride);
    // A step often goes back and forth between a line's name and one of its cells.
    for (const left of [this.cameFrom ?? 0, ...stops]) {
      if (found) break;
      scroller.scrollTo({ left, behavior: "instant" });
      await nextFrame();
      await nextFrame();
      found = find();
    }
    if (found) this.cameFrom = origin;
    else scroller.scrollTo({ left: origin, behavior: "instant" });
    return found;
  }
}

const isSameLine = (one, other) => one?.el === other?.el && one?.text === other?.text;

// How many lines further down `now` begins than `before` did. Null if there is no telling.
function shiftOf(before, now) {
  const shifts = Array.from({ length: before.length + now.length - 1 }, (_, n) => n + 1 - now.length);
  const fitting = (same) => shifts.filter((shift) => {
    for (let n = Math.max(0, -shift); n < now.length && n + shift < before.length; n++) if (!same(before[n + shift], now[n])) return false;
    return true;
  });
  const kept = fitting(isSameLine);
  const found = kept.length ? kept : fitting((one, other) => one.text === other.text);
  return found.length === 1 ? found[0] : null;
}

// Waits for the timers that a scroll has set, by which a page often puts off its loading. False if
// the page has had no frame, and so has not heard of the scroll.
async function afterScroll() {
  const [, heard] = await Promise.all([sleep(GROW_MS), nextFrame(document.hidden ? 0 : DRAW_MS)]);
  const isDue = ([ageS, dueS, , , repeats]) => !repeats && ageS + dueS <= 1;
  for (const end = performance.now() + DRAW_MS; performance.now() < end && deskhand.timers().some(isDue); ) await sleep(20);
  return !!heard;
}

let scrolledToEnd = false;

// Has a grid been scrolled to its end since the last call? Requests sent meanwhile may bring rows.
function takeScrolledToEnd() {
  const was = scrolledToEnd;
  scrolledToEnd = false;
  return was;
}

// When each failed request began.
const failures = [];
new PerformanceObserver((entries) => failures.push(...entries.getEntries().filter(deskhand.hasFailed).map((entry) => entry.startTime)))
  .observe({ type: "resource" });

// The lines of a pane that draws more of them when an end is reached. It may drop as many at the
// other end and keep no room for them, so that its length says nothing.
class LazyLines {
  drawn = [];
  // How many lines come before those that are drawn. Null while that is not known.
  dropped = null;
  swaps = false;
  // The last line, once scrolling to it has brought no more.
  final = null;
  // From when to when that scroll lasted.
  reachedEnd = [];
  // For each search by text that has been at the start, the count of inputs at that time.
  passes = new Map();

  constructor(pane) { this.pane = pane; }

  // The request for more lines failed, so the last that is drawn may not be the last.
  get isCutShort() { return failures.some((at) => at >= this.reachedEnd[0] && at <= this.reachedEnd[1]); }

  get atEnd() { return !!this.final && isSameLine(this.final, this.drawn.at(-1)); }

  // Takes note of what is drawn now.
  update(scrolled = false) {
    const [before, now] = [this.drawn, this.pane.lines().map((el) => ({ el, text: el.textContent }))];
    const shift = !this.swaps && isSameLine(before[0], now[0]) ? 0 : shiftOf(before, now);
    // An input may have added or removed lines among those that are dropped.
    const isLost = shift === null || (this.swaps ? this.inputs !== inputs : shift !== 0 && !scrolled);
    this.dropped = isLost || this.dropped === null ? null : this.dropped + shift;
    if (this.swaps && this.inputs !== inputs) this.final = null;
    Object.assign(this, { drawn: now, inputs });
  }

  // Scrolls to the top or the bottom, and lets the page load what lies beyond.
  async push(down) {
    const { pane, drawn: before } = this;
    const [origin, began] = [pane.top, performance.now()];
    scrolledToEnd ||= down;
    // A scroll that moves nothing is not heard.
    if (down ? pane.atEnd : !pane.top) await pane.scrollTo(origin + (down ? -50 : 50));
    await pane.scrollTo(down ? pane.scroller.scrollHeight : 0);
    const heard = await afterScroll();
    this.update(true);
    const [sameFirst, sameLast] = [0, -1].map((n) => isSameLine(before.at(n), this.drawn.at(n)) ||
      (before.length === this.drawn.length && before.every(({ text }, at) => text === this.drawn[at].text) && !this.swaps));
    this.swaps ||= !sameFirst;
    if (heard && down && sameLast) Object.assign(this, { final: this.drawn.at(-1), reachedEnd: [began, performance.now()] });
    if (heard && !down && sameFirst) this.dropped = 0;
    if (!this.swaps) await pane.scrollTo(origin);
  }

  // Scrolls until the query's line is drawn. Gives it, undefined if there is none, or null if the
  // time ran out first.
  async seek(query, until) {
    const { pane } = this;
    const number = query.rowNumber;
    const began = performance.now();
    const key = JSON.stringify([query.row, number, query.within]);
    for (this.update(); ; this.update()) {
      if (!this.swaps && !pane.top) this.dropped = 0;
      const way = query.row === undefined && number ? this.towardsNumber(number, query) : this.towardsText(key, query);
      if (way.down === undefined) return way.line;
      if (performance.now() > (this.swaps ? began + SWAP_MS : until)) return null;
      await this.push(way.down);
    }
  }

  // These two give the `line`, or which way to scroll for it.
  towardsNumber(number, query) {
    const lines = fitting(this.pane.grid, query);
    if (number === "last") return this.atEnd ? { line: this.isCutShort ? null : lines.at(-1) } : { down: true };
    if (this.dropped === null || number <= this.dropped) return { down: false };
    const line = lines[number - 1 - this.dropped];
    return line || this.atEnd ? { line } : { down: true };
  }

  towardsText(key, query) {
    const [lines, number] = [fitting(this.pane.grid, query), query.rowNumber];
    // The lines that fit can't be counted while others come and go, so none is chosen.
    if (number && this.swaps) return { line: null };
    const line = number === "last" ? this.atEnd && !this.isCutShort && lines.at(-1) : lines[(number ?? 1) - 1];
    if (line) {
      this.passes.delete(key);
      return { line };
    }
    // A line is absent only after a pass from the start to the end.
    if (this.dropped === 0) this.passes.set(key, inputs);
    if (this.passes.get(key) !== inputs) return { down: false };
    return this.atEnd ? {} : { down: true };
  }
}

const panes = new WeakMap();
let inputs = 0;
for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => inputs++, true);

function paneOf(grid) {
  const lines = linesIn(grid);
  if (!lines.length) return null;
  const [known, fresh] = [panes.get(grid), new Pane(grid, lines)];
  if (known?.scroller !== fresh.scroller) panes.set(grid, fresh);
  return panes.get(grid);
}

function gridsFor(query) {
  const { roots } = scopeOf({ within: query.within });
  const grids = [...new Set(all(ROWS).map(gridOf))];
  const inside = grids.filter((grid) => roots.some((root) => holds(root, grid)));
  // `within` may also name a part of a grid, such as its body.
  return inside.length ? inside : grids.filter((grid) => roots.some((root) => root !== document && closest(root, GRIDS) === grid));
}

// The drawn lines of a grid that fit the query's `row` and `within`.
function fitting(grid, { row, column, within }) {
  const { roots } = scopeOf({ row, column, within });
  return linesIn(grid).filter((line) => partsOf(line).some((part) => roots.some((root) => (row === undefined ? holds(root, part) : holds(part, root)))));
}

// Goes down a virtual grid and notes where the lines that fit are. False if the time ran out first.
async function scan(pane, query, search, until) {
  const number = query.rowNumber;
  const isLong = pane.scroller.scrollHeight > TWIN_SCREENS * pane.height;
  const enough = number === "last" ? Infinity : number ?? (isLong ? 1 : 2);
  while (performance.now() < until) {
    await pane.scrollTo(search.next);
    const end = pane.drawnTo();
    if (end === null && performance.now() - (search.blankSince ??= performance.now()) < DRAW_MS) {
      await nextFrame();
      continue;
    }
    search.blankSince = null;
    // What stayed blank may have held the line, so its absence or its number is not known.
    search.unsure ||= end === null;
    const seenTo = end ?? pane.top + pane.height;
    const lastSeen = search.last && pane.lineOf(search.last);
    const from = lastSeen ? pane.span(lastSeen).y : search.last?.y ?? -Infinity;
    const fresh = pane.lines().filter((line) => pane.span(line).top > from && pane.span(line).y < seenTo + 1);
    search.hits.push(...fitting(pane.grid, query).filter((line) => fresh.includes(line)).map((line) => pane.markOf(line)));
    if (fresh.length) search.last = pane.markOf(fresh.at(-1));
    if (pane.atEnd || search.hits.length >= enough) return true;
    // The last line stays in view, to go on from.
    search.next = Math.max((search.last?.y ?? seenTo) - 10, pane.top + pane.height / 2);
  }
  return false;
}

// The marks of the query's lines in a virtual grid, with the first drawn. Null while not known.
async function placesIn(pane, query, until) {
  const key = JSON.stringify([query.row, query.rowNumber]);
  const number = query.rowNumber;
  // A line that was found is checked when it is shown. A miss holds only while nothing has changed.
  const stamp = (search) => (!search.hits.length ? [inputs, Math.round(pane.top), textOf(pane.grid)].join() : number ? `${inputs}` : "found");
  const isStale = (search) => search.stamp !== stamp(search) || Math.abs(search.length - pane.scroller.scrollHeight) > pane.height / 4;
  let search = pane.searches.get(key);
  if (!search || (search.stamp && isStale(search))) {
    search = { hits: [], origin: pane.top, next: number === "last" && query.row === undefined ? 1e9 : 0 };
    pane.searches.set(key, search);
    if (query.row !== undefined && !fitting(pane.grid, query).length) scrollerOf(pane.lines()[0], true)?.scrollTo({ left: 0, behavior: "instant" });
  }
  if (!search.stamp) {
    if (!(await scan(pane, query, search, until))) return null;
    if (number) search.hits = number === "last" ? search.hits.slice(-1) : search.hits.slice(number - 1, number);
    if (search.unsure && (number || !search.hits.length)) return void pane.searches.delete(key);
    if (!search.hits.length) await pane.show(search.origin);
    Object.assign(search, { stamp: stamp(search), length: pane.scroller.scrollHeight });
  }
  if (!search.hits.length) return [];
  const [mark] = search.hits;
  const drawn = () => (number ? pane.lineOf(mark) : pane.nearest(fitting(pane.grid, query), mark.y));
  for (const screens of [0, -1, 1, -2, 2]) {
    if (pane.lineOf(mark) || drawn()) break;
    await pane.show(mark.y + (screens - 0.5) * pane.height);
  }
  const line = await pane.across(drawn);
  if (line) {
    search.hits[0] = pane.markOf(line);
    search.length = pane.scroller.scrollHeight;
    return search.hits;
  }
  pane.searches.delete(key);
  return null;
}

// Goes to the end of a virtual grid once for each length that it has. True if that made it longer, or may yet.
async function grew(pane) {
  const [length, origin] = [pane.scroller.scrollHeight, pane.top];
  if (pane.triedAt === length) return false;
  pane.triedAt = length;
  scrolledToEnd = true;
  await pane.scrollTo(length);
  const heard = await afterScroll();
  await pane.scrollTo(origin);
  if (!heard) pane.triedAt = null;
  return !heard || pane.scroller.scrollHeight !== length;
}

// The scope of a query and its answer. `seeking` says that the answer may still change.
async function resolve(query, until) {
  const { rank } = scopeOf({ within: query.within });
  const number = query.rowNumber;
  let found = [];
  let seeking = false;
  let grids = gridsFor(query);
  if (number && grids.some((grid) => rowsIn(grid).slice(0, 3).some(isHeader) && linesIn(grid).length)) {
    // Beside a table with a header, a short one with none only lays the page out.
    grids = grids.filter((grid) => rowsIn(grid).slice(0, 3).some(isHeader) || !grid.querySelector("td>label,td>input,th"));
  }
  const virtual = [];
  for (const pane of grids.map(paneOf).filter(Boolean)) {
    if (pane.isVirtual()) {
      virtual.push(pane.grid);
      const places = await placesIn(pane, query, until);
      seeking ||= !places;
      const first = places?.length && pane.lineOf(places[0]);
      const parts = () => [pane.lineOf(places[0]) ?? first].filter((line) => line?.isConnected).flatMap(partsOf);
      found.push(...(places ?? []).map(() => ({ pane, parts })));
      if (places?.length === 0 || (places && number === "last")) seeking ||= await grew(pane);
      continue;
    }
    const lines = fitting(pane.grid, query);
    let line = number === "last" ? lines.at(-1) : lines[(number ?? 1) - 1];
    if ((number || !line) && deskhand.scripted() && (pane.lazy.swaps || pane.mayGrow())) line = await pane.lazy.seek(query, until);
    if (line === null) seeking = true;
    else if (number && line) found.push({ pane, parts: () => partsOf(line) });
  }
  if (!number) {
    // Among rows that are all drawn, `row` also finds headers and totals.
    const rows = scopeOf(query).roots.filter((root) => !virtual.some((grid) => holds(grid, root)));
    found.push(...rows.map((row) => ({ pane: row.matches(ROWS) && paneOf(gridOf(row)), parts: () => (row.matches(ROWS) ? partsOf(row) : [row]) })));
  }
  const scopeFor = (lines) => ({ roots: lines.flatMap((line) => line.parts()), count: lines.length, rank });
  const matches = (lines) => query.locators.some((locator) => deskhand.locate(locator, scopeFor(lines).roots, query.purpose).length);
  // Every table has a first line, so a number means the line of those that hold the target.
  if (number && query.locators && found.length > 1) found = found.filter((line) => matches([line]));
  if (seeking) found = [];
  const isSought = query.locators && (query.purpose !== "see" || query.toRead);
  if (isSought && found.length === 1 && found[0].pane) await found[0].pane.across(() => matches(found));
  const scope = scopeFor(found);
  return { scope, answer: answer(query, scope), seeking };
}

// Fills in `scopes` and `answers` at these indexes. True if a search is not over.
async function answerAll(queries, indexes, scopes, answers) {
  const until = performance.now() + LOOK_MS;
  let seeking = false;
  // The step's own target comes last, so that it stays drawn.
  const weight = (n) => Number(queries[n].purpose === "act" || !!queries[n].toRead);
  for (const n of indexes.toSorted((one, other) => weight(one) - weight(other))) {
    const resolved = await resolve(queries[n], until);
    [scopes[n], answers[n]] = [resolved.scope, resolved.answer];
    seeking ||= resolved.seeking;
  }
  return seeking;
}

// The cells below a column's header, or their fields, where no table's markup ties the two.
function under(head) {
  const { left, right } = boxOf(head);
  const below = (el) => [...el.querySelectorAll(ROWS)].filter((row) => !isHeader(row) && boxOf(row).height);
  // A header in a table of its own has its body in the next table, which only a footer may follow.
  const bodyAfter = (own) => {
    const tables = [...(closest(own, (el) => below(el).length)?.querySelectorAll("table") ?? [])];
    const others = tables.filter((table) => table !== own && below(table).some((row) => !row.closest("tfoot")));
    return !below(own).length && others.slice(1).every((foot) => foot.rows.length < 2) ? others[0] : null;
  };
  const own = closest(head, "table");
  const stated = closest(head, "[role=grid],[role=treegrid],[role=table]");
  const holder = stated && below(stated).length ? stated : own ? bodyAfter(own) : closest(head, (el) => below(el).length);
  if (!holder) return [];
  const isUnder = (cell) => (head.ariaColIndex && cell.ariaColIndex ? head.ariaColIndex === cell.ariaColIndex :
    boxOf(cell).left <= (left + right) / 2 && (left + right) / 2 < boxOf(cell).right);
  return below(holder).flatMap(cellsOf).filter(isUnder).map((cell) => {
    const fields = controlsIn(cell).filter((field) => deskhand.widgetOf(field));
    return fields.length === 1 ? fields[0] : cell;
  });
}

return { answerAll, takeScrolledToEnd, under, ready() {} };
