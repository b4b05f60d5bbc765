// Answers the queries of one look at this document, and signals when it changes afterwards.

const LOAD_PATIENCE_MS = 1000;
const LARGE_ELEMENTS = 20000;
const SLOW_LOAD_MS = 3000;
const owners = new Map();
const watched = new WeakSet();
let changedAt = -Infinity;
let signalled = true;
let hasScripts = null;
let observer = null;

function watch() {
  observer ??= new MutationObserver(() => {
    changedAt = performance.now();
    if (signalled) return;
    signalled = true;
    // Delayed, or an animated page would cause sixty looks a second.
    setTimeout(() => globalThis.deskhandSignal?.("changed"), 10);
  });
  for (const tree of trees()) {
    if (watched.has(tree)) continue;
    watched.add(tree);
    observer.observe(tree, { subtree: true, childList: true, attributes: true, characterData: true });
  }
  signalled = false;
}

const HANDLERS = "load unload beforeunload pagehide error click dblclick mousedown mouseup mouseover " +
  "mouseenter change input submit focus blur keydown keyup keypress";
const SCRIPTED = `script,[href^="javascript:" i],${HANDLERS.split(" ").map((name) => `[on${name}]`)}`;

// A page with no script can't change by itself, and so needs no watching and no waiting.
function scripted() {
  if (hasScripts !== null) return hasScripts;
  const found = !!document.querySelector(SCRIPTED) || !location.protocol.startsWith("http");
  if (found || document.readyState !== "loading") hasScripts = found;
  return found;
}

// When each document was parsed. One that a script writes into later may never be closed.
const parsedAt = new WeakMap();
const noteParsed = () => parsedAt.has(document) || parsedAt.set(document, performance.now());
if (location.href === "about:blank") parsedAt.set(document, -Infinity);
addEventListener("DOMContentLoaded", noteParsed);

function parsing() {
  if (document.readyState !== "loading") noteParsed();
  return !parsedAt.has(document);
}

const waitForEvent = (type, ms) => new Promise((resolve) => {
  setTimeout(resolve, ms);
  addEventListener(type, () => resolve(tick()), { once: true });
});

// An `onload` may still set the form up, but a slow image is not waited for long.
async function loaded() {
  if (parsing()) await waitForEvent("DOMContentLoaded", LOAD_PATIENCE_MS);
  if (document.readyState !== "interactive") return;
  const styling = [...document.querySelectorAll("link[rel=stylesheet i]")].some((link) => !link.sheet);
  const left = parsedAt.get(document) + LOAD_PATIENCE_MS - performance.now();
  if (left > 0 && (styling || scripted())) await waitForEvent("load", left);
}

function refreshesSoon() {
  const content = document.querySelector("meta[http-equiv=refresh i]")?.content ?? "";
  return parseFloat(content) <= 3 && /[;,]\s*\S/.test(content) && performance.now() < 5000;
}

function elementAt(x, y) {
  let el = document.elementFromPoint(x, y);
  for (let inner; (inner = el?.shadowRoot?.elementFromPoint(x, y)) && inner !== el; ) el = inner;
  return el;
}

// Would input that lands on `hit` go to `el`, and to no other control inside it?
function reaches(el, hit) {
  if (!hit) return false;
  if (holds(el, hit)) return true;
  const control = activated(hit);
  return !!control && control === activated(el) && (hit.control === el || closest(hit, "label")?.control === el || holds(control, el));
}

function boxesOf(el) {
  if (el.localName !== "area") {
    const boxes = [...el.getClientRects()].filter((box) => box.width && box.height);
    return boxes.length ? boxes : elementsIn(el).flatMap(boxesOf);
  }
  const image = imageOf(el).getBoundingClientRect();
  const c = el.coords.split(/[\s,]+/).map(Number);
  const mean = (odd) => c.filter((_, n) => n % 2 === odd).reduce((a, b) => a + b, 0) / (c.length / 2);
  const [x, y] = el.shape.startsWith("circ") ? c : [mean(0), mean(1)];
  return [new DOMRect(image.x + x - 1, image.y + y - 1, 2, 2)];
}

const HIT_POINTS = [[0.5, 0.5], [0.2, 0.5], [0.8, 0.5], [0.5, 0.15], [0.5, 0.85], [0.03, 0.5], [0.97, 0.5]];

