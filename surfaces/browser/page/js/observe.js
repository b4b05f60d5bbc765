// The document as a list of items, and the ways to find one of them again.

const {
  CELLS, ROWS, FIELDS, all, byRef, cellBefore, childrenOf, closest, columnLabel, declaredLabels,
  destinationOf, widgetOf, fold, foldLabel, impliedLabels, isButtonInput, isControl, isDisabled,
  isFrame, isToggle, linesOf, nameOf, owners, parentOf, refOf, roleOf, textOf, cleanText, valueOf,
  visible, wordsOf, locate, holds, editors, structure,
} = deskhand;

const MAX_ITEMS = 3000;
const UNREAD = "script,style,noscript,template,head,option,datalist,svg";
const PRESSED = "a[href],a[onclick],area[href],button,summary,input[type=submit],input[type=button]," +
  "input[type=reset],input[type=image]," +
  "button link menuitem menuitemcheckbox menuitemradio tab option treeitem".split(" ").map((role) => `[role=${role}]`);
const SCRIPTED = "[onclick],[ondblclick],[onmousedown]";
const TABLES = "table,[role=table],[role=grid]";
const HEADINGS = "h1,h2,h3,h4,h5,h6,legend,caption,[role=heading]";
const ALERTS = "[role=alert],[role=status]," +
  "error alert warning success message".split(" ").map((word) => `[class*=${word} i]`);
const shownBefore = new WeakSet();

const cut = (text, most = 2000) => text.slice(0, most).toWellFormed();
const bare = (label) => cleanText(label).replace(/^\* ?|[ :\uff1a*]+$/g, "") || cleanText(label);
const inner = (el) => [...childrenOf(el)].filter((node) => node.nodeType === 1);
const hasParts = (el) => inner(el).some((child) => child.matches(`${FIELDS},${PRESSED},${SCRIPTED},frame,table`) || hasParts(child));
const isInline = (el) => !el.shadowRoot && inner(el).every((child) =>
  ["inline", "none"].includes(getComputedStyle(child).display) && isInline(child));
const points = (el) => getComputedStyle(el).cursor === "pointer";

function isPressed(el) {
  if (el.matches(PRESSED)) return el.matches("a,button") || !hasParts(el);
  if (el.matches(`label,${ROWS}`) || hasParts(el)) return false;
  return el.matches(SCRIPTED) || (points(el) && !(parentOf(el) && points(parentOf(el))));
}

function headersOf(table) {
  const rows = table.rows ?? table.querySelectorAll(ROWS);
  const isHeader = (cell) => roleOf(cell) === "columnheader" || cell.matches("thead th");
  const head = [...rows].slice(0, 3).find((row) => row.children.length > 1 && [...row.children].some(isHeader) &&
    [...row.children].every((cell) => isHeader(cell) || !textOf(cell)));
  return head ? [...head.children].map((cell) => textOf(cell)) : [];
}

// A row that holds a table, or more than a screenful of text, only lays the page out.
function rowOf(el) {
  for (let row = closest(el, ROWS); row; row = closest(parentOf(row), ROWS)) {
    if (row.children.length < 2) continue;
    const nested = [...row.querySelectorAll(ROWS)].some((line) => line.children.length > 1 || line.parentElement.children.length > 1);
    // A hidden field may stand between the cells.
    const cells = [...(row.cells ?? row.children)].map((cell) => (cell.querySelector("input,select") ? wordsOf(cell) : textOf(cell)));
    return nested || cells.some((cell) => cell.length > 200) ? [] : cells;
  }
  return [];
}

function labelOf(el) {
  const declared = declaredLabels(el)[0];
  if (declared) return declared;
  const cell = closest(el, `${CELLS},dd`);
  if (cell && textOf(cell) === textOf(el)) {
    const table = closest(cell, TABLES);
    if (table && headersOf(table).length) return roleOf(cell) === "columnheader" ? "" : columnLabel(cell);
    const before = cellBefore(cell);
    const words = before && !hasParts(before) ? wordsOf(before) : "";
    const marked = words && (/[:\uff1a]$/.test(words) || before.matches("th,dt"));
    const paired = words && cell.parentElement.children.length === 2 && cell.closest("table")?.rows.length > 1;
    return (marked || paired) && words.length < 60 && !/[:\uff1a]$/.test(textOf(cell)) ? words : "";
  }
  const before = el.previousElementSibling;
  const words = before && !before.control && !hasParts(before) ? textOf(before) : "";
  const named = words && words.length < 60 && (before.localName === "label" || /[:\uff1a]$/.test(words));
  return named && !el.matches(HEADINGS) && !before.matches(HEADINGS) ? words : "";
}

