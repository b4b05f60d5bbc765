// Reads a table or a list whole: scrolls through it as a person would, and joins what is drawn.
//
// `Sweep.run` is a generator. Each `yield` hands back to Python, which waits for the page to catch up:
// "moved" after a scroll, and "loading" where the page may be fetching more.
const { byRef, hasFailed, linesOf, parentOf, textOf, visible, scripted, table, twoFrames, GONE } = deskhand;
const { boxOf } = table;

const BUSY = "[aria-busy=true],[role=progressbar]:not([aria-valuenow]),progress:indeterminate";
const LOADING = /^(loading|fetching|please wait)( more)?( \p{L}+)? ?(\.{3}|…)$|^loading$/iu;
const FRAMES_MS = 250;
// A list may go on growing for this many times the step's time-out.
const GROWTH_TIMEOUTS = 6;
// Above this many rows, a picture is taken again only if the list has changed.
const LARGE = 2000;
const NOTICE_LINES = 4;
const NO_RECORDS = "thead,th,button,label,select,nav,[role=columnheader],[role=toolbar],[role=tablist]";

class Refusal extends Error {
  constructor(message, code = "incomplete_read") {
    super(message);
    this.code = code;
  }
}

const isPage = (el) => el === document.scrollingElement;
const viewTop = (el) => (isPage(el) ? 0 : el.getBoundingClientRect().top + el.clientTop);
const viewHeight = (el) => Math.min(el.clientHeight, isPage(el) ? innerHeight : Infinity);
const hasMoreBelow = (el) => el.scrollHeight - el.scrollTop - el.clientHeight >= 2;
const inPlace = (a, b) => a.els[0] === b.els[0] && Math.abs(a.y - b.y) < 2;
const isBlank = (row) => !row.cells.some(Boolean);
const isPlaceholder = (row) => row.cells.some(Boolean) && row.cells.every((text) => !text || LOADING.test(text));
const isRecord = (row) => !row.skip && (!isBlank(row) || row.parts?.some((part) => part.some(Boolean))) && !isPlaceholder(row);

// The boxes around an element that scroll along an axis, innermost first.
function scrollersOf(el, axis) {
  const [overflow, whole, shown] = axis === "y" ? ["overflowY", "scrollHeight", "clientHeight"] : ["overflowX", "scrollWidth", "clientWidth"];
  const found = [];
  for (let at = el && parentOf(el); at; at = parentOf(at)) {
    const kind = isPage(at) ? "auto" : getComputedStyle(at)[overflow];
    // Scripts that draw their own scroll bars scroll a box whose overflow is hidden.
    if (at[whole] - at[shown] > ({ auto: 2, scroll: 2, hidden: 20 }[kind] ?? Infinity)) found.push(at);
  }
  return found;
}

// Does the box say "Loading…" anywhere but in its records?
function saysLoading(root, rows) {
  const records = new Set(rows.filter(isRecord).flatMap((row) => row.els));
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT,
    (node) => (records.has(node) ? NodeFilter.FILTER_REJECT : NodeFilter.FILTER_ACCEPT));
  while (walker.nextNode()) {
    const { data, parentElement } = walker.currentNode;
    if (data && LOADING.test(data.trim()) && visible(parentElement)) return true;
  }
  return false;
}

// Are there blocks of text of one kind side by side, as records are? A notice may have two paragraphs.
function hasLookAlikes(root) {
  const isBlock = (el) => !el.closest(NO_RECORDS) && !/^(inline|table-cell)$/.test(getComputedStyle(el).display) && visible(el) && textOf(el);
  const blocks = [...root.querySelectorAll("*")].filter(isBlock);
  const alike = (el) => blocks.filter((other) => other.parentNode === el.parentNode && other.localName === el.localName && other.classList[0] === el.classList[0]);
  return blocks.some((el) => alike(el).length > (el.localName === "p" ? 2 : 1));
}

// The latest request for each path, among those that had ended before the read.
const earlierRequests = () => new Map(performance.getEntriesByType("resource").map((entry) => [entry.name.split("?")[0], entry])).values();