function freePoint(el) {
  let shared = null;
  for (const box of boxesOf(el)) {
    const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
    const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
    if (width <= 0 || height <= 0) continue;
    for (const [across, down] of HIT_POINTS) {
      const point = { x: left + width * across, y: top + height * down };
      const hit = elementAt(point.x, point.y);
      if (!reaches(el, hit)) continue;
      const inner = activated(hit);
      // A row's middle may hold its Delete button. A cell that holds just one link means that link.
      if (!inner || inner === el || !holds(el, inner) || textOf(inner) === textOf(el)) return point;
      if (el.querySelectorAll(ACTIVATED).length === 1) shared ??= point;
    }
  }
  return shared;
}

// A point at which the pointer would reach the element, scrolling if need be.
function pointOf(el) {
  let point = freePoint(el);
  for (const block of ["center", "end", "start"]) {
    if (point) break;
    reveal(el, block);
    point = freePoint(el);
  }
  return point;
}

function reveal(el, block = "center") {
  (el.localName === "area" ? imageOf(el) : el).scrollIntoView({ block, inline: "center", behavior: "instant" });
}

const isLarge = (node) => !!node.getElementsByTagName("*")[LARGE_ELEMENTS];

const mayHaveEditor = () => scripted() &&
  all("textarea,[role=textbox]:not(input)").some((el) => el.localName !== "textarea" || (el.checkVisibility() && (!visible(el) || el.offsetWidth <= 2)));

function describe(el, { purpose, selectors = [], inPlace, toRead }, alone) {
  const face = (isField(el) && widgetOf(el)) || el;
  // Walking a table of many thousand rows takes seconds, so the browser's own text stands in. A read
  // of its rows needs not even that.
  const large = el.matches("table,tbody,[role=table],[role=grid]") && isLarge(el);
  let blocked;
  if (isDisabled(el)) blocked = "disabled";
  else if (purpose === "act" && alone && !(inPlace ? freePoint : pointOf)(face)) blocked = "covered";
  const { x, y, width, height } = face.getBoundingClientRect();
  const hovered = blocked === "covered" && !inPlace && closest(elementAt(x + width / 2, y + height / 2), ":hover:not(:root)");
  const around = [el, activated(el), el.form].filter(Boolean);
  return {
    ref: refOf(el), role: roleOf(el), names: large ? declaredLabels(el) : namesOf(el), box: [x, y, width, height], blocked,
    underMenu: (hovered && !holds(hovered, el)) || undefined,
    value: large ? (toRead ? "" : el.innerText.toWellFormed()) : inlineValues().get(el) ?? valueOf(el.localName === "textarea" ? face : el),
    partial: (toRead && (large || (alone && mayHaveEditor() && !!addon("editors")?.partlyDrawn(face)))) || undefined,
    destination: destinationOf(el) ?? undefined,
    selectors: selectors.filter((one) => css(one, () => around.some((at) => closest(at, one)))),
  };
}

function answer(query, scope) {
  const reply = { roots: scope.count, rank: scope.rank };
  if (query.text !== undefined) {
    const wanted = fold(query.text);
    return { ...reply, has: scope.roots.some((root) => !wanted || containing(wanted, root).length > 0) };
  }
  if (query.ref) return { ...reply, matches: [recheck(query.ref)] };
  reply.matches = [];
  for (const locator of query.locators) {
    const found = locate(locator, scope.roots, query.purpose, query.row === undefined ? query.column : undefined).slice(0, 5);
    reply.matches.push(found.map((el) => describe(el, query, found.length === 1)));
    if (reply.matches[0].length) break;
  }
  return reply;
}

// Where a child frame's own coordinates begin, and how they are scaled.
function frameOrigin(owner) {
  const box = owner.getBoundingClientRect();
  const style = getComputedStyle(owner);
  const scale = owner.offsetWidth ? box.width / owner.offsetWidth : 1;
  return {
    x: box.x + (owner.clientLeft + parseFloat(style.paddingLeft)) * scale,
    y: box.y + (owner.clientTop + parseFloat(style.paddingTop)) * scale,
    scale,
  };
}

// For each child frame, null if it is hidden. `inside` lists the scopes that hold it whole.
function framesOf(scopes) {
  const frames = {};
  for (const [id, owner] of owners) {
    if (!owner.isConnected) owners.delete(id);
    frames[id] = !owner.isConnected || !visible(owner) ? null : {
      ...frameOrigin(owner), name: owner.getAttribute("name"), id: owner.id,
      inside: scopes.flatMap((scope, n) => (scope?.roots.some((root) => holds(root, owner)) ? [n] : [])),
    };
  }
  return frames;
}

// What fades or slides in often takes the focus, or gets its content, when it has arrived.
const isEnterAnimation = (animation) => animation.playState === "running" && animation.effect.getComputedTiming().endTime <= 1000 &&
  (animation.transitionProperty ?? "opacity").match(/opacity|transform|height|width|top|left|right|bottom/);

