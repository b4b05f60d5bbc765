// Rechecks a field that was filled earlier, and that may since have been hidden or cleared.

const lastInput = new WeakMap();
const lastSeen = new Map();
let pressedAt = Infinity;

function notePress(event) {
  if (event.isTrusted) pressedAt = performance.now();
}

function noteInput(event) {
  const el = event.composedPath()[0];
  if (event.isTrusted && el.matches?.("input,select,textarea")) lastInput.set(el, valueOf(el));
}

function isByInput(field) {
  if (field.type !== "radio" || field.checked) return lastInput.get(field) === valueOf(field);
  // Checking one radio button unchecks the others, and they hear nothing of it.
  return all("input[type=radio]:checked").some((other) =>
    other.name === field.name && other.form === field.form && lastInput.has(other));
}

// How often the page holds this text outside the field, hidden or not.
function echoes(text, field) {
  const wanted = fold(text);
  if (!wanted) return 0;
  const page = memoized("source", () => fold(trees().map((tree) => (tree.body ?? tree).textContent).join(" ")));
  const fields = memoized("values", () => all("input,select,textarea").map((el) => [el, fold(valueOf(el))]));
  return page.split(wanted).length + fields.filter(([el, value]) => el !== field && value === wanted).length;
}

const requestedBetween = (from, to) => performance.getEntriesByType("resource").some((request) =>
  ["fetch", "xmlhttprequest"].includes(request.initiatorType) && request.responseEnd > from && request.startTime < to);

// Stays true once seen, since a search's results may be gone by the time its box is cleared.
const wasEchoed = (field, seen) => (seen.echoed ||= echoes(seen.value, field) > seen.echoes);

// The fields of a line are cleared together, and the list of lines may show only one of them.
const lineWasEchoed = () => memoized("line", () => [...lastSeen].some(([field, seen]) =>
  field.isConnected && field.value !== seen.raw && wasEchoed(field, seen)));

// A hidden editor has no visible text, so it is known by its source. Null if there is no telling.
function hiddenValue(holder, before) {
  if (holder.matches("input,select") || holder.ariaChecked !== null) return valueOf(holder);
  if (holder.localName === "textarea") return getComputedStyle(holder).display === "none" ? null : valueOf(holder);
  if (!before) return null;
  return before.source === sourceIn(holder) ? before.value : sourceIn(holder);
}

const sourceIn = (holder) => (editorOf(holder) ?? holder).textContent;

// A list of one element, or of none if the field is gone.
function recheck(ref) {
  const target = byRef(ref);
  const field = target && (fieldOf(target) ?? (target.ariaChecked !== null ? target : null));
  // A scripted radio button has no known group, so a change to it cannot be explained.
  if (!field || (roleOf(field) === "radio" && !isToggle(field))) return [];
  const before = lastSeen.get(field);
  const face = widgetOf(field);
  const holder = field.localName === "textarea" ? face ?? before?.holder ?? field : field;
  const value = face ? valueOf(holder) : hiddenValue(holder, before);
  if (value === null) return [];
  const now = performance.now();
  const withLine = lineWasEchoed();
  const echoed = !!before && wasEchoed(field, before);
  const seen = before?.value === value ? before : { value, holder, echoes: echoes(value, field) };
  // A look may fall between the answer to a click's request and the script that then clears the field.
  if (before && seen !== before) Object.assign(seen, { taken: echoed || withLine, changed: [Math.min(before.at, pressedAt), now] });
  // Asked anew each time, since a request is listed only once its whole reply has come.
  if (seen.changed) seen.taken ||= requestedBetween(...seen.changed);
  lastSeen.set(field, Object.assign(seen, { at: now, raw: field.value, source: sourceIn(holder) }));
  return [{
    ref, value, role: roleOf(field), names: face ? namesOf(target) : [], box: [0, 0, 0, 0], selectors: [],
    change: isByInput(field) ? "by_input" : seen.changed && (seen.taken ? "taken" : "lost"),
  }];
}
