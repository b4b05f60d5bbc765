// Operates a calendar widget: finds the month shown, the paging buttons and a day's cell.
const { byRef, refOf, all, visible, textOf, fold, closest, parentOf, namesOf, innermost, GONE } = deskhand;

const MONTHS = [...new Set([document.documentElement?.lang || "en", "en"])].flatMap((language) =>
  ["long", "short"].flatMap((month) => Array.from({ length: 12 }, (_, n) => {
    try {
      return [fold(new Date(2001, n, 1).toLocaleString(language, { month })).replace(".", ""), n + 1];
    } catch {
      return ["", 0];
    }
  })));
const monthIn = (text) => MONTHS.find(([name]) => name && fold(text).split(/[^\p{L}\p{N}]+/u).includes(name))?.[1];

// Each [year, month, day] that the text may mean.
function datesIn(text) {
  const parts = (text.match(/\d+/g) ?? []).map(Number);
  const [a, b, c] = parts;
  const month = monthIn(text);
  let dates = [];
  if (month && parts.length === 2) dates = a > 31 ? [[a, month, b]] : [[b, month, a]];
  else if (parts.length === 3) dates = a > 31 ? [[a, b, c]] : [[c, b, a], [c, a, b]];
  return dates.map(([y, m, d]) => [y < 100 ? y + (y < 69 ? 2000 : 1900) : y, m, d])
    .filter(([y, m, d], n) => m >= 1 && m <= 12 && new Date(y, m - 1, d).getDate() === d && !(n && m === d));
}

function plan(ref, text) {
  const field = byRef(ref);
  if (!field) return GONE;
  const box = field.getBoundingClientRect();
  // Only what stands right beside the field and says that it is for dates is ever pressed.
  const beside = innermost(all("a,button,img,input[type=button],input[type=image],span,i").filter((el) => {
    const other = el.getBoundingClientRect();
    if (other.left < box.left || other.left - box.right > 60 || other.top > box.bottom || other.bottom < box.top) return false;
    const words = [...namesOf(el), textOf(el), ...[...el.attributes].map((attribute) => attribute.value)].join(" ");
    return visible(el) && /calend|kalend|\bcal|cal\b|\bdate|datum|pick|\u{1f4c5}|\u{1f5d3}|^\s*(\.\.\.|\u2026)/iu.test(words);
  }));
  return { dates: datesIn(text), openers: [...beside.slice(0, 1), field].map(refOf) };
}

const dayCells = () => innermost(all("td,a,button,span,div,li").filter((el) => /^\s*\d{1,2}\s*$/.test(el.textContent) && visible(el, true)));
const floats = (el) => !!closest(el, (at) => /absolute|fixed/.test(getComputedStyle(at).position));
let standing = new Set();

// Calendars that are there before the picker opens are not its own.
function note() {
  standing = new Set(calendars().filter(({ root }) => !floats(root)).map(({ root }) => root));
  return {};
}

// A picker that opened on focus stays over the form until Tab is pressed. True if one is open; the
// coming Tab is then heard by the page, but takes the focus to no other field.
function dismiss(ref) {
  const field = byRef(ref);
  if (!field || !calendars().some(({ root }) => floats(root) && !root.contains(field))) return false;
  addEventListener("keydown", (event) => event.key === "Tab" && event.preventDefault(), { capture: true, once: true });
  return true;
}

function calendars() {
  const cells = dayCells();
  const found = [];
  for (let start = 0; start < cells.length; start++) {
    let count = 0;
    while (Number(cells[start + count]?.textContent) === count + 1) count++;
    if (count < 28) continue;
    const days = cells.slice(start, start + count);
    let root = closest(days[0], (at) => at.contains(days.at(-1)));
    for (let climbs = 0; root && climbs < 6; climbs++, root = parentOf(root)) {
      const text = textOf(root, { skip: (el) => days.includes(el), transparent: true });
      const [month, year] = [monthIn(text), Number(text.match(/\b(19|20|21)\d\d\b/)?.[0] ?? root.querySelector("input[type=number]")?.value)];
      if (month && year) {
        found.push({ root, days, month, year });
        break;
      }
    }
  }
  return found;
}

const open = () => calendars().filter(({ root }) => !standing.has(root));
const isOpen = () => open().length > 0;

const TURNS = {
  back: /\b(prev|previous|earlier|back)\b|^[<\u2039\u00ab\u2190\u25c0\u25c4]+$/i,
  on: /\b(next|later|forward)\b|^[>\u203a\u00bb\u2192\u25b6\u25ba]+$/i,
};

function pagingButton(root, way, years) {
  for (let climbs = 0; root && climbs < 3; climbs++, root = parentOf(root)) {
    const words = (el) => [...namesOf(el), (el.getAttribute("class") ?? "").replace(/([a-z])([A-Z])|_/g, "$1 $2")];
    const found = innermost([...root.querySelectorAll("a,button,input,th,td,span,div,img")].filter((el) =>
      !/\d/.test(el.textContent) && visible(el, true) && words(el).some((text) => TURNS[way].test(text))));
    const doubled = (el) => words(el).some((text) => /year|^(<<|>>|\u00ab|\u00bb)$/i.test(text));
    // A lone double arrow turns the month.
    if (found.length > 1) return found.find((el) => doubled(el) === years) ?? found[0];
    if (found.length) return found[0];
  }
  return null;
}

let turnedFrom = null;

function next([year, month, day]) {
  const shown = open();
  if (!shown.length) return {};
  const right = shown.find((one) => one.year === year && one.month === month);
  if (right) {
    turnedFrom = null;
    return right.days[day - 1] ? { click: refOf(right.days[day - 1]), last: true } : {};
  }
  const distance = (year - shown[0].year) * 12 + month - shown[0].month;
  if (turnedFrom?.distance === distance && turnedFrom.tries++ % 8) return {};
  if (turnedFrom?.distance !== distance) turnedFrom = { distance, tries: 1 };
  if (turnedFrom.tries > 17) return {};
  const button = pagingButton(shown[0].root, distance < 0 ? "back" : "on", Math.abs(distance) >= 12);
  return button ? { click: refOf(button), last: false } : {};
}

function holds(ref, text) {
  const digits = (value) => fold(value).replace(/\b0+(?=\d)/g, "");
  return digits(byRef(ref)?.value ?? "") === digits(text);
}

return { plan, note, dismiss, isOpen, next, holds };
