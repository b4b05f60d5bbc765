// Records a person's actions. Typing reaches the page; the rest is held for the engine to run as
// steps.

const { all, closest, editorOf, isControl, isToggle, observe, parentOf, valueOf } = deskhand;

// A second click may still make a double click of the first.
const DOUBLE_CLICK_MS = 300;
const POINTER = ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "dblclick", "contextmenu", "auxclick"];
const DRAG_PIXELS = 10;
const chosen = new WeakMap();
let queue = [];
let heldUntil = 0;
// "hold", "pass", or "drop": the engine has had its turn, and the page is not yet watched again.
let mode = "pass";
let clicksLeft = Infinity;
let pressedAt = null;
let dragged = false;
let wheel = null;

function stop(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

function note(action, el, text = "", to = undefined) {
  if (mode === "hold") queue.push({ action, item: observe.itemOf(el), text, to: to && observe.itemOf(to) });
}

const meantBy = (hit) => closest(hit, observe.isPressed) ?? hit;

// True for the events that end a drag, which is then no click.
function endsDrag(event, hit) {
  if (event.type === "pointerdown") [pressedAt, dragged] = [{ hit, x: event.clientX, y: event.clientY }, false];
  if (event.type === "pointerup" && pressedAt) {
    const [from, to] = [pressedAt.hit, deskhand.elementAt(event.clientX, event.clientY)].map((el) => el && meantBy(el));
    dragged = to && from !== to && Math.hypot(event.clientX - pressedAt.x, event.clientY - pressedAt.y) > DRAG_PIXELS;
    if (dragged) note("drag", from, "", to);
    pressedAt = null;
  }
  return dragged && event.detail > 0;
}

const pageLength = () => document.getElementsByTagName("*").length;

function onWheel(event) {
  if (!event.isTrusted || mode !== "hold") return;
  wheel ??= { over: event.composedPath()[0], pixels: 0, length: pageLength() };
  wheel.pixels += event.deltaY;
}

// Steps scroll to their targets by themselves, so the wheel matters only if it made the page longer.
function noteWheel() {
  if (wheel && !queue.length && pageLength() <= wheel.length) return;
  if (wheel?.over.isConnected && pageLength() > wheel.length) {
    queue.unshift({ action: "scroll", item: observe.itemOf(wheel.over), text: String(Math.round(wheel.pixels)) });
  }
  wheel = null;
}

function fieldAt(el) {
  const label = closest(el, "label");
  return closest(el, isControl) ?? (label?.control && isControl(label.control) ? label.control : null);
}

// The menu title to hover over, if the element appeared only after the last observation.
function menuOver(el) {
  if (observe.shownBefore.has(el)) return null;
  for (let at = parentOf(el), depth = 0; at && depth < 5; at = parentOf(at), depth++) {
    if (at.matches("body,form")) return null;
    const title = [at, at.firstElementChild].find((one) => one && observe.shownBefore.has(one));
    if (title) return isControl(title) ? null : title;
  }
  return null;
}

function onPointer(event) {
  const hit = event.composedPath()[0];
  if (!event.isTrusted || event.button === 1 || hit.nodeType !== 1) return;
  if (event.button === 2 && mode !== "pass") {
    if (event.type === "contextmenu") note("right_click", fieldAt(hit) ?? meantBy(hit));
    return stop(event);
  }
  if (mode === "pass") {
    // Later, so that the click that a label passes on to its field still gets there.
    if (event.type === "click" && --clicksLeft === 0) setTimeout(() => { mode = "drop"; });
    return;
  }
  const field = fieldAt(hit);
  const toggle = field && (isToggle(field) || field.ariaChecked !== null);
  if (field && !toggle && field.type !== "file" && !field.readOnly) return;
  stop(event);
  if (endsDrag(event, hit) || event.type !== "click") return;
  const el = field ?? meantBy(hit);
  if (event.detail > 1) {
    const last = queue.at(-1);
    if (last?.action === "click" && !["button", "link"].includes(last.item.role)) last.action = "double_click";
    return;
  }
  const menu = !field && el !== hit.ownerDocument.body && observe.isPressed(el) && menuOver(el);
  if (menu) note("hover", menu);
  // While its own click is under way, a checkbox already shows the state that it is going to.
  const on = toggle && (hit === field && isToggle(field) ? field.checked : valueOf(field) !== "true");
  const pressed = el.matches("a[download]") ? "download" : "click";
  note(toggle ? (on || field.type === "radio" ? "check" : "uncheck") : field?.type === "file" ? "upload" : pressed, el);
  heldUntil = performance.now() + DOUBLE_CLICK_MS;
}

function onKey(event) {
  const el = event.composedPath()[0];
  if (!event.isTrusted || mode === "pass" || el.nodeType !== 1) return;
  const saves = (event.ctrlKey || event.metaKey) && event.key === "s";
  // On a button or a link, Enter makes a click.
  if (!saves && !(event.key === "Enter" && el.localName === "input" && isControl(el))) return;
  stop(event);
  if (!event.repeat) note("press", el, saves ? "Control+s" : "Enter");
}

function onInput(event) {
  const el = event.composedPath()[0];
  if (mode === "pass" || el.nodeType !== 1) return;
  if (el.localName !== "select") {
    const field = event.isTrusted && event.type === "input" && fieldAt(el);
    if (field && !isToggle(field) && field.type !== "file") note("fill", field, valueOf(field));
    return;
  }
  const before = chosen.get(el);
  if (before === undefined) return;
  stop(event);
  if (el.selectedIndex !== before) note("select", el, valueOf(el));
  el.selectedIndex = before;
}

function listen() {
  for (const type of POINTER) addEventListener(type, onPointer, true);
  addEventListener("keydown", onKey, true);
  // Not passive, so that it is heard before the page has moved under the pointer.
  addEventListener("wheel", onWheel, { capture: true, passive: false });
  // These two do not all leave a shadow root.
  for (const tree of [window, ...deskhand.trees().slice(1)]) {
    for (const type of ["input", "change"]) tree.addEventListener(type, onInput, true);
  }
}

const edited = new WeakMap();

// An editor in a frame is a field of this page, and its events stay in its own.
function noteEditors() {
  for (const frame of all("iframe").filter(editorOf)) {
    const text = valueOf(frame);
    if (edited.has(frame) && edited.get(frame) !== text && document.activeElement === frame) {
      const last = queue.findLastIndex((gesture) => gesture.action === "fill") + 1;
      queue.splice(last, 0, { action: "fill", item: observe.itemOf(frame), text });
    }
    edited.set(frame, text);
  }
}

function drain() {
  if (document.body?.isContentEditable && window !== top) return [];
  listen();
  mode = "hold";
  noteEditors();
  noteWheel();
  for (const select of all("select")) chosen.set(select, select.selectedIndex);
  if (performance.now() < heldUntil) return [];
  return queue.splice(0);
}

// With `clicks`, only so many get through: a person's second click must not send a form again.
function pass(clicks) {
  mode = "pass";
  clicksLeft = clicks ?? Infinity;
  queue = [];
}

return { drain, pass };
