// Prepares elements for trusted input, and checks where the input landed. A function that cannot
// continue returns {retry: reason} or {refuse: [code, reason]}.

const GONE = { retry: "The element was replaced." };
const COVERED = { retry: "Something covers the element." };
const DISABLED = { retry: "The element is disabled." };
const POINTER_EVENTS = ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "dblclick", "contextmenu"];
const KEY_EVENTS = ["keydown", "keypress", "beforeinput"];
const GUARD_MS = 60000;
let guard = null;
let lastField = null;

// The page can change between the hit test and the event. This listener is the window's first, so
// an event that lands on anything else is stopped before the page hears of it.
function inspect(event) {
  if (!guard || !event.isTrusted || !guard.events.includes(event.type)) return;
  if (performance.now() > guard.until) return void (guard = null);
  const hit = event.composedPath()[0];
  const right = !!guard.el && !guard.missed && hit.nodeType === 1 && reaches(guard.el, hit);
  if (right) {
    guard.landed = true;
    if (event.type === guard.last) Object.assign(guard, { events: [], complete: true });
    return;
  }
  guard.missed ||= !guard.landed;
  guard.strayed = true;
  event.preventDefault();
  event.stopImmediatePropagation();
}

function arm(el, events, last) {
  // Add the listeners again, since document.open() drops them. Duplicates are ignored.
  listen();
  const box = el?.getBoundingClientRect();
  guard = { el, events, last, box, until: performance.now() + GUARD_MS };
}

let listeningTo = null;

function listen() {
  // A pop-up's first page takes over the blank one's window, listeners and all. Chromium then
  // skips the capture phase until a listener for it is added anew.
  if (listeningTo !== document) addEventListener("deskhand", () => {}, true);
  listeningTo = document;
  for (const type of [...POINTER_EVENTS, ...KEY_EVENTS]) addEventListener(type, inspect, true);
  addEventListener("input", noteInput, true);
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, notePress, true);
  for (const type of ["keyup", "message"]) addEventListener(type, onWakeEvent, true);
}

// Lets the page's own zero-delay timers run first, such as the one that posts a form back.
const tick = (ms = 0) => (ms || scripted() ? new Promise((resolve) => setTimeout(resolve, ms)) : null);

function focused() {
  let el = document.activeElement;
  while (el?.shadowRoot?.activeElement) el = el.shadowRoot.activeElement;
  return el;
}

// `last` is the event that completes the gesture; null for a hover.
function aim(ref, last, scroll) {
  const el = byRef(ref);
  if (!el) return GONE;
  if (last && isDisabled(el)) return DISABLED;
  const face = (isField(el) && widgetOf(el)) || el;
  if (scroll) reveal(face);
  const point = pointOf(face);
  if (!point) return COVERED;
  if (last) arm(face, POINTER_EVENTS, last);
  lastField = null;
  return point;
}

// A child frame's point in this frame's coordinates.
function toParentPoint(id, { x, y }) {
  const owner = owners.get(id);
  if (!owner?.isConnected) return GONE;
  const origin = frameOrigin(owner);
  const point = { x: origin.x + x * origin.scale, y: origin.y + y * origin.scale };
  return elementAt(point.x, point.y) === owner ? point : COVERED;
}

// Called in the window's other frames, so that they discard a click that strays into them.
const blockPointer = () => arm(null, POINTER_EVENTS);

function disarm() {
  const { el, box, landed, strayed, complete } = guard ?? {};
  guard = null;
  const now = strayed && !complete && el?.isConnected ? el.getBoundingClientRect() : null;
  const slipped = !!now?.width && (now.x !== box.x || now.y !== box.y);
  return { landed: !!landed, strayed: !!strayed, slipped, known: !!el };
}

async function landed(ms) {
  const verdict = disarm();
  await tick(ms);
  return verdict;
}

// The field that an element stands for: itself, a label's control, or the one field inside it.
function fieldOf(el, test = isControl) {
  if (test(el)) return el;
  const control = closest(el, "label")?.control;
  if (control && test(control)) return control;
  const inside = [...el.querySelectorAll("*")].filter((at) => test(at) && widgetOf(at));
  return inside.length === 1 ? inside[0] : null;
}

const SET_WHOLE = ["date", "time", "datetime-local", "month", "week", "color", "range"];
const takesText = (el) => isField(el) && el.localName !== "select" && !isToggle(el) && el.type !== "file";

function fireChange(el) {
  el.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  el.dispatchEvent(new Event("change", { bubbles: true }));
}

function selectContent(el) {
  if (!el.isContentEditable) return el.select();
  el.ownerDocument.getSelection().selectAllChildren(el);
}

// The browser would send such a character as "&#28450;", and the app would store just that.
function isGarbled(field, text) {
  const form = field.name && field.form;
  if (!form || document.characterSet === "UTF-8" || form.hasAttribute("accept-charset")) return false;
  if (scripted() && !form.hasAttribute("action")) return false;
  // A link's query is encoded as a form's fields are.
  const link = document.createElement("a");
  link.href = `http://localhost/?${text.replace(/[\0-\x7f]/g, "")}`;
  return link.search.includes("%26%23");
}

const beforeFill = new WeakMap();