// The rows read so far. Equal rows stay distinct, since a row is known by its number or its place.
class Rows {
  list = [];
  // Where in `list` the latest picture begins.
  start = 0;
  numbered = null;
  // Rows have left the page, so it draws only some of them at a time.
  windowed = false;

  get size() { return this.numbered?.size ?? this.list.length; }

  get inOrder() { return this.numbered ? [...this.numbered.values()].sort((a, b) => a.index - b.index) : this.list; }

  // False if the rows don't join on to those before.
  add(rows) {
    const numbers = this.size ? [] : rows.filter(isRecord).map((row) => row.index);
    if (numbers.length && numbers.every(Boolean) && new Set(numbers).size === numbers.length) this.numbered = new Map();
    if (!this.numbered) return this.overlay(rows.filter(isRecord));
    for (const row of rows) {
      const known = this.numbered.get(row.index);
      if (row.index && (isRecord(row) || !known || !isRecord(known))) this.numbered.set(row.index, row);
    }
    this.windowed ||= rows.filter((row) => row.index).length < this.size;
    return rows.every((row) => row.index || !isRecord(row));
  }

  // Lays the rows over the end of the list.
  overlay(rows) {
    const { list } = this;
    if (!rows.length) return true;
    const isWhole = !list.length || (inPlace(list[0], rows[0]) && rows.length >= list.length);
    const start = isWhole ? 0 : this.startOf(rows);
    if (start === undefined) return false;
    this.start = start;
    this.windowed ||= start > 0;
    rows.forEach((row, n) => { list[start + n] = row; });
    return true;
  }

  // Where in the list the rows' text agrees. Among equal rows that is so at several places: then
  // an element that has stayed decides, or else the position, which some lists only estimate.
  startOf(rows) {
    const [{ list }, [first]] = [this, rows];
    const same = (a, b) => inPlace(a, b) || a.cells.join("\n") === b.cells.join("\n");
    const places = [...list.keys()].filter((at) => rows.every((row, n) => at + n >= list.length || same(list[at + n], row)));
    const kept = places.findLast((at) => list[at].els[0] === first.els[0]);
    // An element that is still the first, though it has moved, has been given another row.
    if (kept !== undefined && (kept !== this.start || inPlace(list[kept], first))) return kept;
    const level = places.find((at) => Math.abs(list[at].y - first.y) < first.height / 2 && Math.abs(list[at].x - first.x) < 2);
    return level ?? (places.length === 1 ? places[0] : undefined);
  }
}

// One read of one list.
class Sweep {
  rows = new Rows();
  places = new Map();
  headers = [];
  homes = new Map();
  failures = [];
  changed = true;
  wide = null;

  constructor(root, tables, query) {
    Object.assign(this, { root, tables, query });
    this.mutations = new MutationObserver(() => { this.changed = true; });
    this.mutations.observe(root, { subtree: true, childList: true, characterData: true, attributes: true });
    this.requests = new PerformanceObserver((entries) => this.noteFailures(entries.getEntries()));
    this.requests.observe({ type: "resource" });
    this.failedBefore = [...earlierRequests()].filter(hasFailed).map(({ name }) => name);
  }

  noteFailures(entries) {
    for (const { name } of entries.filter(hasFailed)) this.failures.push({ url: name, size: this.rows.size });
  }

  close() {
    this.mutations.disconnect();
    this.requests.disconnect();
    for (const [el, [left, top]] of this.homes) el.scrollTo({ left, top, behavior: "instant" });
  }

  // True if it moved.
  scroll(el, to) {
    const [left, top] = [el.scrollLeft, el.scrollTop];
    if (!this.homes.has(el)) this.homes.set(el, [left, top]);
    el.scrollTo({ ...to, behavior: "instant" });
    return Math.abs(el.scrollLeft - left) + Math.abs(el.scrollTop - top) >= 1;
  }

