// What repeats on a page, for observe.js: lists that are no table, and the lines of a grid of fields.
const {
  ROWS, all, closest, controlsIn, isControl, isToggle, parentOf, perElement, roleOf, textOf, visible, widgetOf,
} = deskhand;

const AROUND_THE_CONTENT = "nav,header,footer,aside,menu,select,table,[role=navigation],[role=menu],[role=menubar],[role=tablist]," +
  "[role=listbox],[role=toolbar],[role=grid],[role=table]";
const MENU_WORDS = /nav|menu|pag(er|ina|ing)|crumb|tabs|toolbar|tools|footer|message|error/i;
const MOST_PARTS = 12;
const SAMPLED_RECORDS = 50;

const elementsIn = (el) => [...el.querySelectorAll(":scope>*")];
const classOf = (el) => [...el.classList].find((name) => !/\d|^(odd|even|first|last|active|selected)$/.test(name));
const kindOf = (el) => el.localName + (classOf(el) ? `.${CSS.escape(classOf(el))}` : "");
const entryFieldsIn = (el) => controlsIn(el).filter((field) => !isToggle(field) && widgetOf(field));
const hasOwnText = (el) => [...el.childNodes].some((node) => node.nodeType === 3 && /[\p{L}\p{N}]/u.test(node.data));

// The elements of a record that hold text of their own, outermost first.
const textsIn = (el) => elementsIn(el).filter((child) => !child.matches("button,script,style,dt,label") && visible(child))
  .flatMap((child) => (hasOwnText(child) ? [child] : textsIn(child)));

// The records of a list, with a selector for them. Null for an element that is no list.
const recordsOf = perElement((el) => {
  const children = elementsIn(el);
  const isList = el.matches("ul,ol,[role=list],[role=feed]");
  if (children.length < (isList ? 1 : 2) || el.matches("form,dl,html") || closest(el, AROUND_THE_CONTENT)) return null;
  if ([el, parentOf(el)].some((at) => MENU_WORDS.test(`${at?.id} ${at?.getAttribute("class")}`))) return null;
  const selectorOf = (child) => (child.matches("[role=listitem],[role=article]") ? `[role=${roleOf(child)}]` : child.matches("li,article") ? child.localName : kindOf(child));
  const [selector, alike] = [...Map.groupBy(children, selectorOf)].sort((one, other) => other[1].length - one[1].length)[0];
  const records = alike.filter((child) => visible(child) && textOf(child));
  if (!records.length || records.some((record) => record.querySelector("table") || entryFieldsIn(record).length)) return null;
  // Boxes of one class may as well lay the page out, unless each is built as the first is.
  const shape = (record) => elementsIn(record).slice(0, 2).map(kindOf).join();
  const areCards = () => records.length > 1 && /[.[]|^(article|li)$/.test(selector) && textsIn(records[0]).length > 1 &&
    shape(records[0]) === shape(records[1]);
  return isList || areCards() ? { selector: `:scope > ${selector}`, records } : null;
});

// The parts that a list's records have, each at most once, as { el, css }.
function partsOf(list) {
  const records = recordsOf(list).records.slice(0, SAMPLED_RECORDS);
  const pathTo = (el, record, step) => (el === record ? ":scope" : `${pathTo(el.parentElement, record, step)} > ${step(el)}`);
  const byPlace = (el) => `${el.localName}:nth-of-type(${elementsIn(el.parentElement).filter((at) => at.localName === el.localName).indexOf(el) + 1})`;
  const isSingle = (css) => records.every((record) => record.querySelectorAll(css).length < 2);
  const parts = new Map();
  for (const record of records) {
    for (const el of textsIn(record)) {
      const css = [`:scope ${kindOf(el)}`, pathTo(el, record, kindOf), pathTo(el, record, byPlace)].find(isSingle);
      if (!parts.has(css)) parts.set(css, { el, css, word: classOf(el) });
    }
  }
  // The whole text is kept too, where the parts leave some of it out.
  return { parts: [...parts.values()].slice(0, MOST_PARTS), whole: !parts.size || parts.size > MOST_PARTS || records.some(hasOwnText) };
}

const NUMBERED = /(?<=[-_[.])\d{1,2}(?=$|[-_\].])|(?<=[a-z])\d{1,2}$|\[\]$/i;
const nameOfField = (el) => el.getAttribute("name") ?? "";
const isUnderHeader = (row) => [...(closest(row, "table,[role=grid],[role=table]")?.querySelectorAll(ROWS) ?? [])].slice(0, 3)
  .some((head) => head !== row && head.childElementCount > 1 &&
    (head.matches("thead > tr") || elementsIn(head).every((cell) => roleOf(cell) === "columnheader")));
// A form of labels and fields may have a header too.
const isLabelled = (row) => entryFieldsIn(row).length === 1 && row.childElementCount === 2 && !controlsIn(row.firstElementChild).length;

// The line of a grid of fields that the element stands in.
const lineOf = perElement((el) => {
  const row = closest(el, ROWS);
  if (row && isUnderHeader(row) && entryFieldsIn(row).length && !isLabelled(row)) return row;
  const number = isControl(el) && nameOfField(el).match(NUMBERED)?.[0];
  if (!number) return null;
  const names = (at) => controlsIn(at).map(nameOfField);
  const isOneLine = (at) => new Set(names(at)).size === names(at).length && names(at).every((name) => name.match(NUMBERED)?.[0] === number);
  let line = el;
  while (parentOf(line) && !parentOf(line).matches("form,body") && isOneLine(parentOf(line))) line = parentOf(line);
  return line;
});

// As `LinePlace`, with the line's table in place of its locators.
function placeOf(el) {
  const line = lineOf(el);
  const name = nameOfField(el);
  const quoted = (text) => `"${text.replace(/["\\]/g, "\\$&")}"`;
  const numbered = /\d/.test(name) && NUMBERED.test(name) ? [{ css: `[name=${quoted(name)}]` }] : [];
  for (const key of isControl(el) ? ["name", "placeholder", "aria-label"] : []) {
    const text = el.getAttribute(key);
    if (!text || /[\d']/.test(text)) continue;
    const twins = all(`${el.localName}[${key}=${quoted(text)}]`);
    numbered.push({ xpath: `(//${el.localName}[@${key}='${text}'])[${twins.indexOf(el) + 1}]` });
  }
  const words = line && line !== el ? textOf(line, { skip: (at) => isControl(at) || at.matches("button,label") }) : "";
  const anonymous = !!line && !/\p{L}|\d{3}/u.test(words.replace(/remove|delete/gi, ""));
  if (!line?.matches(ROWS)) return { numbered, anonymous };
  const above = elementsIn(line.parentElement).filter((row, n, rows) => n <= rows.indexOf(line) && visible(row));
  const counts = [(row) => entryFieldsIn(row).length, (row) => row.childElementCount > 1 && row.querySelector("td,[role=gridcell],[role=cell]")];
  const [, start, end] = name.match(/^(\D*)\d+(\D*)$/) ?? [];
  const byName = name && !/\d/.test(name) ? `[name=${quoted(name)}]` : (start ? `[name^=${quoted(start)}]` : "") + (end ? `[name$=${quoted(end)}]` : "");
  return {
    numbered, anonymous, grid: closest(line, "table,[role=grid],[role=table]"), byName,
    numbers: [...new Set(counts.map((counted) => above.filter(counted).length))].filter(Boolean),
  };
}

return { recordsOf, partsOf, lineOf, placeOf, ready() {} };