// Focuses a field with its content selected, so that typing replaces it. A second try has a `pause`.
async function openField(ref, text, pause) {
  const target = byRef(ref);
  if (!target) return GONE;
  const field = fieldOf(target, takesText);
  // For what is `unfit`, editors.js may know another way.
  if (!field) return { unfit: "The element is not a field that takes text." };
  const face = widgetOf(field) ?? field;
  const el = editorOf(face) ?? field;
  if (isDisabled(field)) return DISABLED;
  const reply = { ref: refOf(face.localName === "label" ? field : face), scripted: scripted() };
  if (el.readOnly) return { ...reply, readOnly: true, same: el.value === text };
  if (el.localName === "input" && /[\r\n]/.test(text)) {
    return { refuse: ["value_rejected", "The value has a line break, and the field holds one line."] };
  }
  if (el.maxLength >= 0 && text.length > el.maxLength && el.type !== "number") {
    const reason = `The field holds ${el.maxLength} characters, and the value has ${text.length}.`;
    return el.maxLength === 1 ? { unfit: reason } : { refuse: ["value_rejected", reason] };
  }
  if (el.autocomplete === "one-time-code" && el.offsetWidth < 70 && text.length > 1 && deskhand.scripted() &&
    el.parentElement.parentElement.querySelectorAll("input").length >= text.length) return { unfit: "The field is one of several boxes." };
  if (isGarbled(field, text)) {
    return { refuse: ["value_rejected", `The form is sent in ${document.characterSet}, which lacks a character of the value.`] };
  }
  if (el.isContentEditable) {
    // If the editor took text for a command, such as "- " for a list, typing again cannot undo it.
    if (pause && beforeFill.get(el) !== el.innerHTML && !fold(linesOf(el)).includes(fold(text))) {
      return { refuse: ["value_rejected", "The editor did not keep the text as it was typed, and may have made formatting of it."] };
    }
    beforeFill.set(el, el.innerHTML);
    reply.rich = true;
  }
  if (isFrame(face)) face.contentWindow.focus();
  el.focus();
  if (SET_WHOLE.includes(el.type)) {
    // These are typed in parts, in an order that depends on the machine's language.
    const before = el.value;
    el.value = text;
    if (text && !el.value) {
      el.value = before;
      return { refuse: ["value_rejected", `The ${el.type} field takes only a value in ISO 8601 form.`] };
    }
    fireChange(el);
    return { ...reply, set: true };
  }
  // A mask puts the caret where it wants it a moment after the focus.
  if (pause) await tick(pause);
  if (!el.isConnected) return GONE;
  selectContent(el);
  if (!isFrame(face)) {
    if (!holds(focused(), el)) return { retry: "The field does not take the focus." };
    arm(el.isContentEditable ? focused() : el, KEY_EVENTS);
  }
  return { ...reply, suggests: el.ariaAutoComplete !== null || roleOf(el) === "combobox" || el.autocomplete === "off", empty: !el.isContentEditable && !el.value };
}

// Leaves the field, as a person does, so that the page sees the change and may reformat it.
async function closeField(ref, stay) {
  const verdict = disarm();
  const el = byRef(ref);
  if (el && !stay) {
    (editorOf(el) ?? el).blur();
    if (isFrame(el)) window.focus();
    lastField = el;
  }
  await tick();
  return { ...verdict, value: el?.isConnected ? valueOf(el) : null };
}

// Before keys: focuses the element, or else gives back the focus that a fill took away.
function focus(ref) {
  const el = ref === null ? lastField : byRef(ref);
  lastField = null;
  if (ref === null && (!el?.isConnected || (focused() && focused() !== document.body))) return {};
  if (!el) return GONE;
  const field = fieldOf(el) ?? activated(el) ?? el;
  const taker = editorOf(widgetOf(field) ?? field) ?? field;
  if (focused() !== taker) {
    taker.focus();
    if (taker.isContentEditable) taker.ownerDocument.getSelection().modify("move", "forward", "documentboundary");
    else if (typeof taker.selectionStart === "number") taker.setSelectionRange(taker.value.length, taker.value.length);
  }
  const unfocused = taker.ownerDocument === document && !holds(taker, focused());
  return { unfocused, field: taker === focused() && takesText(taker) ? refOf(taker) : null };
}

// Called between the keys of a `type`. Keeps them in the first field until it is full.
async function keepFocus(ref, more) {
  const { strayed } = disarm();
  await tick();
  const el = ref === null ? null : byRef(ref);
  if (more && el && !(el.maxLength > 0 && el.value.length >= el.maxLength)) arm(el, KEY_EVENTS);
  return strayed;
}

function toggleState(ref) {
  const el = byRef(ref);
  if (!el) return GONE;
  const box = fieldOf(el, (at) => isToggle(at) || at.ariaChecked !== null || at.ariaPressed !== null);
  if (!box) return { refuse: ["value_rejected", "The element is not a checkbox or radio button."] };
  const on = isToggle(box) ? box.checked && !box.indeterminate : (box.ariaChecked ?? box.ariaPressed) === "true";
  return { ref: refOf(box), on, radio: roleOf(box) === "radio" };
}

Object.assign(deskhand, {
  GONE, DISABLED, KEY_EVENTS, arm, aim, toParentPoint, blockPointer, disarm, landed, tick, focused, fieldOf, takesText, fireChange,
  openField, closeField, focus, keepFocus, toggleState,
});