function textRoleOf(el) {
  let core = el;
  while (inner(core).length === 1 && textOf(inner(core)[0]) === textOf(el)) core = inner(core)[0];
  const style = getComputedStyle(core);
  const [red, green, blue] = style.color.match(/[\d.]+/g).map(Number);
  const alert = closest(core, ALERTS);
  if (closest(core, HEADINGS)) return "heading";
  if ((alert && textOf(alert).length < 400) || (red > 150 && green < 80 && blue < 80)) return "alert";
  const usual = parseFloat(getComputedStyle(document.body ?? el).fontSize);
  return parseFloat(style.fontSize) >= usual * 1.15 && textOf(el).length < 80 ? "heading" : "";
}

function formOf(el) {
  // Not form.method, which a field named "method" would shadow.
  const form = el.form ?? closest(el, "form");
  if (!form) return {};
  const method = el.getAttribute("formmethod") ?? form.getAttribute("method") ?? "get";
  const sends = el.form && (el.type === "submit" || el.type === "image");
  return { form: refOf(form), submits: sends ? (fold(method) === "post" ? "change" : "query") : null };
}

// The words above an editor that the markup does not tie to it, if they find it as a label.
function labelBeside(editor) {
  const walker = document.createTreeWalker(document.documentElement, NodeFilter.SHOW_TEXT);
  walker.currentNode = editor;
  const before = [];
  while (before.length < 40 && walker.previousNode()) {
    const el = walker.currentNode.parentElement;
    if (cleanText(walker.currentNode.data) && !closest(el, `${UNREAD},button,select`) && visible(el)) before.push(closest(el, "label") ?? el);
  }
  // A hint may stand between the label and the editor.
  const near = [...before.filter((el) => el.matches("label,legend")).slice(0, 1), ...before];
  const finds = (words) => words && words.length < 60 && locate(["label", words, null]).includes(editor);
  return near.filter((el) => editors.after(el)[0] === editor).map((el) => textOf(el)).find(finds) ?? "";
}

function field(el) {
  const beside = !declaredLabels(el)[0] && !el.matches("input,select,textarea") && editors.editors().includes(el) && labelBeside(el);
  const label = declaredLabels(el)[0] || beside || impliedLabels(el)[0] || columnLabel(el) || nameOf(el);
  const states = {
    required: el.required || el.ariaRequired === "true", readonly: el.readOnly, disabled: isDisabled(el),
    secret: el.type === "password", multiline: el.localName !== "input" && el.localName !== "select",
  };
  const whole = !el.step || el.step === "1";
  return {
    kind: "field", role: el.type === "file" ? "file" : (!isFrame(el) && roleOf(el)) || "textbox", name: bare(label),
    value: states.secret ? "" : cut(valueOf(el.localName === "textarea" ? widgetOf(el) ?? el : el)),
    hint: el.getAttribute("name") || el.getAttribute("placeholder") || "",
    options: [...(el.options ?? [])].filter((option) => !option.disabled).slice(0, 500).map((option) => cleanText(option.label)),
    states: Object.keys(states).filter((state) => states[state]),
    takes: el.type === "date" ? "date" : el.type !== "number" ? "text" : whole ? "integer" : "decimal",
    max_length: el.maxLength > 0 ? el.maxLength : null, ...formOf(el),
  };
}

function control(el) {
  const name = nameOf(el) || textOf(el) || el.querySelector("img")?.alt || "";
  return {
    kind: "control", role: roleOf(el) || "clickable", name: cut(name, 300), destination: destinationOf(el),
    states: isDisabled(el) ? ["disabled"] : [], ...formOf(el),
  };
}

function words(el) {
  const label = labelOf(el);
  return { kind: label ? "value" : "text", role: label ? "" : textRoleOf(el), name: bare(label), value: cut(linesOf(el)) };
}

// Each part of a list's records with its name, as `Candidates.parts`.
function namedParts(list) {
  const { parts, whole } = structure.partsOf(list);
  const nameFor = (el, word) => bare(labelOf(el)) || word || (closest(el, HEADINGS) || closest(el, "a") ? "title" : el.localName === "time" ? "time" : "");
  return [...parts.map(({ el, css, word }) => [nameFor(el, word), { css }]), ...(whole ? [["text", null]] : [])];
}