  // The rows that are drawn now, from top to bottom, with their cells in the order of `headers`.
  drawn() {
    if (!this.changed && this.picture.rows.length > LARGE) return this.picture.rows;
    this.changed = false;
    const { items, parts } = this.query;
    const picture = items.length ? table.ofItems(this.root, items) : table.ofTables(this.tables, this.picture?.columns.length ? this.picture.columns : null);
    const { rows, columns } = (this.picture = picture);
    table.addParts(rows, this.root, parts);
    const places = columns.map(({ key }) => this.places.get(key) ?? this.places.set(key, this.places.size).get(key));
    columns.forEach(({ text }, n) => { this.headers[places[n]] = text || this.headers[places[n]] || ""; });
    const sample = rows[rows.length >> 1];
    this.down = scrollersOf(sample?.els[0], "y");
    this.across = sample?.els.map((el) => scrollersOf(el.firstElementChild, "x").find((at) => !isPage(at) && at !== el)).find(Boolean);
    const origin = this.down.length ? viewTop(this.down[0]) - this.down[0].scrollTop : 0;
    for (const row of rows) {
      const cells = [];
      row.cells.forEach((text, n) => {
        if (!text || n >= places.length) return;
        while (cells.length < places[n]) cells.push("");
        cells[places[n]] = text;
      });
      const box = scripted() ? boxOf(row.els[0]) : { top: 0, left: 0, height: 0 };
      Object.assign(row, { cells, y: box.top - origin, x: row.item ? box.left : 0, height: box.height });
    }
    // Rows that a script places itself may stand in the document in any order.
    const style = sample && getComputedStyle(sample.els[0]);
    this.placed = !!style && (style.position === "absolute" || style.transform !== "none");
    return this.placed ? rows.sort((a, b) => Math.round(a.y - b.y) || a.x - b.x) : rows;
  }

  isBusy(rows) {
    const around = this.down[0] && !isPage(this.down[0]) ? this.down[0] : this.root;
    const signs = [...new Set([this.root, ...this.root.querySelectorAll(BUSY), ...around.querySelectorAll(`:scope>:is(${BUSY})`)])];
    const inRecord = (el) => rows.some((row) => isRecord(row) && row.els.some((at) => at !== el && at.contains(el)));
    if (this.query.items.length && saysLoading(this.root, rows)) return true;
    return rows.some(isPlaceholder) || signs.some((el) => el.matches(BUSY) && visible(el) && !inRecord(el));
  }

  // The rows that are drawn, once those that are blank or still loading have had their time.
  *loaded() {
    let rows = this.drawn();
    if (scripted() && (this.rows.windowed || this.placed) && rows.some((row) => !row.skip && isBlank(row) && row.height < 100)) {
      yield "loading";
      rows = this.drawn();
    }
    return rows;
  }

  // The rows at this height, with the columns that are drawn only when scrolled to.
  *wholeRows() {
    let rows = yield* this.loaded();
    const { across } = this;
    if (!across || this.wide === false || !scripted()) return rows;
    const sign = getComputedStyle(across).direction === "rtl" ? -1 : 1;
    if (this.scroll(across, { left: 0 })) {
      yield "moved";
      rows = this.drawn();
    }
    const keyOf = (row) => row.index || `${Math.round(row.y)} ${Math.round(row.x)}`;
    const lines = new Map(rows.map((row) => [keyOf(row), row]));
    this.wide ??= false;
    while (this.scroll(across, { left: across.scrollLeft + sign * across.clientWidth * 0.6 })) {
      yield "moved";
      for (const row of this.drawn()) {
        const line = lines.get(keyOf(row));
        if (!line && row.item && !this.rows.size && !rows.some(({ els }) => els[0] === row.els[0])) throw new Refusal("The list draws more items as it scrolls sideways.");
        if (!line || line === row) continue;
        row.cells.forEach((text, n) => {
          this.wide ||= !!text && !line.cells[n];
          line.cells[n] ||= text;
        });
        line.parts &&= line.parts.map((part, n) => (part.length ? part : row.parts[n]));
        line.skip &&= row.skip;
      }
    }
    if (this.scroll(across, { left: 0 })) yield "moved";
    return rows;
  }