// Seconds since the page last did anything; none while one of its timers is due (see timers.js).
function idleSeconds() {
  const due = scripted() &&
    (!dispatchEvent(new Event("deskhand-timers", { cancelable: true })) || document.getAnimations().some(isEnterAnimation));
  return due ? 0 : Math.min(performance.now() - changedAt, 1e6) / 1000;
}

// Whether the page would be any different for being drawn (see drawing.py).
const needsFrames = () => scripted() || !!document.querySelector("[autofocus],[loading=lazy i],marquee,video") ||
  trees().some((tree) => tree.getAnimations().length);

const twoFrames = (mostMs) => new Promise((resolve) => {
  setTimeout(resolve, mostMs);
  requestAnimationFrame(() => requestAnimationFrame(resolve));
});

// Waits until the page has had its frames, and gives its scripts a moment to act on them.
async function drawn() {
  await twoFrames(SLOW_LOAD_MS);
  if (scripted()) changedAt = performance.now();
}

// The page's timers that have yet to fire, as timers.js lists them.
function timers() {
  let listed = [];
  const hear = (event) => { listed = JSON.parse(event.detail); };
  addEventListener("deskhand-timer-list", hear);
  dispatchEvent(new Event("deskhand-list-timers"));
  removeEventListener("deskhand-timer-list", hear);
  return listed;
}

// Fields that failed the browser's validation since the latest click or key.
let invalidFields = [];
addEventListener("invalid", (event) => void invalidFields.push(event), true);
for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => { invalidFields = []; }, true);

// A script may test validity and go on. Only a form that was stopped puts the focus on the field.
function blockedForm() {
  const field = invalidFields.find((event) => !event.defaultPrevented && event.target === focused())?.target;
  if (!field || field.validity.valid) return null;
  return [namesOf(field)[0]?.replace(/[:\s]+$/, ""), field.validationMessage].filter(Boolean).join(": ");
}

// Did this request for data fail? Some apps answer 404 or 416 for the page after the last.
function hasFailed({ name, initiatorType, responseStatus: status }) {
  const failed = status ? status >= 400 && status !== 404 && status !== 416 : name.startsWith(`${location.origin}/`);
  return failed && ["fetch", "xmlhttprequest"].includes(initiatorType);
}

// A line by its number, or one that a grid may not have drawn, is for rows.js to find.
const needsRows = (query, scope) => query.rowNumber !== undefined || (query.row !== undefined && scripted() &&
  (!scope.count || scope.roots.some((root) => closest(root, "[role=grid],[role=treegrid],[aria-rowcount]"))));

async function look(queries) {
  if (listeningTo !== document) listen();
  await loaded();
  const large = isLarge(document);
  // Python discards this answer, and finding one would lay out the growing page again and again.
  if (large && parsing() && window === top) queries = queries.map(() => null);
  try {
    const scopes = queries.map((query) => query && scopeOf(query));
    const inGrids = [...queries.keys()].filter((n) => queries[n] && needsRows(queries[n], scopes[n]));
    const answers = queries.map((query, n) => (query && !inGrids.includes(n) ? answer(query, scopes[n]) : null));
    const seeking = inGrids.length > 0 && await addon("rows")?.answerAll(queries, inGrids, scopes, answers);
    if (missingAddon && !deskhand[missingAddon]) return { needs: missingAddon };
    const live = scripted() || window !== top;
    if (live) watch();
    return {
      answers, frames: framesOf(scopes), url: document.URL, title: title(),
      large, parsing: parsing(), closing: window.closed, scripted: scripted(), needsFrames: needsFrames(), size: [innerWidth, innerHeight],
      loading: (parsing() && performance.now() < SLOW_LOAD_MS) || refreshesSoon(),
      seeking, scrolledToEnd: inGrids.length > 0 && deskhand.rows.takeScrolledToEnd(), still: idleSeconds(), blockedForm: blockedForm(),
    };
  } catch (error) {
    if (error instanceof Invalid) return { invalid: error.message };
    throw error;
  }
}

// document.open() has dropped every listener.
function rewritten() {
  parsedAt.set(document, performance.now());
  listen();
}

const reload = () => location.reload();
const title = () => document.title.toWellFormed();
const registerFrame = (owner, id) => void owners.set(id, owner);

Object.assign(deskhand, { look, drawn, twoFrames, answer, hasFailed, loaded, reload, rewritten, title, idleSeconds, timers, registerFrame, owners, framesOf, frameOrigin, describe, elementAt, reaches, pointOf, reveal, scripted });
