// Selects: native ones, and those that scripts draw.
const { all, byRef, refOf, fold, cleanText, textOf, visible, holds, closest, fieldOf, widgetOf, GONE, DISABLED } = deskhand;

const ours = new WeakSet();
const isSelect = (el) => el.localName === "select";
const usable = (option) => !option.matches(":disabled") && !option.hidden && getComputedStyle(option).display !== "none";
const labelsOf = (select) => [...select.selectedOptions].map((option) => cleanText(option.label)).join(", ");

function pick(candidates, text, label, value) {
  const tests = [
    (option) => fold(label(option)) === fold(text),
    (option) => value(option) === text,
  ];
  for (const test of tests) {
    let found = candidates.filter(test);
    const exact = found.filter((option) => cleanText(label(option)) === cleanText(text));
    if (exact.length) found = exact;
    // An option may be listed twice, as a favourite and in its place.
    if (new Set(found.map((option) => value(option) ?? option)).size > 1) {
      return { refuse: ["target_ambiguous", `${found.length} options read "${text}".`] };
    }
    if (found.length) return { option: found[0] };
  }
  return null;
}

// Works out how the options are to be chosen, and gets the select ready for it.
function plan(ref, texts, byKey) {
  const el = byRef(ref);
  if (!el) return GONE;
  const select = fieldOf(el, isSelect);
  if (!select) {
    const native = deskhand.selectBehind(el);
    return native ? { scripted: true, native: refOf(native) } : { scripted: true };
  }
  if (deskhand.isDisabled(select)) return DISABLED;
  if (texts.length > 1 && !select.multiple) return { refuse: ["value_rejected", "The select takes only one option."] };
  const options = [...select.options];
  const wanted = [];
  // A widget that is built around the select keeps a list of its own, and may not hear of changes.
  if (!isSelect(widgetOf(select) ?? select) && holds(widgetOf(select), select)) return { scripted: true, native: refOf(select) };
  const box = widgetOf(select)?.querySelector("input");
  if (box && deskhand.selectBehind(box) === select) return { scripted: true, native: refOf(select) };
  for (const text of texts) {
    const found = pick(options.filter(usable), text, (option) => option.label, (option) => option.value);
    if (!found) {
      if (widgetOf(select) !== select) return { scripted: true, native: refOf(select) };
      if (pick(options, text, (option) => option.label, (option) => option.value)) return { retry: `The option "${text}" is disabled.` };
      return { retry: `The select has no option "${text}".` };
    }
    if (!found.option) return found;
    wanted.push(found.option);
  }
  if (select.multiple) {
    // The first step replaces what the page had selected, and each further one adds its option.
    if (texts.length === 1) wanted.push(...options.filter((option) => option.selected && ours.has(option) && option !== wanted[0]));
    wanted.sort((one, other) => one.index - other.index).forEach((option) => ours.add(option));
  }
  const reply = { ref: refOf(select), indexes: wanted.map((option) => option.index), labels: wanted.map((option) => cleanText(option.label)).join(", ") };
  const wrong = options.filter((option) => option.selected !== wanted.includes(option));
  if (!wrong.length) return { ...reply, done: true };
  if (widgetOf(select) !== select) return reply;
  if (select.multiple || select.size > 1) {
    return { ...reply, clicks: (select.multiple ? wrong : wanted).filter(usable).map(refOf), toggling: select.multiple };
  }
  // One arrow key from the option next to it makes one real change event. Going there key by key
  // would make one for each option on the way, and each might post the form back.
  const [target] = wanted;
  const before = options.slice(0, target.index).findLast(usable);
  const neighbour = before ?? options.slice(target.index + 1).find(usable);
  select.focus();
  if (!byKey || !neighbour || deskhand.focused() !== select) return reply;
  neighbour.selected = true;
  deskhand.arm(select, deskhand.KEY_EVENTS);
  select.addEventListener("input", heard, { capture: true, once: true });
  changed = false;
  return { ...reply, key: before ? "ArrowDown" : "ArrowUp" };
}

let changed = false;
const heard = () => { changed = true; };

// Sets the options where input could not, and says what the select then holds.
async function finish(ref, indexes, how) {
  deskhand.disarm();
  const select = byRef(ref);
  if (!select) return { kept: true };
  const right = () => [...select.options].every((option) => option.selected === indexes.includes(option.index));
  const [count, values] = [select.length, indexes.map((index) => select.options[index]?.value)];
  if (how === "set" || (how === "key" && !changed)) {
    for (const option of select.options) option.selected = indexes.includes(option.index);
    deskhand.fireChange(select);
  }
  await deskhand.tick();
  const chosen = [...select.selectedOptions].map((option) => option.value);
  const kept = !select.isConnected || (select.length === count ? right() : values.every((value) => chosen.includes(value)));
  return { kept, labels: labelsOf(select) };
}

const picked = new WeakMap();