  // Scrolls the last drawn rows to the top, so that the next picture overlaps this one.
  advance(rows) {
    const [inner] = this.down;
    if (!inner) return false;
    const run = this.rows.numbered ? rows.filter((row) => inner.contains(row.els[0]) && row.y + row.height > inner.scrollTop) : rows.filter(isRecord);
    // A row that holds the focus may stay drawn far below the others.
    const gap = this.rows.numbered ? run.findIndex((row, n) => n && row.index !== run[n - 1].index + 1) : -1;
    const ahead = (gap < 0 ? run : run.slice(0, gap)).slice(-2).find((row) => row.y > inner.scrollTop + 1);
    const isPast = run.every((row) => row.y < inner.scrollTop + 2) && !this.rows.windowed && !this.placed;
    const top = ahead?.y ?? inner.scrollTop + (isPast ? inner.scrollHeight : viewHeight(inner) / 2);
    return this.scroll(inner, { top });
  }

  // A page that loads more when the list's end comes into view needs the boxes around it scrolled too.
  showEnd() {
    const [inner, ...outer] = this.down;
    return outer.map((el) => this.scroll(el, { top: el.scrollTop + Math.max(0, inner.getBoundingClientRect().bottom + 20 - viewTop(el) - viewHeight(el)) })).some(Boolean);
  }

  // For a grid with no box that scrolls, which moves its rows itself.
  turnWheel(rows) {
    const { stated } = this.picture;
    const el = rows[rows.length >> 1]?.els[0];
    if (!el || !this.rows.numbered || this.rows.size >= (stated ?? 0) || this.down.some((at) => this.root.contains(at))) return false;
    const deltaY = (rows.length * rows[0].height) / 2;
    (el.firstElementChild ?? el).dispatchEvent(new WheelEvent("wheel", { deltaY, bubbles: true, cancelable: true, composed: true }));
    return true;
  }

  *join() {
    let rows = yield* this.wholeRows();
    // Scrolled too far for the rows to overlap: go back a little.
    for (let tries = 0; !this.rows.add(rows); tries++) {
      const [inner] = this.down;
      if (tries === 4 || !inner) throw new Refusal(`The list changed while it was scrolled, after ${this.rows.size} rows.`);
      this.scroll(inner, { top: inner.scrollTop - viewHeight(inner) / 3 });
      yield "loading";
      rows = yield* this.wholeRows();
    }
    if (this.rows.size > this.query.most) throw new Refusal(`The list has more than ${this.query.most.toLocaleString("en")} rows.`, "limit_exceeded");
    return rows;
  }

  // A list that has dropped its first rows brings back only some each time its top is reached.
  *rewind() {
    const since = performance.now();
    for (let [first] = this.drawn(); this.down.length && this.scroll(this.down[0], { top: 0 }); ) {
      yield "loading";
      const before = first;
      [first] = this.drawn();
      if (first?.els[0] === before?.els[0] && `${first?.cells}` === `${before?.cells}`) return;
      if (performance.now() - since > GROWTH_TIMEOUTS * this.query.timeoutMs) throw new Refusal("Scrolling up does not reach the list's start.");
      // A scroll that moves nothing is not heard.
      if (this.down.length && !this.down[0].scrollTop && this.scroll(this.down[0], { top: 1 })) yield "moved";
    }
  }

  *run() {
    const { timeoutMs } = this.query;
    if (scripted()) yield* this.rewind();
    let rows = yield* this.join();
    let [grewAt, firstEnd] = [performance.now(), null];
    while (scripted()) {
      const size = this.rows.size;
      const moved = this.advance(rows);
      const [inner] = this.down;
      const atEnd = !moved || !hasMoreBelow(inner);
      const [busy, turned] = [this.isBusy(rows), !moved && this.turnWheel(rows)];
      if (!inner && !busy && !turned) break;
      if (atEnd && inner) this.showEnd();
      yield atEnd || busy ? "loading" : "moved";
      rows = yield* this.join();
      if (atEnd) firstEnd ??= performance.now();
      const since = performance.now();
      while (this.rows.size === size ? atEnd && this.isBusy(rows) : this.rows.numbered && rows.some(isPlaceholder)) {
        if (performance.now() - since > timeoutMs) throw new Refusal(`The list was still loading after ${this.rows.size} rows.`);
        yield "loading";
        rows = yield* this.join();
      }
      if (this.rows.size > size) {
        grewAt = performance.now();
        if (atEnd && grewAt - firstEnd > GROWTH_TIMEOUTS * timeoutMs) {
          throw new Refusal(`The list was still growing after ${this.rows.size} rows. Narrow it, or raise the step's timeout_s.`);
        }
      } else if (atEnd && !(moved && hasMoreBelow(inner))) break;
      else if (performance.now() - grewAt > timeoutMs) throw new Refusal(`Scrolling shows no more rows after ${size}, and has not reached the end.`);
    }
    this.requireEnd(rows);
    return this.result();
  }

