// Hides text and fields for a screenshot. The page's tree is not touched: this uses highlights,
// animations and an adopted style sheet, and takes them away again.

const MASK = "deskhand-mask";
const BLANK = { filter: "contrast(0)", backgroundColor: "#000", color: "transparent", textShadow: "none" };
const TYPED_INTO = "input:not([type=submit i],[type=button i],[type=reset i],[type=image i],[type=checkbox i],[type=radio i]),textarea,select," +
  "[contenteditable]:not([contenteditable=false]),[role=textbox],[role=combobox],[role=searchbox]";
const ALWAYS_SECRET = "input[type=password i],input[maxlength='1'],[autocomplete*=password i],[autocomplete*=one-time-code i],[autocomplete*=cc- i]";
const fieldRule = (selector) => `${selector} { filter: contrast(0) !important; background-color: #000 !important; color: #000 !important; transition: none !important; }`;
// This rule forces a full style recalculation, so it is added only if there is text to hide.
const TEXT_RULE = `::highlight(${MASK}) { color: #808080; background-color: #808080; text-shadow: none; }`;
let hiddenFields = TYPED_INTO;
let sheet = null;
let maskedTrees = [];
let animations = [];
let maskObserver = null;
let expiry = 0;

// `values` are regular expressions, made by capabilities/redaction.py. The text nodes are searched
// twice: run together, for a value that is split over them, and apart, for one that must stand alone.
function rangesOf(values) {
  if (!values.length) return [];
  const nodes = [];
  rawText(document, { transparent: true, onText: (node) => nodes.push(node) });
  const ranges = [];
  for (const gap of ["", " "]) {
    const starts = [];
    let whole = "";
    for (const node of nodes) {
      starts.push(whole.length);
      whole += node.data + gap;
    }
    for (const value of values) {
      let first = 0;
      for (const { index: from, 0: match } of whole.matchAll(value)) {
        const to = from + match.length;
        while (starts[first + 1] <= from) first++;
        for (let n = first; starts[n] < to; n++) {
          const range = new Range();
          range.setStart(nodes[n], Math.min(Math.max(from - starts[n], 0), nodes[n].length));
          range.setEnd(nodes[n], Math.min(to - starts[n], nodes[n].length));
          ranges.push(range);
        }
      }
    }
  }
  return ranges;
}

// Finds what to mask. It only reads, since mixing reads and writes would force repeated layouts.
function findMasked(values, queries, frames) {
  const scopes = queries.map((query) => query && scopeOf(query));
  const found = queries.flatMap((query, n) => query?.locators.flatMap((one) => locate(one, scopes[n].roots)) ?? []);
  const shows = (text) => !!text && values.some((value) => text.search(value) >= 0);
  const drawn = (el) => ["::before", "::after"].some((part) => shows(getComputedStyle(el, part).content.replace(/^(none|normal)$/, "")));
  const hidesField = (el) => hiddenFields === TYPED_INTO || el.matches(hiddenFields) || shows(valueOf(el));
  const whole = new Set([
    ...found,
    ...all("*").filter((el) => (isField(el) && !isToggle(el) && !el.parentElement?.isContentEditable && hidesField(el)) ||
      (values.length && (shows(el.localName === "input" ? el.value : el.getAttribute("alt")) || drawn(el) ||
        (el.localName === "svg" && shows(el.textContent))))),
    // A frame that can't be masked from within is hidden whole.
    ...all("iframe,frame,embed,object").filter((el) => !isFrame(el) || !frames.some((id) => owners.get(id) === el)),
  ]);
  for (const el of [...whole]) whole.add((isField(el) && widgetOf(el)) || el);
  const ranges = rangesOf(values);
  for (const el of found) {
    ranges.push(new Range());
    ranges.at(-1).selectNodeContents(el);
  }
  return { found, scopes, whole, ranges };
}

function paint({ whole, ranges }) {
  for (const animation of animations) animation.cancel();
  // A finished animation keeps its style without the cost of redrawing every frame.
  animations = [...whole].filter((el) => !el.matches(hiddenFields)).map((el) => el.animate([BLANK, BLANK], { fill: "both" }));
  for (const animation of animations) animation.persist();
  if (ranges.length && sheet.cssRules.length < 2) sheet.insertRule(TEXT_RULE);
  if (ranges.length) CSS.highlights.set(MASK, ranges.reduce((highlight, range) => highlight.add(range), new Highlight()));
  for (const tree of trees().filter((one) => !maskedTrees.includes(one))) {
    maskedTrees.push(tree);
    tree.adoptedStyleSheets.push(sheet);
    maskObserver.observe(tree, { subtree: true, childList: true, characterData: true, attributes: true });
  }
}

// `frames` are the child frames that mask themselves.
function mask(values, queries, frames, everyField, needsText) {
  unmask();
  hiddenFields = everyField ? TYPED_INTO : ALWAYS_SECRET;
  sheet ??= new CSSStyleSheet();
  sheet.replaceSync(fieldRule(hiddenFields));
  values = values.map((source) => new RegExp(source, "gi"));
  // What the page adds before the picture is taken is masked before it is drawn.
  maskObserver = new MutationObserver(() => paint(findMasked(values, queries, frames)));
  expiry = setTimeout(unmask, 60000);
  const hidden = findMasked(values, queries, frames);
  const text = needsText ? linesOf(document, { skip: (el) => hidden.found.includes(el) || isField(el) }) : "";
  const seen = { frames: framesOf(hidden.scopes), text: text.slice(0, 40000), mayLeaveRoom: window === top && mayLeaveRoom() };
  paint(hidden);
  return seen;
}

// True if the mask was on all the while.
function unmask() {
  const was = !!maskObserver && maskedTrees.every((tree) => tree.adoptedStyleSheets.includes(sheet));
  maskObserver?.disconnect();
  maskObserver = null;
  clearTimeout(expiry);
  for (const animation of animations.splice(0)) animation.cancel();
  CSS.highlights.delete(MASK);
  for (const tree of maskedTrees.splice(0)) tree.adoptedStyleSheets = tree.adoptedStyleSheets.filter((other) => other !== sheet);
  return was;
}

const SMALL_PAGE_ELEMENTS = 600;
const MOST_FILLED = 0.65;

// Whether so much of the window may be plain background that it pays to find out (see content_size.py).
function mayLeaveRoom() {
  const { documentElement: root, body, scrollingElement } = document;
  if (body?.localName !== "body" || !scrollingElement || document.getElementsByTagName("*")[SMALL_PAGE_ELEMENTS]) return false;
  if (scrollingElement.scrollHeight > innerHeight || scrollingElement.scrollWidth > innerWidth) return false;
  const content = new Range();
  content.selectNodeContents(body);
  const { right, bottom } = content.getBoundingClientRect();
  if (right * bottom > MOST_FILLED * innerWidth * innerHeight) return false;
  const styles = [root, body].map((el) => getComputedStyle(el));
  const isPlain = (style) => ["backgroundImage", "boxShadow", "borderStyle", "outlineStyle"].every((name) => style[name] === "none");
  // The body's colour fills the window only if the root has none.
  return styles.every(isPlain) && styles.some((style) => style.backgroundColor === "rgba(0, 0, 0, 0)") &&
    !document.querySelector(":modal,:popover-open");
}

Object.assign(deskhand, { mask, unmask });
