// What an element is and what it is called: roles, accessible names, labels and values.

const TAG_ROLES = {
  button: "button", summary: "button", textarea: "textbox", option: "option", img: "img",
  table: "table", tr: "row", td: "cell", ul: "list", ol: "list", menu: "list", li: "listitem",
  h1: "heading", h2: "heading", h3: "heading", h4: "heading", h5: "heading", h6: "heading",
  nav: "navigation", main: "main", form: "form", dialog: "dialog", fieldset: "group",
  details: "group", optgroup: "group", article: "article", aside: "complementary",
  section: "region", header: "banner", footer: "contentinfo", p: "paragraph", output: "status",
  progress: "progressbar", meter: "meter", hr: "separator", dt: "term", dd: "definition",
  thead: "rowgroup", tbody: "rowgroup", tfoot: "rowgroup", caption: "caption", figure: "figure",
};
const INPUT_ROLES = {
  submit: "button", button: "button", reset: "button", image: "button", file: "button",
  checkbox: "checkbox", radio: "radio", range: "slider", number: "spinbutton",
  search: "searchbox", hidden: "",
};
const NAMED_BY_CONTENT = new Set([
  "button", "link", "cell", "gridcell", "columnheader", "rowheader", "row", "heading", "option",
  "menuitem", "menuitemcheckbox", "menuitemradio", "tab", "treeitem", "checkbox", "radio",
  "switch", "tooltip", "listitem", "alert", "status", "term", "caption",
]);
const FIELD_ROLES = "textbox searchbox combobox listbox checkbox radio switch spinbutton slider";
const FIELDS =
  "input:not([type=hidden],[type=submit],[type=button],[type=reset],[type=image]),select,textarea," +
  "[contenteditable]:not([contenteditable=false]),iframe," +
  FIELD_ROLES.split(" ").map((role) => `[role=${role}]`).join();
const CELLS = "td,th,[role=cell],[role=gridcell],[role=rowheader],[role=columnheader]";
const ROWS = "tr,[role=row]";
const ACTIVATED = "a[href],area[href],button,input,select,textarea,summary,label,[onclick]," +
  "[role=button],[role=link],[role=menuitem],[role=tab],[role=option]";

function roleOf(el) {
  const given = el.getAttribute("role")?.trim().split(/\s+/)[0].toLowerCase();
  if (given) return given === "image" ? "img" : given;
  const tag = el.localName;
  if (tag === "input") return INPUT_ROLES[el.type] ?? (el.list ? "combobox" : "textbox");
  if (tag === "select") return el.multiple || el.size > 1 ? "listbox" : "combobox";
  if (tag === "a" || tag === "area") return el.hasAttribute("href") || el.hasAttribute("onclick") ? "link" : "";
  if (tag === "th") return el.scope === "row" || (!el.scope && el.parentElement?.querySelector(":scope>td")) ? "rowheader" : "columnheader";
  if (el.isContentEditable && !el.parentElement?.isContentEditable) return "textbox";
  return TAG_ROLES[tag] ?? "";
}

const isControl = (el) => el.matches(FIELDS) && (!isFrame(el) || !!editorOf(el));
const controlsIn = (el) => [...el.querySelectorAll(FIELDS)].filter(isControl);
const wordsOf = perElement((el) => textOf(el, { skip: (at) => at !== el && (at.localName === "input" || isControl(at)), transparent: true }));

// Text for a name: unlike visible text it has images' alternatives, and no decoration.
function contentOf(node) {
  if (node.nodeType === 3) return node.data;
  if (node.nodeType !== 1 || UNREAD.has(node.localName) || node.ariaHidden === "true") return "";
  const { display, visibility } = getComputedStyle(node);
  if (display === "none" || visibility !== "visible" || isField(node)) return "";
  const own = node.ariaLabel ?? (node.localName === "img" ? node.alt || node.title : null);
  if (own !== null) return ` ${own} `;
  if (isButtonInput(node)) return ` ${buttonText(node)} `;
  const text = [...childrenOf(node)].map(contentOf).join("");
  return display === "inline" && node.localName !== "br" ? text : ` ${text} `;
}

// The labels that the markup ties to the element.
const declaredLabels = perElement((el) => {
  const tree = el.getRootNode();
  const ids = el.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
  const parts = ids.map((id) => tree.getElementById(id)).filter((part) => part && part !== el);
  const labels = [parts.map((part) => wordsOf(part) || part.textContent).join(" "), el.ariaLabel ?? ""];
  const tied = el.labels ?? (el.id && isControl(el) ? tree.querySelectorAll(`label[for="${CSS.escape(el.id)}"]`) : []);
  for (const label of tied) labels.push(wordsOf(label) || label.textContent);
  return labels.map(cleanText).filter(Boolean);
});

