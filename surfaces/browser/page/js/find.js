// Locators and scopes. A locator is [kind, value, name].

class Invalid extends Error {}

// A script that is loaded on demand. If it is not there yet, the look asks for it and is made again.
let missingAddon = null;
const addon = (name) => deskhand[name] ?? void (missingAddon = name);

const innermost = (found) => {
  if (found.length < 2) return found;
  const outer = new Set();
  for (const el of found) for (let at = parentOf(el); at && !outer.has(at); at = parentOf(at)) outer.add(at);
  return found.filter((el) => !outer.has(el));
};

const ROLE_TAGS = { link: "a,area", combobox: "select,input", listbox: "select", columnheader: "th", rowheader: "th" };

function byRole(role, name) {
  role = role.toLowerCase() === "image" ? "img" : role.toLowerCase();
  const tags = Object.keys(TAG_ROLES).filter((tag) => TAG_ROLES[tag] === role);
  const selector = ["[role],input,[contenteditable]", ROLE_TAGS[role] ?? [], tags].flat().join();
  const found = all(selector).filter((el) => roleOf(el) === role);
  if (name === null) return [found];
  const wanted = foldLabel(name) || fold(name);
  const is = (text) => (foldLabel(text) || fold(text)) === wanted;
  return [
    () => innermost(found.filter((el) => is(nameOf(el)))),
    () => innermost(found.filter((el) => (isControl(el) ? impliedLabels(el) : [wordsOf(el), el.getAttribute("title") ?? ""]).some(is))),
  ];
}

// The innermost elements whose whole visible text passes the test.
const reading = (wanted, normal, transparent) =>
  containing(wanted, document, transparent).filter((el) => el.localName !== "select" && normal(rawText(el, { transparent })) === wanted);

function byText(text) {
  const wanted = fold(text);
  const ownText = (el) => [...el.childNodes].some((node) => node.nodeType === 3 && fold(node.data) === wanted);
  return [
    () => reading(wanted, fold),
    () => reading(wanted, fold, true),
    // A menu's title shares its element with the open menu.
    () => all("li,td,div,span,a,label").filter((el) => el.childElementCount && ownText(el) && !el.isContentEditable &&
      [...el.childNodes].every((node) => node.nodeType !== 3 || !cleanText(node.data) || fold(node.data) === wanted) &&
      [...el.children].every((child) => getComputedStyle(child).display !== "inline" || !textOf(child))),
  ];
}

// What stands after a label that is tied to no field: the next cell, or the next element.
function valueAfter(label, wanted) {
  for (let at = label; at && foldLabel(textOf(at)) === wanted; at = parentOf(at)) {
    if (at.matches("a[href],button,input,h1,h2,h3,legend,caption") || at.control) {
      if (!closest(at, "th")) return null;
    }
    let next = at.nextElementSibling;
    if (at.matches(CELLS)) {
      if (isColumnHeader(at)) return null;
      const isSpacer = (cell) => cell.nextElementSibling && !cell.querySelector(FIELDS) &&
        (textOf(cell) === ":" || (!textOf(cell) && cell.offsetWidth < 16));
      while (next && isSpacer(next)) next = next.nextElementSibling;
      return next;
    }
    if (at.localName === "dt") return next?.localName === "dd" ? next : null;
    let gap = "";
    for (let node = at.nextSibling; node && node !== next; node = node.nextSibling) gap += node.nodeType === 3 ? node.data : "";
    if (foldLabel(gap)) return null;
    if (next?.localName === "br") next = next.nextElementSibling;
    if (next) return at.localName === "label" || /[:\uff1a]/.test(textOf(at) + gap) ? next : null;
  }
  return null;
}

// Values that follow their label in the same text ("Total: 5"), keyed by the enclosing element.
const inlineValues = () => memoized("run-on", () => new Map());

function byInlineLabel(wanted) {
  const rests = (el) => linesOf(el).split("\n").flatMap((line) => {
    const [, label, rest] = line.match(/^([^:\uff1a]+)[:\uff1a] ?(.+)$/) ?? [];
    return label && foldLabel(label) === wanted ? [rest] : [];
  });
  return containing(wanted).flatMap((label) => {
    const el = closest(label, (at) => rests(at).length || getComputedStyle(at).display !== "inline");
    const found = el ? rests(el) : [];
    // "Sum: 5 Tax: 1" does not say where the first value ends.
    if (found.length !== 1 || /\p{L}[:\uff1a]\s/u.test(found[0])) return [];
    inlineValues().set(el, found[0]);
    return [el];
  });
}

