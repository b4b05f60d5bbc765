// The `pager` locator: the control that shows the next part of a list, while there is one.
const {
  CELLS, ROWS, all, cleanText, closest, destinationOf, fold, holds, isDisabled, namesOf, parentOf, perElement, roleOf, textOf, visible,
} = deskhand;

const CONTROLS = "a,button,input[type=submit],input[type=button],input[type=image],[role=button],[role=link],[onclick]";
const TABLES = "table,[role=table],[role=grid],[role=treegrid]";
const PAGERS = "[class*=pager i],[class*=pagina i],[class*=paging i],[id*=pager i],[id*=pagina i],[aria-label*=pagina i]";
const OTHER_WIDGETS = "[class*=calendar i],[class*=datepicker i],[class*=carousel i],[role=tablist],[aria-haspopup=menu],[aria-haspopup=true]";
const MARKED = /(^|[\s_-])(current|active|selected)($|[\s_-])/i;
const PAGE = "page|seite|p[aá]gina|results|entries|posts|items|rows|records";
const NEXT = new RegExp(`^\\W*(go to )?(the )?((${PAGE}) )?(next|older|weiter|nächste|vor|suivante?|siguiente|successiva|avanti|` +
  `volgende|próxim[ao]|seguinte|nästa|neste|næste|następna|далее|следующая|次へ|下一页|下一頁|다음)( \\d+)?( (${PAGE}))?\\W*$`, "u");
const MORE = /^\W*(((load|show|view|see) (\d+ )?more( \p{L}+)?|more (results|entries|items|rows)|mehr (laden|anzeigen)|(voir|afficher|charger) plus|(ver|cargar) más))\W*$/u;
const FAR = /^\W*(go to )?(the )?(first|last|start|end|erste|letzte|anfang|ende)( page| seite)?\W*$/;
const STEP = /^[>\u203a\u2192\u276f\u25b6\u25ba]$/;
const LEAP = /^(\u00bb|>>|\.\.\.|\u2026)$/;
const PAGE_PARAMETER = /page|seite|^pg?$|start|offset|skip|cursor|after|before|^from$|^first$/i;
const RANGE = /\d\s*(?:[-\u2013]|\.\.|to)\s*(\d[\d,.]*)\s*(?:\/|(?:out )?of|von|sur|de)\s*(\d[\d,.]*\+?)|(?:page|seite|p[aá]gina) (\d+) ?(?:\/|of|von|sur|de) ?(\d+\+?)/i;
const SURELY_PAGED_ROWS = 5;

const wordsFor = perElement((el) => [...namesOf(el), textOf(el)].map(fold).filter(Boolean));
const says = (el, pattern) => wordsFor(el).some((words) => pattern.test(words));
const numberOf = (el) => Number(textOf(el).match(/^\[?(\d[\d,.]*)\]?$/)?.[1].replace(/\D/g, ""));
const withParent = (el) => [el, ...(el.parentElement?.childElementCount === 1 ? [el.parentElement] : [])];

function isUsable(el) {
  const isDeadLink = el.localName === "a" && !roleOf(el) && getComputedStyle(el).cursor !== "pointer";
  return !isDeadLink && !isDisabled(el) && getComputedStyle(el).pointerEvents !== "none" &&
    !withParent(el).some((at) => /(^|[\s_-])disabled($|[\s_-])/i.test(at.getAttribute("class") ?? ""));
}

// The widest element around a control that holds little more than a pager.
const groupOf = perElement((el) => {
  let group = el;
  for (let up = 0; up < 4 && parentOf(group) && textOf(parentOf(group)).length < 160; up++) group = parentOf(group);
  return group;
});

const rowsOf = perElement((table) => [...table.querySelectorAll(ROWS)].filter((row) => row.parentElement.closest(TABLES) === table));
const widthOf = perElement((table) => rowsOf(table).reduce((most, row) => Math.max(most, row.childElementCount), 0));
const lengthOf = (list) => (list.matches(TABLES) ? rowsOf(list).length - 1 : list.childElementCount);

function isInRecord(el, list) {
  if (!holds(list, el)) return false;
  if (list.matches(TABLES)) {
    const row = closest(el, (at) => at.matches(ROWS) && at.parentElement.closest(TABLES) === list);
    return !!row && !row.closest("thead,tfoot") && row.childElementCount > 1 && row.childElementCount === widthOf(list);
  }
  const part = closest(el, (at) => parentOf(at) === list);
  return [part?.previousElementSibling, part?.nextElementSibling].some((at) => at?.localName === part.localName && at.className === part.className);
}

// Whether the control stands nearer to another list, and one that is long enough to have pages.
function isAnothers(el, list) {
  const distance = (other) => {
    let steps = 0;
    for (let at = el; !holds(at, other); at = parentOf(at)) steps++;
    const [box, own] = [other.getBoundingClientRect(), el.getBoundingClientRect()];
    // A pager is more often below its list than above it.
    return steps * 1e6 + Math.max(own.top - box.bottom, 3 * (box.top - own.bottom), 0);
  };
  const alike = list.matches(TABLES) ? [] : all(list.localName).filter((other) => list.className && other.className === list.className);
  const tables = all(TABLES).filter((other) => other.querySelector("th,[role=columnheader]") && !other.querySelector("input[type=text],select"));
  return [...tables, ...alike].some((other) => !holds(other, list) && !holds(list, other) && visible(other) &&
    lengthOf(other) >= Math.min(lengthOf(list), SURELY_PAGED_ROWS) && distance(other) < distance(list));
}

