// What takes text without being one plain field: a code or rich-text editor, a grid's cell, and a
// row of one-character boxes.
const {
  ACTIVATED, CELLS, FIELDS, GONE, all, byRef, closest, editorOf, focused, fold, holds, isField, isFrame, isToggle, linesOf,
  parentOf, refOf, takesText, textOf, visible, widgetOf,
} = deskhand;

const LABEL_REACH = 250;
const LEAST_GAP = 10;
const NOT_COPIED = { refuse: ["incomplete_read", "The editor may draw only part of its text, and does not let all of it be selected and copied."] };
const TOOLS = "button,select,[role=toolbar],[role=menubar],[role=button],[aria-hidden=true]";
const boxOf = (el) => el.getBoundingClientRect();
const follows = (first, second) => !!(first.compareDocumentPosition(second) & Node.DOCUMENT_POSITION_FOLLOWING);

// An editor that draws its own text takes keys through an element that cannot be seen.
const isKeySink = (el) => (el.localName === "textarea" || !!el.editContext) && el.checkVisibility() && el.tabIndex >= 0 &&
  (!!el.editContext || !visible(el) || boxOf(el).width <= 2 || boxOf(el).height <= 2);
const faceOf = (sink) => closest(parentOf(sink), (el) => boxOf(el).width > 40 && boxOf(el).height > 10);
const sinksIn = (el) => [...el.querySelectorAll("textarea,[role=textbox]")].filter(isKeySink);

function editors() {
  const drawn = all("textarea,[role=textbox]").filter(isKeySink).map(faceOf);
  const rich = all("[contenteditable],iframe").filter((el) => editorOf(el) && !parentOf(el).isContentEditable);
  return [...drawn, ...rich].filter((el) => el && visible(el)).sort((one, other) => (follows(one, other) ? -1 : 1));
}

const labels = new WeakMap();

// The editor that comes next after a label, with no more between them than its tools and a hint.
function after(label) {
  const editor = editors().find((el) => follows(label, el) && !holds(label, el));
  if (!editor || closest(label, "a[href],button") || editors().some((el) => holds(el, label))) return [];
  if (boxOf(label).height && boxOf(editor).top - boxOf(label).bottom > LABEL_REACH) return [];
  const group = closest(label, (el) => holds(el, editor));
  const between = [...group.querySelectorAll("*")].filter((el) =>
    follows(label, el) && follows(el, editor) && !holds(label, el) && !holds(el, editor) && visible(el));
  const isTool = (el) => closest(el, TOOLS) || getComputedStyle(el).cursor === "pointer";
  const hasWords = (el) => [...el.childNodes].some((node) => node.nodeType === 3 && /\p{L}/u.test(node.data));
  const tied = closest(label, "label");
  const mayHint = tied && group.querySelectorAll("label").length === 1 && (!tied.control || !widgetOf(tied.control));
  const interrupts = (el) => el.matches("label,legend,h1,h2,h3,h4,th") || (!isTool(el) && (takesText(el) || (hasWords(el) && !mayHint)));
  if (between.some(interrupts)) return [];
  labels.set(editor, deskhand.declaredLabels(label)[0] ?? textOf(label));
  return [editor];
}

function boxesFrom(el) {
  const isBox = (at) => at.localName === "input" && takesText(at) && visible(at) && (at.maxLength === 1 || at.offsetWidth < 70);
  const first = isBox(el) ? el : [...el.querySelectorAll("input")].find(isBox);
  for (let group = first && parentOf(first), depth = 0; group && depth < 4; group = parentOf(group), depth++) {
    const boxes = [...group.querySelectorAll("input")].filter((at) => isBox(at) && Math.abs(boxOf(at).top - boxOf(first).top) < 5);
    if (boxes.length > 3 && boxes[0] === first) return boxes;
  }
  return null;
}

const filledBoxes = new WeakMap();
const filledText = new WeakMap();

