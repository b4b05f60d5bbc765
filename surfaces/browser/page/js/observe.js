// The document as a list of items, and the ways to find one of them again.

const {
  CELLS, ROWS, FIELDS, all, byRef, cellBefore, childrenOf, closest, columnLabel, declaredLabels,
  destinationOf, widgetOf, fold, foldLabel, impliedLabels, isButtonInput, isControl, isDisabled,
  isFrame, isToggle, linesOf, nameOf, owners, parentOf, refOf, roleOf, textOf, cleanText, valueOf,
  visible, wordsOf,
} = deskhand;

const MAX_ITEMS = 3000;
const UNREAD = "script,style,noscript,template,head,option,datalist,svg";
const PRESSED = "a[href],a[onclick],area[href],button,summary,input[type=submit],input[type=button]," +
  "input[type=reset],input[type=image]," +
  "button link menuitem menuitemcheckbox menuitemradio tab option treeitem".split(" ").map((role) => `[role=${role}]`);
const SCRIPTED = "[onclick],[ondblclick],[onmousedown]";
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
  const head = [...rows].slice(0, 3).find((row) => row.children.length > 1 && [...row.children].every((cell) => roleOf(cell) === "columnheader"));
  return head ? [...head.children].map((cell) => textOf(cell)) : [];
}

// A row that holds a table, or more than a screenful of text, only lays the page out.
function rowOf(el) {
  for (let row = closest(el, ROWS); row; row = closest(parentOf(row), ROWS)) {
    if (row.children.length < 2) continue;
    const nested = [...row.querySelectorAll(ROWS)].some((line) => line.children.length > 1 || line.parentElement.children.length > 1);
    const cells = [...row.children].map((cell) => (cell.querySelector("input,select") ? wordsOf(cell) : textOf(cell)));
    return nested || cells.some((cell) => cell.length > 200) ? [] : cells;
  }
  return [];
}

function labelOf(el) {
  const declared = declaredLabels(el)[0];
  if (declared) return declared;
  const cell = closest(el, `${CELLS},dd`);
  if (cell && textOf(cell) === textOf(el)) {
    const table = closest(cell, "table,[role=table],[role=grid]");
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

function field(el) {
  const label = declaredLabels(el)[0] || impliedLabels(el)[0] || columnLabel(el) || nameOf(el);
  const states = {
    required: el.required || el.ariaRequired === "true", readonly: el.readOnly, disabled: isDisabled(el),
    secret: el.type === "password", multiline: el.localName !== "input" && el.localName !== "select",
  };
  const whole = !el.step || el.step === "1";
  return {
    kind: "field", role: el.type === "file" ? "file" : isFrame(el) ? "textbox" : roleOf(el), name: bare(label),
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

const placed = (el, facts) => ({ ref: refOf(el), row: rowOf(el), ...facts });

function itemOf(face) {
  // An editor stands for the field that it hides.
  const el = (isControl(face) && all("textarea").find((one) => widgetOf(one) === face)) || face;
  return placed(el, isControl(el) ? field(el) : isPressed(el) ? control(el) : words(el));
}

function page() {
  const items = [];
  const fields = all(FIELDS).filter(isControl);
  const faces = new Set(fields.filter((el) => !isToggle(el) && widgetOf(el) !== el).map(widgetOf));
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
    if (isControl(el) && (el.matches("input,select,textarea") || el.isContentEditable || !hasParts(el))) {
      return widgetOf(el) && add(el, field(el));
    }
    if (isFrame(el)) return visible(el) && frames.has(el) && items.push({ child: frames.get(el), name: el.name || el.id });
    if (isPressed(el)) return visible(el) && add(el, control(el));
    if (el.localName === "label" && el.control && !hasParts(el)) return;
    const pair = inner(el).length === 2 && labelOf(inner(el)[1]) && !el.matches(ROWS);
    if (isInline(el) && !pair && !hasParts(el) && el.localName !== "map") return visible(el) && textOf(el) && add(el, words(el));
    const shown = visible(el);
    if (shown && el.matches("table,[role=table],[role=grid]") && headersOf(el).length) {
      add(el, { kind: "table", role: "table", name: nameOf(el), options: headersOf(el) });
    }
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

function candidates(ref) {
  const el = byRef(ref);
  if (!el) return { locators: [], containers: [] };
  const item = itemOf(el);
  const role = roleOf(el);
  const testId = ["testid", "test-id", "test"].map((key) => el.getAttribute(`data-${key}`)).find(isStable);
  const locators = [];
  if (el.matches("table,[role=table],[role=grid]")) {
    if (nameOf(el)) locators.push({ role, name: nameOf(el) });
    const header = headersOf(el).find((text) => isStable(text) && !text.includes("'"));
    if (header) locators.push({ xpath: `//th[normalize-space()='${header}']/ancestor::table[1]` });
  } else if (item.kind === "control") {
    if (item.name) locators.push(role ? { role, name: item.name } : { text: item.name });
  } else if (item.name) locators.push({ label: item.name });
  if (testId) locators.push({ test_id: testId });
  if (el.placeholder) locators.push({ placeholder: el.placeholder });
  locators.push(...selectors(el));
  // A menu's title shares its element with the open menu.
  const own = isInline(el) ? item.value : [...el.childNodes].find((node) => node.nodeType === 3 && cleanText(node.data))?.data;
  if (item.kind === "text" && own && own.length < 80) locators.push({ text: cut(cleanText(own)) });
  const lead = item.kind === "text" && el.localName !== "table" && textOf(el).match(/^[\p{L} ]{4,}[:#]|^[\p{L} ]{6,}(?= \S*\d)/u);
  if (lead) locators.push({ xpath: `//${el.localName}[starts-with(normalize-space(), '${lead[0]}')]` });
  const containers = [];
  for (let at = parentOf(el); at; at = parentOf(at)) {
    if (!at.matches("form,fieldset,dialog,section,nav,main,table,[role],[id]")) continue;
    if (roleOf(at) && isStable(nameOf(at)) && !at.matches(`${CELLS},${ROWS}`)) containers.push({ role: roleOf(at), name: nameOf(at) });
    else if (at.matches("dialog,main,[role=dialog],[role=main]")) containers.push({ role: roleOf(at) });
    const action = at.localName === "form" && at.getAttribute("action");
    if (isStable(action)) containers.push({ css: `form[action=${quote(action)}]` });
    if (isStable(at.getAttribute("id"))) containers.push({ css: `#${CSS.escape(at.getAttribute("id"))}` });
  }
  return { locators, containers: containers.slice(0, 6) };
}

return { page, candidates, itemOf, isPressed, shownBefore, ready() {} };