// The number of the page that is open, if that is what stands right before this control.
function currentBefore(el) {
  const walker = document.createTreeWalker(groupOf(el), NodeFilter.SHOW_TEXT);
  walker.currentNode = el;
  let node;
  while ((node = walker.previousNode()) && !(/[\p{L}\d]/u.test(node.data) && node.parentElement.getBoundingClientRect().width > 1));
  const number = Number(node && cleanText(node.data).match(/(?:^|[\s[(])(\d[\d,.]*)\W*$/)?.[1].replace(/\D/g, ""));
  if (!number) return null;
  const [cell, own] = [closest(node, CELLS), closest(el, CELLS)];
  if (cell && cell !== own && [...cell.parentElement.children].some((at) => /\p{L}{9}|\d[.,]\d\d\b/u.test(textOf(at)))) return null;
  const control = closest(node, (at) => at.matches(CONTROLS) && !holds(at, el));
  const isMarked = (at) => (at.ariaCurrent && at.ariaCurrent !== "false") || MARKED.test(at.getAttribute("class") ?? "");
  return !control || !isUsable(control) || withParent(control).some(isMarked) || control.href === document.URL ? number : null;
}

function turnsPageByAddress(el) {
  const [to, here] = [URL.parse(destinationOf(el) ?? ""), new URL(document.URL)];
  if (!to) return false;
  const changed = [...to.searchParams].filter(([key, value]) => here.searchParams.get(key) !== value);
  return changed.some(([key]) => PAGE_PARAMETER.test(key)) || /\b(page|seite|p)[/=_-]?\d+\W*(html?)?$/i.test(to.pathname + to.hash);
}

// In any language: a link to this very address, but for a page number that is one higher.
function linksToFollowingPage(el) {
  const [to, here] = [el.matches("a[href]") && URL.parse(el.href), new URL(document.URL)];
  const key = to && [...to.searchParams.keys()].find((name) => /^(page|pg|paged|pageno|page_?number)$/i.test(name));
  if (!key || to.pathname !== here.pathname || Number(to.searchParams.get(key)) !== Number(here.searchParams.get(key) ?? 1) + 1) return false;
  return [...to.searchParams].every(([name, value]) => name === key || here.searchParams.get(name) === value);
}

// "Next" may also lead to a wizard's next step, or to the next record, and neither must be pressed.
function isPager(el) {
  const group = groupOf(el);
  if (closest(el, PAGERS) || says(el, new RegExp(PAGE)) || RANGE.test(textOf(group))) return true;
  if (el.matches("a[href]") && !/^(#$|javascript:)/i.test(el.getAttribute("href"))) return turnsPageByAddress(el);
  const others = [...group.querySelectorAll(CONTROLS)];
  if (others.some((other) => says(other, FAR) || numberOf(other))) return true;
  const posts = el.form && el.type !== "button" && fold(el.form.getAttribute("method") ?? "") === "post";
  return !posts && !others.some((other) => says(other, /^\W*(back|cancel|finish)\W*$/)) && !/\bstep \d/i.test(textOf(document.body));
}

// Some pagers leave "Next" enabled on "Page 3 of 3".
function saysLast(el) {
  const [reached, total] = textOf(groupOf(el)).match(RANGE)?.slice(1).filter(Boolean) ?? [];
  return !!total && reached === total.replace(/[.,]$/, "");
}

function nextFor(root, name) {
  const list = root === document ? null : closest(root, (at) => at.matches(TABLES) && (at === root || root.matches(`${ROWS},${CELLS}`))) ?? root;
  const controls = all(CONTROLS).filter((el) => !(list && isInRecord(el, list)) && !el.querySelector(CONTROLS) && visible(el) && !closest(el, OTHER_WIDGETS));
  const isOurs = (el) => isUsable(el) && !(list && isAnothers(el, list));
  if (name !== "next") return controls.find((el) => wordsFor(el).includes(fold(name)) && isOurs(el) && !saysLast(el));
  const onward = controls.filter((el) => !says(el, FAR));
  const hasStep = onward.some((el) => says(el, NEXT) || says(el, STEP));
  // The following number comes first, since "Next" may skip to the next ten pages.
  const tests = [
    (el) => numberOf(el) > 1 && currentBefore(el) === numberOf(el) - 1,
    (el) => (says(el, NEXT) || says(el, STEP) || el.relList?.contains("next")) && isPager(el) && !saysLast(el),
    (el) => !hasStep && says(el, LEAP) && (currentBefore(el) || (says(el, /[\u00bb>]/) && turnsPageByAddress(el))) && !saysLast(el),
    (el) => (says(el, MORE) && el.ariaExpanded === null) || (says(el, /^\W*more\W*$/) && turnsPageByAddress(el)),
    (el) => !hasStep && linksToFollowingPage(el) && !saysLast(el),
  ];
  return tests.reduce((found, test) => found ?? onward.find((el) => test(el) && isOurs(el)), undefined);
}

// A pager stands beside its list as often as inside it, so `roots` only say which list is meant.
const find = (name, roots) => [...new Set(roots.map((root) => nextFor(root, name)).filter(Boolean))];

return { find, ready() {} };