// A table or another list of records.
function listing(el) {
  const facts = (role, options, count) => ({ kind: "table", role, name: nameOf(el), options, value: `${count} rows` });
  if (el.matches(TABLES)) {
    const rows = [...(el.rows ?? el.querySelectorAll(ROWS))].filter((row) => row.children.length > 1);
    return headersOf(el).length ? facts("table", headersOf(el), rows.length - 1) : null;
  }
  const list = structure.recordsOf(el);
  return list && facts("list", namedParts(el).map(([name]) => name), list.records.length);
}

function placed(el, facts) {
  const line = ["field", "control"].includes(facts.kind) && structure.lineOf(el);
  return { ref: refOf(el), row: rowOf(el), line: line ? refOf(line) : null, ...facts };
}

// A code editor draws its text itself, and takes keys through a field that cannot be seen.
const isDrawnEditor = (el) => !isControl(el) && editors.editors().includes(el);

function itemOf(face) {
  // An editor stands for the field that it hides.
  const el = (isControl(face) && all("textarea").find((one) => widgetOf(one) === face)) || face;
  return placed(el, isControl(el) || isDrawnEditor(el) ? field(el) : isPressed(el) ? control(el) : words(el));
}

function page() {
  const items = [];
  const fields = all(FIELDS).filter(isControl);
  const faces = new Set(fields.filter((el) => !isToggle(el) && widgetOf(el) !== el).map(widgetOf));
  const drawn = new Set(editors.editors().filter((el) => !isControl(el) && ![...faces].some((face) => face && holds(el, face))));
  const frames = new Map([...owners].map(([id, owner]) => [owner, id]));
  const add = (el, facts) => {
    // A label is part of what it labels.
    const last = items.at(-1);
    if (facts.name && facts.kind !== "control" && last?.kind === "text" && foldLabel(last.value) === foldLabel(facts.name)) items.pop();
    shownBefore.add(el);
    items.push(placed(el, facts));
  };
  const visit = (el) => {
    if (items.length >= MAX_ITEMS || el.matches(UNREAD) || faces.has(el)) return;
    if (drawn.has(el) && (labelBeside(el) || declaredLabels(el)[0])) return add(el, field(el));
    if (isControl(el) && (el.matches("input,select,textarea") || el.isContentEditable || !hasParts(el))) {
      return widgetOf(el) && add(el, field(el));
    }
    if (isFrame(el)) return visible(el) && frames.has(el) && items.push({ child: frames.get(el), name: el.name || el.id });
    if (isPressed(el)) return visible(el) && add(el, control(el));
    if (el.localName === "label" && el.control && !hasParts(el)) return;
    const pair = inner(el).length === 2 && labelOf(inner(el)[1]) && !el.matches(ROWS);
    if (isInline(el) && !pair && !hasParts(el) && el.localName !== "map") return visible(el) && textOf(el) && add(el, words(el));
    const shown = visible(el);
    const list = shown && listing(el);
    if (list) add(el, { ...list, hint: items.findLast((item) => item.role === "heading")?.value ?? "" });
    for (const node of childrenOf(el)) {
      if (node.nodeType === 1) visit(node);
      else if (node.nodeType === 3 && shown && !el.control && /[\p{L}\p{N}]/u.test(node.data)) {
        add(el, { kind: "text", role: textRoleOf(el), name: "", value: cut(cleanText(node.data)) });
      }
    }
  };
  if (document.documentElement && !document.body?.isContentEditable) visit(document.documentElement);
  return { url: document.URL, title: document.title.toWellFormed(), items };
}

// Whether a name is likely to stay the same. Counters, hashes and row numbers all have digits.
const isStable = (text) => !!text && text.length < 60 && !/\d/.test(text);
const quote = (text) => (/^[a-z_][\w-]*$/i.test(text) ? text : `"${text.replace(/["\\]/g, "\\$&")}"`);

