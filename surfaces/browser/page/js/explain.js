// Why a locator matches an element, in words. A locator is [kind, value, name].

const {
  FIELDS, all, byRef, columnLabel, declaredLabels, fold, foldLabel, impliedLabels, nameOf, roleOf,
  visible, widgetOf,
} = deskhand;

const same = (wanted) => (text) => !!text && (foldLabel(text) || fold(text)) === (foldLabel(wanted) || fold(wanted));
const PLAIN = {
  text: "its whole text is this", placeholder: "its placeholder is this", test_id: "its test id is this",
  css: "the selector fits it", xpath: "the path leads to it",
};

function why(ref, [kind, value, name]) {
  const el = byRef(ref);
  if (!el) return "it is gone now";
  if (kind === "role") {
    if (name === null) return "it has this role";
    return same(name)(nameOf(el)) ? "it has this role and name" : "it has this role, and the name is its text, its title or the text beside it";
  }
  if (kind !== "label") return PLAIN[kind];
  if (declaredLabels(el).some(same(value))) return "the page declares this as its label";
  if (impliedLabels(el).some(same(value))) return "this text stands beside it";
  return same(value)(columnLabel(el)) ? "this text heads its column" : "it follows this text, or stands below it";
}

function hiddenCandidates([kind, value, name]) {
  const labels = (el) => [...declaredLabels(el), ...[...(el.labels ?? [])].map((label) => label.textContent)];
  switch (kind) {
    case "css": return all(value);
    case "label": return all(FIELDS).filter((el) => labels(el).some(same(value)));
    case "text": return all("body *:not(script,style)").filter((el) => !el.childElementCount && same(value)(el.textContent));
    case "role": return all("*").filter((el) => roleOf(el) === value && (name === null || [nameOf(el), el.textContent].some(same(name))));
    default: return [];
  }
}

const hidden = (locator) => hiddenCandidates(locator).some((el) => !visible(el) && !widgetOf(el));

return { why, hidden };