// What kind of thing the element is, and the parts that take the text.
function plan(ref, text) {
  const el = byRef(ref);
  if (!el) return GONE;
  const boxes = boxesFrom(el);
  if (boxes && !closest(boxes[0], CELLS)?.nextElementSibling?.querySelector("input:not([maxlength='1'])")) {
    const characters = [...([...text].length > boxes.length ? text.replace(/[\s-]/g, "") : text)];
    if (characters.length !== boxes.length) {
      return { refuse: ["value_rejected", `The field has ${boxes.length} boxes, and the value has ${characters.length} characters.`] };
    }
    filledBoxes.set(el, boxes).set(boxes[0], boxes);
    return { boxes: boxes.map(refOf), characters };
  }
  if (isField(el)) return {};
  const sinks = sinksIn(el);
  if (sinks.length === 1 && !el.querySelector(CELLS)) return { sink: refOf(sinks[0]) };
  const cell = closest(el, CELLS);
  // A click on a link or a button would do more than open an editor.
  const isPlain = cell && !closest(el, "a[href],button") && !cell.querySelector(`${ACTIVATED},${FIELDS},table`);
  return isPlain && deskhand.scripted() && !deskhand.isColumnHeader(cell) ? { cell: refOf(cell) } : {};
}

function focusOn(ref) {
  const el = byRef(ref);
  if (!el) return GONE;
  if (el.readOnly || deskhand.isDisabled(el)) return deskhand.DISABLED;
  el.focus();
  if (el.localName === "input") el.select();
  return focused() === el ? {} : { retry: "The field does not take the focus." };
}

function clipboard(sink, type, text = "") {
  const clipboardData = new DataTransfer();
  if (text) clipboardData.setData("text/plain", text);
  const handled = !sink.dispatchEvent(new ClipboardEvent(type, { clipboardData, bubbles: true, cancelable: true, composed: true }));
  return { handled, text: clipboardData.getData("text/plain") };
}

// Pasted text is neither indented nor completed. False if the editor leaves pasting to the browser.
const paste = (ref, text) => !!byRef(ref) && clipboard(byRef(ref), "paste", text).handled;

// The selected text, as the editor would copy it. That includes the lines that it has not drawn.
async function copied(ref, sinkRef) {
  const [el, sink] = [byRef(ref), byRef(sinkRef)];
  if (!el || !sink) return null;
  const text = (clipboard(sink, "copy").text || sink.value || "").replace(/\r\n/g, "\n");
  filledText.set(el, text);
  sink.blur();
  // Editors draw on the next frame.
  await deskhand.tick(50);
  return text;
}

function drawnText(face) {
  const isGutter = (el) => /^[\d\s]+$/.test(el.textContent) && (el.ariaHidden === "true" || getComputedStyle(el).textAlign === "right");
  return linesOf(face, { skip: isGutter });
}

function isPartOf(whole, drawn) {
  const folded = fold(whole);
  return drawn.split("\n").every((line) => folded.includes(fold(line)));
}

// Undefined for an element that is none of ours.
function valueOf(el) {
  if (filledBoxes.has(el)) return filledBoxes.get(el).map((box) => box.value).join("");
  const isDrawn = (filledText.has(el) && el.matches("[role=textbox]")) ||
    (!isField(el) && !isFrame(el) && sinksIn(el).some((sink) => faceOf(sink) === el || filledText.has(el)));
  if (!isDrawn) return undefined;
  const [drawn, whole] = [drawnText(el), filledText.get(el)];
  return whole && drawn && isPartOf(whole, drawn) ? whole : drawn;
}

// An editable element may draw only some of its text too, and keep room for the rest in empty boxes.
const hasGap = (el) => el.matches("[role=textbox]") && [...el.querySelectorAll(":is(div,span)[style]:empty")]
  .some(({ localName, style }) => parseFloat(style.height) > LEAST_GAP || (localName === "span" && parseFloat(style.width) > LEAST_GAP));

const hasFixedPitch = (el) => /mono|courier|consolas|menlo|monaco/i.test(getComputedStyle(el).fontFamily);