function selectors(el) {
  const tag = el.localName;
  const found = [];
  const name = el.getAttribute("name") ?? "";
  const tail = name.slice(name.lastIndexOf("$"));
  // Buttons often share a name, and then only the value says which is which.
  const sharesName = isToggle(el) || isButtonInput(el) || tag === "button";
  const value = sharesName && el.hasAttribute("value") && el.type !== "checkbox" ? `[value=${quote(el.getAttribute("value"))}]` : "";
  if (isStable(name) && !/\d/.test(value)) found.push(`${tag}[name=${quote(name)}]${value}`);
  else if (!value && name.includes("$") && isStable(tail)) found.push(`${tag}[name$=${quote(tail)}]`);
  // An id that was made up at load time has nothing in common with what the element is called.
  const called = fold(`${name} ${nameOf(el)} ${labelOf(el)}`).split(/[^\p{L}]+/u).filter((word) => word.length > 2);
  const meant = called.some((word) => fold(el.id).includes(word)) || (!called.length && !isControl(el));
  if (isStable(el.id) && meant) found.push(`#${CSS.escape(el.id)}`);
  const href = el.getAttribute("href");
  if (tag === "a" && isStable(href) && !/^(#|javascript:)/i.test(href)) found.push(`a[href=${quote(href)}]`);
  if (!isControl(el) && !isPressed(el)) found.push(...[...el.classList].filter(isStable).slice(0, 2).map((one) => `${tag}.${CSS.escape(one)}`));
  return found.map((css) => ({ css }));
}

// Ways to find a list that hold whatever records it has.
function listLocators(el) {
  const role = roleOf(el);
  const headers = el.matches(TABLES) ? headersOf(el).filter((text) => isStable(text) && !text.includes("'")) : [];
  const cell = (text) => `th[normalize-space()='${text}']`;
  const byHeaders = [
    ...headers.map((text) => `//${cell(text)}/ancestor::table[1]`),
    ...headers.slice(1).map((text) => `//tr[${cell(headers[0])} and ${cell(text)}]/ancestor::table[1]`),
  ].map((xpath) => ({ xpath }));
  const isAlone = ({ xpath }) => `${locate(["xpath", xpath, null]).map(refOf)}` === `${refOf(el)}`;
  const records = structure.recordsOf(el)?.selector;
  return [
    ...(role && isStable(nameOf(el)) ? [{ role, name: nameOf(el) }] : []),
    ...byHeaders.filter(isAlone).slice(0, 1),
    ...selectors(el),
    ...(role ? [{ role }] : records ? [{ css: `${el.localName}:has(${records.replace(":scope ", "")})` }] : []),
  ];
}

function ownLocators(el, testId) {
  const [item, role, locators] = [itemOf(el), roleOf(el), []];
  if (item.kind === "control") {
    if (item.name) locators.push(role ? { role, name: item.name } : { text: item.name });
  } else if (item.name) locators.push({ label: item.name });
  if (testId) locators.push({ test_id: testId });
  if (el.placeholder) locators.push({ placeholder: el.placeholder });
  locators.push(...selectors(el));
  // A menu's title shares its element with the open menu.
  const own = isInline(el) ? item.value : [...el.childNodes].find((node) => node.nodeType === 3 && cleanText(node.data))?.data;
  if (item.kind === "text" && own && own.length < 80) locators.push({ text: cut(cleanText(own)) });
  const lead = item.kind === "text" && textOf(el).match(/^[\p{L} ]{4,}[:#]|^[\p{L} ]{6,}(?= \S*\d)/u);
  if (lead) locators.push({ xpath: `//${el.localName}[starts-with(normalize-space(), '${lead[0]}')]` });
  return locators;
}

function linePlace(el, locators) {
  const { grid, byName, ...place } = structure.placeOf(el);
  const inLine = [...(byName ? [{ css: byName }] : []), ...locators];
  return { ...place, grids: grid ? listLocators(grid) : [], in_line: inLine };
}

function candidates(ref) {
  const el = byRef(ref);
  if (!el) return { locators: [], containers: [] };
  const testId = ["testid", "test-id", "test"].map((key) => el.getAttribute(`data-${key}`)).find(isStable);
  const isList = el.matches(TABLES) || !!structure.recordsOf(el);
  const locators = isList ? [...(testId ? [{ test_id: testId }] : []), ...listLocators(el)] : ownLocators(el, testId);
  const containers = [];
  for (let at = parentOf(el); at; at = parentOf(at)) {
    if (!at.matches("form,fieldset,dialog,section,nav,main,table,[role],[id]")) continue;
    if (roleOf(at) && isStable(nameOf(at)) && !at.matches(`${CELLS},${ROWS}`)) containers.push({ role: roleOf(at), name: nameOf(at) });
    else if (at.matches("dialog,main,[role=dialog],[role=main]")) containers.push({ role: roleOf(at) });
    const action = at.localName === "form" && at.getAttribute("action");
    if (isStable(action)) containers.push({ css: `form[action=${quote(action)}]` });
    if (isStable(at.getAttribute("id"))) containers.push({ css: `#${CSS.escape(at.getAttribute("id"))}` });
  }
  const records = structure.recordsOf(el);
  const found = { locators, containers: containers.slice(0, 6), place: linePlace(el, locators) };
  return records ? { ...found, items: [{ css: records.selector }], parts: namedParts(el) } : found;
}

return { page, candidates, itemOf, isPressed, shownBefore, ready() {} };