// The words that stand next to a node on its line, or alone on the line before it.
function wordsBeside(node, direction) {
  let words = "";
  for (let at = node, climbs = 0; ; ) {
    const next = at[direction];
    if (!next) {
      at = at.parentElement;
      if (cleanText(words) || !at || ++climbs > 3 || at.matches(`${CELLS},dd,form,body,fieldset`)) break;
      if (direction === "nextSibling" && getComputedStyle(at).display !== "inline") break;
      continue;
    }
    at = next;
    let text = at.nodeType === 3 ? at.data : "";
    if (at.nodeType === 1) {
      const { display } = getComputedStyle(at);
      if (display === "none") continue;
      if (isControl(at) || at.matches("input,button,hr,table,h1,h2,h3") || controlsIn(at).length) break;
      if (at.localName === "label" && at.control && at.control !== node) break;
      if (at.localName === "br" || display !== "inline") {
        if (cleanText(words) || (direction === "nextSibling" && !display.startsWith("inline-"))) break;
        if ((words = textOf(at))) break;
        continue;
      }
      text = textOf(at);
    }
    words = direction === "nextSibling" ? words + text : text + words;
  }
  return cleanText(words);
}

// The cell that names this one: the nearest before it that has words and no field.
function cellBefore(cell) {
  for (let at = cell.previousElementSibling; at; at = at.previousElementSibling) {
    if (controlsIn(at).some((control) => visible(control))) return null;
    if (foldLabel(wordsOf(at))) return at;
  }
  return null;
}

// Some grids build their header from plain cells. One that ends in a colon labels the next cell.
const isColumnHeader = (cell) => roleOf(cell) === "columnheader" ||
  (cell.parentElement.parentElement?.localName === "thead" && !/[:\uff1a]\s*$/.test(cell.textContent));

// For each row of a table, the nearest row of headers above it.
const headersAbove = perElement((table) => {
  let heads = null;
  return new Map([...table.rows].map((row) => {
    const entry = [row, heads];
    if (!row.querySelector(":scope>td") || (row.parentElement === table.tHead && !heads?.querySelector("th") && !controlsIn(row).length)) heads = row;
    return entry;
  }));
});

function cellAbove(cell) {
  const row = cell.parentElement;
  const table = cell.closest("table");
  if (!table || cell.cellIndex === undefined) return null;
  const column = (at) => [...at.parentElement.cells].slice(0, at.cellIndex).reduce((n, c) => n + c.colSpan, 0);
  const over = (line) => line && line !== row && [...line.cells].find((at) => column(at) === column(cell));
  const heads = headersAbove(table).get(row);
  const found = over(heads) || over(table.rows[row.rowIndex - 1]);
  return found && !controlsIn(found).length ? found : null;
}

// In a row that begins with a box, each box has its words in the cell to its right.
function cellAfterToggle(el) {
  const cell = closest(el, CELLS);
  const next = cell?.nextElementSibling;
  if (!next || controlsIn(next).length || !foldLabel(wordsOf(next))) return null;
  // Under a header the cells are a record's values.
  if ([...cell.closest("table")?.rows ?? []].some((row) => row.cells.length > 1 && !row.querySelector("td"))) return null;
  const first = elementsIn(cell.parentElement).find((at) => controlsIn(at).length || wordsOf(at));
  const leads = (at) => !wordsOf(at) && controlsIn(at).some(isToggle);
  return first !== cell && leads(first) && leads(cell.previousElementSibling.previousElementSibling ?? first) ? next : null;
}

// What names a field that the markup gives no label, as on most old pages: best first.
const impliedLabels = perElement((el) => {
  const labels = [];
  if (isToggle(el)) labels.push(wordsBeside(el, "nextSibling"));
  if (!labels[0]) labels.push(wordsBeside(el, "previousSibling"));
  const named = isToggle(el) && !labels.some(foldLabel) && cellAfterToggle(el);
  if (named) return [wordsOf(named)];
  for (let cell = closest(parentOf(el), `${CELLS},dd`), depth = 0; cell && depth < 2; depth++) {
    const before = cellBefore(cell);
    if (before) {
      labels.push(wordsOf(before));
      break;
    }
    if (isToggle(el) && cell.nextElementSibling) labels.push(wordsOf(cell.nextElementSibling));
    // A field is often wrapped in a small table of its own, with its button.
    cell = cell.closest("table")?.rows.length === 1 ? closest(parentOf(cell), CELLS) : null;
    if (cell && !cellBefore(cell)) break;
  }
  return labels.filter((label) => foldLabel(label));
});

function columnLabel(el) {
  const cell = closest(el, CELLS);
  const above = cell && cellAbove(cell);
  return above ? wordsOf(above) : "";
}

const nameOf = perElement((el) => {
  const declared = declaredLabels(el)[0];
  if (declared && !(isButtonInput(el) && el.labels.length && !el.ariaLabel)) return declared;
  let name = "";
  if (el.matches("img,area,input[type=image]")) name = el.alt || el.title || (el.value ?? "");
  else if (isButtonInput(el)) name = buttonText(el);
  else if (el.matches("table,fieldset,figure")) {
    const caption = el.querySelector(":scope>caption,:scope>legend,:scope>figcaption");
    name = caption ? wordsOf(caption) : "";
  } else if (NAMED_BY_CONTENT.has(roleOf(el))) name = [...childrenOf(el)].map(contentOf).join("");
  name = cleanText(name) || el.getAttribute("title") || el.getAttribute("placeholder") || "";
  return cleanText(name || (isControl(el) && impliedLabels(el)[0]) || "").toWellFormed();
});

