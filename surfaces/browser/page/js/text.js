// The page as a person sees it: the tree across shadow roots, visibility and text.

// A cache that lasts for one call from Python, during which the page cannot change.
let memo = null;
function memoized(key, compute) {
  if (!memo) {
    memo = new Map();
    queueMicrotask(() => { memo = null; });
  }
  if (!memo.has(key)) memo.set(key, compute());
  return memo.get(key);
}

const perElement = (compute) => (el) => {
  const known = memoized(compute, () => new Map());
  if (!known.has(el)) known.set(el, compute(el));
  return known.get(el);
};

const cleanText = (text) => text.replace(/[\u00ad\u200b\u200e\u200f]/g, "").replace(/\s+/g, " ").trim();
const fold = (text) => cleanText(text).normalize("NFC").toLowerCase();
// A label without its colon and its mark for a required field.
const foldLabel = (text) => fold(text).replace(/^\* ?|[ :\uff1a*]+$/g, "");

const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host ?? null;

function closest(node, test) {
  for (let at = node; at; at = parentOf(at)) {
    if (at.nodeType === 1 && (typeof test === "string" ? at.matches(test) : test(at))) return at;
  }
  return null;
}

const holds = (outer, node) => outer === document || !!closest(node, (at) => at === outer);

// Not el.children, which a form's field of that name would shadow.
const elementsIn = (el) => [...el.querySelectorAll(":scope>*")];

function childrenOf(node) {
  if (node.shadowRoot) return node.shadowRoot.childNodes;
  if (node.localName === "slot" && node.assignedNodes?.().length) return node.assignedNodes();
  return node.childNodes;
}

// The document and every open shadow root in it.
const trees = () => memoized("trees", () => {
  const found = [document];
  for (const tree of found) {
    const walker = document.createTreeWalker(tree, NodeFilter.SHOW_ELEMENT);
    for (let el; (el = walker.nextNode()); ) if (el.shadowRoot) found.push(el.shadowRoot);
  }
  return found;
});

const all = (selector) => trees().flatMap((tree) => [...tree.querySelectorAll(selector)]);

const BUTTON_TYPES = ["submit", "button", "reset", "image"];
const isButtonInput = (el) => el.localName === "input" && BUTTON_TYPES.includes(el.type);
const isToggle = (el) => el.localName === "input" && (el.type === "checkbox" || el.type === "radio");
const isFrame = (el) => el.localName === "iframe" || el.localName === "frame";

// The element that takes a rich-text editor's typing, if this is one.
function editorOf(el) {
  if (!isFrame(el)) return el.isContentEditable ? el : null;
  const body = el.contentDocument?.body;
  return body?.isContentEditable ? body : null;
}

const isField = (el) =>
  el.localName === "input"
    ? !isButtonInput(el)
    : el.localName === "textarea" || el.localName === "select" || !!editorOf(el);

const isCollapsed = (el, style) =>
  style.overflow !== "visible" && style.display !== "inline" && style.display !== "contents" &&
  el !== document.body && el !== document.documentElement && (!el.clientHeight || !el.clientWidth);

// With `transparent`, opacity 0 counts as visible: such an element may appear on hover, and takes
// clicks.
function visible(el, transparent = false) {
  if (el.localName === "area") return !!imageOf(el);
  const style = getComputedStyle(el);
  if (style.display === "contents") return elementsIn(el).some((child) => visible(child, transparent));
  if (!el.checkVisibility({ visibilityProperty: true, opacityProperty: !transparent })) return false;
  const box = el.getBoundingClientRect();
  if (!box.width || !box.height) {
    // Floated children leave their parent with no height.
    return style.overflow === "visible" && elementsIn(el).some((child) => visible(child, transparent));
  }
  if (isOffPage(box, style)) return false;
  let position = style.position;
  for (let at = parentOf(el); at && position !== "fixed"; at = parentOf(at)) {
    const outer = getComputedStyle(at);
    if (position === "absolute" && outer.position === "static") continue;
    if (isCollapsed(at, outer) || isOffPage(null, outer, at)) return false;
    position = outer.position;
  }
  return true;
}

// Moved off the page's top or left, where no scrolling reaches.
function isOffPage(box, style, el) {
  const { position } = style;
  if (position !== "absolute" && position !== "fixed") return false;
  if (parseFloat(style.left) > -200 && parseFloat(style.top) > -200) return false;
  const { right, bottom } = box ?? el.getBoundingClientRect();
  return right + scrollX <= 0 || bottom + scrollY <= 0;
}

function imageOf(area) {
  const name = area.closest("map")?.name;
  return all("img[usemap]").find((image) => image.useMap === `#${name}` && visible(image));
}