// A page may keep a hidden textarea in any box, to copy from. An editor's lines keep their spaces.
const looksLikeEditor = (face) => labels.has(face) || (!face.querySelector(CELLS) && [...face.querySelectorAll("div,pre")]
  .some((el) => hasFixedPitch(el) || getComputedStyle(el).whiteSpaceCollapse !== "collapse"));

// If the element shows no more and no less than an editor that may not draw all of its text: the
// editor, and what takes its keys.
function partlyDrawn(el) {
  const isShown = (face) => face === el || ((holds(el, face) || holds(face, el)) && drawnText(el) === drawnText(face));
  for (const sink of all("textarea,[role=textbox]:not(input)")) {
    const face = isKeySink(sink) ? faceOf(sink) : sink.localName !== "textarea" && sink;
    if (face && isShown(face) && (face === sink ? hasGap(face) || (face.isContentEditable && hasFixedPitch(face)) : looksLikeEditor(face))) return { face, sink };
  }
  return null;
}

const drawsPart = (ref) => !!byRef(ref) && hasGap(byRef(ref));

// Gives the focus to such an editor, so that its text can be selected. A large table, whose text a
// look leaves out too, gives it at once.
function openToCopy(ref) {
  const el = byRef(ref);
  if (!el) return GONE;
  const { face, sink } = partlyDrawn(el) ?? {};
  if (!sink) return el.querySelector(CELLS) ? { text: el.innerText.toWellFormed() } : GONE;
  sink.focus({ preventScroll: true });
  return focused() === sink ? { face: refOf(face), sink: refOf(sink) } : NOT_COPIED;
}

// What was copied is the whole only if it holds all that is drawn.
async function wholeText(ref, sinkRef) {
  const text = await copied(ref, sinkRef);
  if (text === null || !byRef(ref)) return GONE;
  const face = byRef(ref);
  if (isPartOf(text, drawnText(face))) return { text: text.toWellFormed() };
  return ref === sinkRef && !hasGap(face) ? { text: linesOf(face) } : NOT_COPIED;
}

const valueNow = (ref) => (byRef(ref) ? deskhand.valueOf(byRef(ref)) : null);

let cellBox = null;
const overlaps = (one, other) => one.left < other.right && other.left < one.right && one.top < other.bottom - 1 && other.top < one.bottom - 1;

// The field that has opened in the cell or over it.
function cellEditor(ref) {
  const cell = byRef(ref);
  if (cell) cellBox = boxOf(cell);
  const isOpen = (el) => el && isField(el) && !isToggle(el) && widgetOf(el) === el && visible(el) && cellBox && overlaps(boxOf(el), cellBox);
  const field = [focused(), ...(cell?.querySelectorAll(FIELDS) ?? [])].find(isOpen);
  if (field?.localName === "select") return { refuse: ["value_rejected", "The cell opens a list. Click it, and then use select."] };
  return field ? { field: refOf(field) } : {};
}

// Ends an edit that Enter has not. Gives the cell's text, or null if the cell was drawn anew.
async function closeCell(ref, fieldRef) {
  const isOpen = () => byRef(fieldRef) && visible(byRef(fieldRef)) && overlaps(boxOf(byRef(fieldRef)), byRef(ref) ? boxOf(byRef(ref)) : cellBox);
  await deskhand.tick(30);
  if (isOpen()) byRef(fieldRef).blur();
  for (let tries = 0; tries < 20 && isOpen(); tries++) await deskhand.tick(50);
  if (isOpen()) return { refuse: ["value_rejected", "The cell's editor stays open, so the grid has not taken the value."] };
  await deskhand.tick(30);
  const cell = byRef(ref) ?? closest(deskhand.elementAt(cellBox.x + cellBox.width / 2, cellBox.y + cellBox.height / 2), CELLS);
  return { value: cell ? textOf(cell) : null };
}

return { editors, after, labels, plan, focusOn, paste, copied, partlyDrawn, drawsPart, openToCopy, wholeText, valueOf, valueNow, cellEditor, closeCell, ready() {} };