// A row of nothing but fields, below a row of nothing but words.
function isUnderLabels(el) {
  const row = closest(el, ROWS);
  return !wordsOf(row) && elementsIn(row).filter((cell) => controlsIn(cell).length).length > 1;
}

function byLabel(label, purpose) {
  const wanted = foldLabel(label) || fold(label);
  const is = (text) => (foldLabel(text) || fold(text)) === wanted;
  const controls = () => memoized("controls", () => all(FIELDS).filter(isControl));
  const values = () => reading(wanted, foldLabel).map((el) => valueAfter(el, wanted)).filter(Boolean);
  const hasField = (el) => isControl(el) || controlsIn(el).some((control) => widgetOf(control));
  const underneath = () => controls().filter((el) => is(columnLabel(el)));
  const heads = () => reading(wanted, foldLabel).map((el) => closest(el, CELLS)).filter((cell) => cell && isColumnHeader(cell));
  const mayBeEditor = (el) => editorOf(el) || el.editContext || (el.localName === "textarea" && !widgetOf(el) && el.checkVisibility());
  const tied = () => all("[aria-label],[aria-labelledby],output,meter,progress,button").filter((el) => !isControl(el));
  return [
    // A scripted select may hide the search box that has its label once an option is chosen.
    () => [...new Set(controls().filter((el) => declaredLabels(el).some(is)).map((el) => (!widgetOf(el) && deskhand.selectBehind(el)) || el))],
    () => {
      const implied = controls().filter((el) => impliedLabels(el).some(is));
      // The first tool of an editor's toolbar may be a scripted select, right after the label.
      const isPlain = (el) => (el.localName === "select" ? widgetOf(el) === el : widgetOf(el));
      if (implied.some(isPlain) || !controls().some(mayBeEditor)) return implied;
      const replaced = controls().filter((el) => el.localName === "textarea" && declaredLabels(el).some(is));
      const editors = [...reading(wanted, foldLabel), ...replaced].flatMap((el) => addon("editors")?.after(el) ?? []);
      return editors.length ? editors : implied;
    },
    () => tied().filter((el) => declaredLabels(el).some(is)),
    () => underneath().filter((el) => !impliedLabels(el).length && !declaredLabels(el).length && isUnderLabels(el)),
    () => values().flatMap((el) => (hasField(el) ? controlsIn(el) : [el])),
    underneath,
    // Under a column's header, which with `row` names one cell.
    () => heads().filter((head) => head.cellIndex >= 0).flatMap((head) =>
      [...head.closest("table").rows].flatMap((row) => [...row.cells]).filter((cell) => cellAbove(cell) === head)),
    () => heads().flatMap((head) => addon("rows")?.under(head) ?? []),
    () => (purpose === "see" ? byInlineLabel(wanted) : []),
  ];
}