const UNREAD = new Set(["script", "style", "noscript", "template", "head", "textarea", "iframe"]);
const buttonText = (el) => el.value || { submit: "Submit", reset: "Reset" }[el.type] || "";

// The visible text, with a line break at each block's edge. What was typed into a field is not
// text. `skip` leaves elements out, and `onText` is told of each text node in order.
function rawText(node, { skip, onText, transparent } = {}) {
  const cache = skip || onText || transparent ? null : memoized("texts", () => new Map());
  const walk = (el) => {
    let text = cache?.get(el);
    if (text === undefined) cache?.set(el, (text = read(el)));
    return text ?? read(el);
  };
  const read = (el) => {
    const name = el.localName;
    if (UNREAD.has(name) || skip?.(el)) return "";
    if (name === "br") return "\n";
    const style = getComputedStyle(el);
    const display = style.display;
    if (display === "none" || (!transparent && style.opacity === "0")) return "";
    if (isCollapsed(el, style) || isOffPage(null, style, el)) return "";
    const shown = style.visibility === "visible";
    if (name === "input") return shown && isButtonInput(el) && el.type !== "image" ? ` ${buttonText(el)} ` : "";
    if (name === "select") return shown ? ` ${[...el.selectedOptions].map((o) => o.label).join(" ")} ` : "";
    const shut = (name === "details" && !el.open) || style.contentVisibility === "hidden";
    let text = "";
    for (const child of childrenOf(el)) {
      if (shut && child.localName !== "summary") continue;
      if (child.nodeType === 1) text += walk(child);
      else if (child.nodeType === 3 && shown) {
        text += style.whiteSpaceCollapse === "collapse" ? child.data.replace(/\n/g, " ") : child.data;
        onText?.(child);
      }
    }
    return display === "inline" || display === "contents" ? text : `\n${text}\n`;
  };
  const start = node === document ? document.documentElement : node;
  return start ? walk(start).toWellFormed() : "";
}

const textOf = (node, options) => cleanText(rawText(node, options));
const linesOf = (node, options) => rawText(node, options).split("\n").map(cleanText).filter(Boolean).join("\n");

const sourceOf = perElement((el) => el.textContent.toLowerCase().replace(/[\u00ad\u200b\u200e\u200f]/g, ""));

// The innermost elements whose visible text contains the folded text. Working out what is visible
// is the cost of a look, so branches whose source lacks one of the words are not entered.
function containing(wanted, root = document, transparent = false) {
  const words = trees().length > 1 ? [] : wanted.match(/[a-z0-9]+/g) ?? [];
  const buttons = memoized("buttons", () => all("input,option[label]").filter((el) => el.localName === "option" || isButtonInput(el)));
  const caption = (el) => (el.label ?? buttonText(el)).toLowerCase();
  const mayHold = (el) => words.every((word) =>
    sourceOf(el).includes(word) || buttons.some((button) => caption(button).includes(word) && el.contains(button)));
  const options = transparent ? { transparent } : undefined;
  const visit = (el) => {
    if (UNREAD.has(el.localName) || !mayHold(el)) return [];
    // With no words to filter on, prune by the visible text instead.
    if (!words.length && !fold(rawText(el, options)).includes(wanted)) return [];
    const inner = el.localName === "select" ? [] : [...childrenOf(el)].flatMap((child) => (child.nodeType === 1 ? visit(child) : []));
    if (inner.length) return inner;
    return fold(rawText(el, options)).includes(wanted) && isRendered(el, transparent) ? [el] : [];
  };
  const start = root === document ? document.documentElement : root;
  return start && wanted ? visit(start) : [];
}

// Nothing around the element takes its text off the screen.
function isRendered(el, transparent) {
  const boxed = closest(el, (at) => getComputedStyle(at).display !== "contents");
  return !!boxed?.checkVisibility({ opacityProperty: !transparent }) && !closest(parentOf(el), hidesContent);
}

const hidesContent = perElement((el) => {
  const style = getComputedStyle(el);
  return isCollapsed(el, style) || isOffPage(null, style, el);
});

const numbers = new WeakMap();
const elements = new Map();
let lastNumber = 0;

function refOf(el) {
  if (!numbers.has(el)) {
    numbers.set(el, ++lastNumber);
    elements.set(lastNumber, new WeakRef(el));
  }
  return numbers.get(el);
}

function byRef(number) {
  const el = elements.get(number)?.deref();
  return el?.isConnected ? el : null;
}

Object.assign(deskhand, {
  cleanText, fold, foldLabel, parentOf, closest, holds, childrenOf, trees, all, isButtonInput, isToggle,
  isFrame, editorOf, isField, visible, rawText, textOf, linesOf, refOf, byRef, perElement,
});