// The control that a click on this element would set off.
function activated(el) {
  const control = closest(el, ACTIVATED);
  return control?.localName === "label" ? control.control : control;
}

function namesOf(el) {
  const label = deskhand.editors?.labels.get(el);
  if (label && !isControl(el)) return [label];
  const names = label ? [label] : [];
  for (const at of new Set([el, activated(el) ?? el])) {
    names.push(nameOf(at), ...declaredLabels(at));
    if (isControl(at)) names.push(...impliedLabels(at));
    else names.push(at.localName === "input" ? buttonText(at) : wordsOf(at), at.getAttribute("title") ?? "");
  }
  return [...new Set(names.map((name) => cleanText(name).slice(0, 300).toWellFormed()).filter(Boolean))];
}

function valueOf(el) {
  const special = deskhand.editors?.valueOf(el);
  if (special !== undefined) return special;
  if (isToggle(el)) return String(el.checked);
  if (el.localName === "select") return [...el.selectedOptions].map((option) => cleanText(option.label)).join(", ");
  if (el.localName === "input" && el.type === "file") return [...el.files].map((file) => file.name).join(", ");
  if (el.localName === "input" || el.localName === "textarea") return el.value.toWellFormed() || (selectBehind(el)?.value ? valueOf(selectBehind(el)) : "");
  if (el.ariaChecked !== null) return el.ariaChecked;
  return linesOf(editorOf(el) ?? el);
}

function destinationOf(el) {
  const control = activated(el);
  if (!control) return null;
  const form = control.form;
  let address = control.matches("a,area") ? control.getAttribute("href") : null;
  if (form && (control.type === "submit" || control.type === "image")) {
    // Not form.action, which a field named "action" would shadow.
    address = control.getAttribute("formaction") ?? form.getAttribute("action") ?? "";
    if (!address) return document.URL;
  }
  const url = address === null ? null : URL.parse(address, document.baseURI);
  return url && url.protocol !== "javascript:" ? url.href : null;
}

const isDisabled = (el) =>
  !!(activated(el) ?? el).matches(":disabled") || !!closest(el, "[aria-disabled=true],[inert]");

// The visible element for a control: itself, or if a script hid it, its label or the widget beside
// it.
function widgetOf(el) {
  const box = el.getBoundingClientRect();
  const shown = box.width > 2 && box.height > 2 && visible(el, isField(el) && el.localName !== "textarea");
  if (shown) return (el.localName === "select" && coverOf(el, box)) || el;
  if (isToggle(el) || el.type === "file") return [...el.labels].find((label) => visible(label)) ?? null;
  if (el.localName !== "select" && el.localName !== "textarea") return visible(el) ? el : null;
  const wrapper = el.localName === "select" && wrapperOf(el);
  if (wrapper) return wrapper;
  for (const widget of [el.nextElementSibling, el.previousElementSibling]) {
    if (!widget || !visible(widget)) continue;
    const parts = [widget, ...widget.querySelectorAll("*")];
    if (el.localName === "textarea") {
      const editor = parts.find((part) => editorOf(part));
      if (editor) return editor;
    } else if (!widget.matches("label,select,input") && parts.some(looksLikeSelect)) return widget;
  }
  return null;
}

// A scripted select may give its label to its search box, which is emptied after each choice.
function selectBehind(box) {
  if (!box.matches("input[role=combobox]")) return null;
  const face = closest(parentOf(box), (at) => at.previousElementSibling?.localName === "select");
  const select = face?.previousElementSibling;
  const isOnlyField = () => face.querySelectorAll("input,select,textarea").length === 1;
  return select && widgetOf(select) === face && isOnlyField() ? select : null;
}

// A scripted select that is built around the native one.
const wrapperOf = (select) => [select.parentElement, select.parentElement?.parentElement].find((el) =>
  el?.matches("[role=combobox],[role=listbox],[aria-haspopup]") && visible(el) && el.querySelectorAll("select").length === 1);

// A scripted select that is drawn over the native one.
const coverOf = (select, box) => [select.nextElementSibling, select.previousElementSibling].find((el) =>
  el && !el.matches("label,select,input") && [el, ...elementsIn(el)].some(looksLikeSelect) &&
  holds(el, elementAt(box.x + box.width / 2, box.y + box.height / 2)));

const looksLikeSelect = (el) =>
  el.matches("[role=combobox],[role=listbox],[aria-haspopup]") ||
  /select|chosen|choices|dropdown|combo/i.test(el.getAttribute("class") ?? "");

Object.assign(deskhand, {
  FIELDS, CELLS, ROWS, ACTIVATED, roleOf, isControl, controlsIn, wordsOf, declaredLabels,
  impliedLabels, columnLabel, cellBefore, nameOf, namesOf, activated, valueOf, destinationOf,
  isDisabled, widgetOf, selectBehind, isColumnHeader,
});