  // With no item, the target's text is either a notice such as "No results", or the list itself.
  hasNotice() {
    if (!this.query.items.length || this.picture.rows.length || this.rows.size) return false;
    const lines = linesOf(this.root, { skip: (el) => el.matches(NO_RECORDS) }).split("\n").filter(Boolean);
    if (lines.length > NOTICE_LINES || (lines.length && hasLookAlikes(this.root))) {
      throw new Refusal(`"items" matches nothing, though the target shows ${lines.length} lines of text. Correct "items". ` +
        'If this is how the app shows an empty list, narrow the target or skip the read with "if".', "target_not_found");
    }
    return lines.length > 0;
  }

  requireEnd(rows) {
    const [{ numbered, windowed, size }, [inner], last] = [this.rows, this.down, rows.findLast(isRecord)];
    if (numbered && windowed && this.picture.stated === null) {
      const order = this.rows.inOrder;
      if (order.at(-1).index - order[0].index >= size) throw new Refusal("Scrolling skipped some of the list's rows.");
    }
    if (!last || !inner || this.picture.stated !== null || !(windowed || this.placed || this.tables)) return;
    // Room is kept below the last row for others that were never drawn.
    const holder = last.els[0].parentElement;
    const lowest = rows.findLast((row) => row === last || row.height <= 2 * last.height);
    if (boxOf(holder).bottom - boxOf(lowest.els[0]).bottom > viewHeight(inner)) {
      throw new Refusal(`The list has room for more rows than the ${size} that it drew.`);
    }
  }

  result() {
    this.noteFailures(this.requests.takeRecords());
    const all = this.rows.inOrder;
    const records = all.filter(isRecord);
    const hasHoles = this.rows.windowed && all.some((row) => !row.skip && isBlank(row));
    // A request that failed matters unless rows came after it.
    const failed = this.failures.filter(({ size }) => hasHoles || size === all.length).map(({ url }) => url);
    return {
      headers: this.headers,
      rows: records.map(({ cells }) => this.headers.map((_, n) => cells[n] ?? "")),
      parts: this.query.parts.length ? records.map(({ parts }) => parts) : [],
      stated: this.picture.stated,
      notice: this.hasNotice(),
      seen: this.rows.numbered || this.rows.windowed ? all.length : this.picture.rows.length,
      failed: records.length ? failed : [...this.failedBefore, ...failed],
    };
  }
}

let sweep = null;
let steps = null;

function start(ref, query) {
  sweep?.close();
  const el = byRef(ref);
  if (!el) return GONE;
  const tables = query.items.length ? null : table.tablesOf(el);
  if (!query.items.length && !tables) return { refuse: ["output_unreadable", 'The element is not one table. For a list or cards, give the step "items".'] };
  sweep = new Sweep(tables?.at(-1) ?? el, tables, query);
  steps = sweep.run();
  return next();
}

// Scroll handlers and observers run with the next frame, which a hidden page never draws.
async function next() {
  if (!sweep?.root.isConnected) return GONE;
  let reply;
  try {
    const { done, value } = steps.next();
    if (!done) return twoFrames(FRAMES_MS).then(() => ({ wait: value }));
    // One string crosses to Python much faster than many small values.
    reply = { table: JSON.stringify(value) };
  } catch (error) {
    if (!(error instanceof Refusal || error instanceof deskhand.Invalid || error instanceof DOMException)) throw error;
    reply = { refuse: [error instanceof Refusal ? error.code : "target_not_found", error.message] };
  }
  const moved = sweep.homes.size;
  sweep.close();
  sweep = steps = null;
  if (moved) await twoFrames(FRAMES_MS);
  return reply;
}

return { start, next };