// Compares the native select behind a widget with what is wanted: the texts that it lacks, and the
// widget's button that takes out a choice that is too many.
function behind(ref, texts) {
  const select = byRef(ref);
  if (!select) return null;
  const chosen = [...select.selectedOptions].filter((option) => option.value !== "");
  const optionFor = (text) => pick(chosen, text, (option) => option.label, (option) => option.value)?.option;
  // As in a native multiple select, one step for each option adds to those of the steps before.
  const meant = select.multiple && texts.length === 1 ? [...(picked.get(select) ?? []), ...texts] : texts;
  picked.set(select, [...new Set(meant)]);
  const extra = select.multiple ? chosen.filter((option) => !meant.map(optionFor).includes(option)) : [];
  const face = widgetOf(select) ?? select;
  const remover = extra.flatMap((option) => deskhand.locate(["text", option.label, null], [face])).map((chip) =>
    [chip, chip.parentElement].map((at) => at.querySelectorAll("button,a,[role=button]")).find((found) => found.length === 1)?.[0]).find(Boolean);
  return { lacks: texts.filter((text) => !optionFor(text)), extra: extra.length, remover: remover && refOf(remover), labels: labelsOf(select) };
}

// A list that stays open after a choice would cover what is below it.
function leave(ref) {
  const face = byRef(ref) && widgetOf(byRef(ref));
  if (!face || !holds(face, deskhand.focused())) return null;
  deskhand.focused().blur();
  return deskhand.tick(50);
}

let shownBefore = new Set();
const matching = (text) => deskhand.locate(["text", text, null]);

// Before a scripted select is opened: the same words elsewhere on the page are not its option.
function remember(ref, text) {
  const el = byRef(ref);
  if (!el) return GONE;
  const face = isSelect(el) && widgetOf(el);
  shownBefore = new Set(matching(text).filter((at) => !(face?.ariaExpanded === "true" && holds(face, at))));
  return { open: [el, face].some((at) => at?.ariaExpanded === "true") || (!face && deskhand.roleOf(el) === "listbox") };
}

function offered(ref, text) {
  const el = byRef(ref);
  const ids = `${el?.getAttribute("aria-controls") ?? ""} ${el?.getAttribute("aria-owns") ?? ""}`.split(" ");
  const lists = ids.map((id) => el?.getRootNode().getElementById(id)).filter(Boolean);
  if (el && !isSelect(el) && deskhand.roleOf(el) === "listbox") lists.push(el);
  const mine = (at) => (lists.length ? lists.some((list) => holds(list, at)) : !shownBefore.has(at));
  const value = (at) => at.getAttribute("data-value");
  const options = all("[role=option],[role=menuitem],[role=treeitem],[data-value]").filter((at) => at !== el && visible(at) && mine(at));
  const found = pick(options.filter((at) => lists.length || ![...shownBefore].some((old) => holds(at, old))), text, textOf, value) ??
    pick(matching(text).filter(mine), text, textOf, value);
  if (!found?.option) {
    const box = deskhand.focused();
    const search = box?.localName === "input" && !box.readOnly && !deskhand.isButtonInput(box);
    return found ?? { search: search ? refOf(box) : null };
  }
  if (deskhand.isDisabled(found.option)) return { refuse: ["value_rejected", `The option "${text}" is disabled.`] };
  return { option: refOf(found.option), label: textOf(found.option),
    // Behind a widget, the native select has said that the option is not chosen.
    chosen: !(el && isSelect(el)) && found.option.ariaSelected === "true" && !!closest(found.option, "[aria-multiselectable=true]") };
}

// Does the widget now show the option as its choice?
function shows(ref, optionRef, label) {
  const el = byRef(ref);
  const option = byRef(optionRef);
  if (!el || option?.ariaSelected === "true" || option?.ariaChecked === "true") return true;
  const face = widgetOf(el) ?? el;
  const around = textOf(face, { skip: (at) => at === option }) || !face.parentElement ? face : face.parentElement;
  const texts = [face, ...around.querySelectorAll("*"), around].filter((at) => !(option && holds(option, at)))
    .map((at) => (deskhand.isField(at) ? deskhand.valueOf(at) : textOf(at, { skip: (part) => part === option })));
  const bare = (text) => fold(text).replace(/^[^\p{L}\p{N}]+|[^\p{L}\p{N}]+$/gu, "");
  return texts.some((text) => [text, ...text.split(/[,:]/)].some((part) => bare(part) === bare(label)));
}

// For the live view, whose pictures lack a native select's list.
function at(x, y) {
  const hit = deskhand.elementAt(x, y);
  const frame = [...deskhand.owners].find(([, owner]) => owner === hit);
  if (frame) {
    const origin = deskhand.frameOrigin(hit);
    return { frame: frame[0], x: (x - origin.x) / origin.scale, y: (y - origin.y) / origin.scale };
  }
  if (!hit || !isSelect(hit) || hit.multiple || hit.size > 1 || hit.matches(":disabled")) return {};
  hit.focus();
  const choices = [...hit.options].map((option) => ({ label: cleanText(option.label), selected: option.selected, disabled: !usable(option) }));
  return { ref: refOf(hit), choices };
}

return { plan, finish, behind, leave, remember, offered, shows, at };