function byXpath(path) {
  let result;
  try {
    result = document.evaluate(path, document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
  } catch {
    throw new Invalid(`"${path}" is not an XPath that selects elements.`);
  }
  const nodes = Array.from({ length: result.snapshotLength }, (_, n) => result.snapshotItem(n));
  return nodes.map((node) => (node.nodeType === 1 ? node : node.ownerElement ?? node.parentElement)).filter(Boolean);
}

function css(selector, use) {
  try {
    return use(selector);
  } catch {
    throw new Invalid(`"${selector}" is not a valid CSS selector.`);
  }
}

// The ways to interpret a locator, best first. The first that finds anything in scope wins.
function readings([kind, value, name], purpose) {
  switch (kind) {
    case "role": return byRole(value, name);
    case "label": return byLabel(value, purpose);
    case "text": return byText(value);
    case "placeholder": return [all("[placeholder]").filter((el) => fold(el.getAttribute("placeholder")) === fold(value))];
    case "test_id": return [all(["testid", "test-id", "test"].map((key) => `[data-${key}="${CSS.escape(value)}"]`).join())];
    case "css": return [css(value, all)];
    case "xpath": return [byXpath(value)];
    default: throw new Invalid(`A browser has no "${kind}" locator.`);
  }
}

// Whether a table that has this header shows the element under another. Where spans or a grid with
// no table leave any doubt it does not, since a record that seems absent may be written again.
function isInOtherColumn(el, header) {
  const cell = header === undefined ? null : closest(el, CELLS);
  if (!cell?.parentElement.cells) return false;
  const [wanted, table] = [foldLabel(header) || fold(header), cell.closest("table")];
  const heads = memoized(`heads ${wanted}`, () => reading(wanted, foldLabel).map((text) => closest(text, CELLS)))
    .filter((head) => head?.parentElement.cells && isColumnHeader(head) && head.closest("table") === table);
  if (heads.length !== 1) return false;
  const [own, above] = [cell, heads[0]].map((each) => [...each.parentElement.cells]);
  return own.length === above.length && [...own, ...above].every((each) => each.colSpan === 1) && cell.cellIndex !== heads[0].cellIndex;
}

function locate(locator, roots = [document], purpose = "see", column = undefined) {
  inlineValues().clear();
  if (locator[0] === "pager") return addon("pager")?.find(locator[1], roots) ?? [];
  for (const reading of readings(locator, purpose)) {
    const found = [...new Set(typeof reading === "function" ? reading() : reading)]
      .filter((el) => roots.some((root) => holds(root, el)) && !isInOtherColumn(el, column));
    let shown = found.filter((el) => (isField(el) ? widgetOf(el) : visible(el) || isEmptyCell(el)));
    if (!shown.length && purpose !== "see") {
      // A transparent textarea only takes the keys for an editor.
      shown = found.filter((el) => (visible(el, true) && el.localName !== "textarea") || (purpose === "upload" && el.type === "file"));
    }
    // A hidden field and the widget that stands for it are one control.
    const faces = shown.filter(isField).map((el) => [el, widgetOf(el)]).filter(([el, face]) => face && face !== el);
    shown = shown.filter((el) => !faces.some(([field, face]) => field !== el && holds(face, el)));
    // So are the boxes of a code, side by side.
    const isBox = (el) => el.maxLength === 1 && el.getBoundingClientRect().top === shown[0].getBoundingClientRect().top;
    if (shown.length > 3 && locator[0] === "label" && shown.every(isBox)) return shown.slice(0, 1);
    if (shown.length) return shown;
  }
  return [];
}

const isEmptyCell = (el) => el.matches("td,dd") && !el.firstElementChild && visible(el.parentElement) && el.checkVisibility();

function rowsReading(text, column) {
  const wanted = fold(text);
  const cells = reading(wanted, fold).map((el) => {
    const cell = closest(el, CELLS);
    return cell && (fold(textOf(cell)) === wanted || fold(wordsOf(cell)) === wanted) ? cell : null;
  });
  // Beside a button in the same cell, the words have no element of their own.
  for (const control of all("td>input,td>button,td>select")) {
    if (fold(wordsOf(control.parentElement)) === wanted) cells.push(control.parentElement);
  }
  const rows = cells.filter((cell) => cell && visible(cell) && !isInOtherColumn(cell, column)).map((cell) => {
    let row = closest(cell, ROWS);
    // A one-cell table is only layout, so use the row around it.
    while (row?.children.length === 1 && row.parentElement.children.length === 1) {
      const outer = closest(parentOf(row), CELLS);
      if (!outer || fold(textOf(outer)) !== wanted) break;
      row = closest(outer, ROWS);
    }
    return row;
  });
  return innermost([...new Set(rows.filter(Boolean))]);
}

// The elements that a query's search is narrowed to, and which locator of `within` found them.
function scopeOf({ row, column, within }) {
  let roots = null;
  let rank = 0;
  if (within) {
    for (roots = []; rank < within.length && !(roots = locate(within[rank])).length; ) rank++;
  }
  if (row !== undefined) {
    const rows = rowsReading(row, column);
    const boxes = roots;
    roots = !boxes ? rows : [...new Set([
      ...rows.filter((line) => boxes.some((box) => holds(box, line))),
      ...boxes.filter((box) => rows.some((line) => holds(line, box))),
    ])];
  }
  return { roots: roots ?? [document], count: roots?.length ?? 0, rank };
}

// What an element that the latest `locate` found shows.
const shownValue = (el) => inlineValues().get(el) ?? valueOf(el);

Object.assign(deskhand, { Invalid, shownValue, locate, scopeOf, rowsReading, innermost });
