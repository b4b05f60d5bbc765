// Tells whether typing has opened a list of suggestions under a field.
const { byRef, all, visible, textOf, holds } = deskhand;

let field = null;
let before = new Set();

// What floats, or has items, right below or above the field.
function lists() {
  const box = field.getBoundingClientRect();
  const near = (el) => {
    const other = el.getBoundingClientRect();
    return other.left < box.right && other.right > box.left &&
      (Math.abs(other.top - box.bottom) < 40 || Math.abs(other.bottom - box.top) < 40);
  };
  const offers = (el) => el.matches("ul,ol,table,select,[role=listbox],[role=menu]") ||
    /absolute|fixed/.test(getComputedStyle(el).position) || !!el.querySelector("[onclick],[onmousedown],a,li,:scope>div");
  return all("div,ul,ol,table,select,span,[role]").filter((el) => near(el) && !holds(el, field) && offers(el) && visible(el, true) && textOf(el, { transparent: true }));
}

function watch(ref) {
  field = byRef(ref);
  before = new Set(field ? lists() : []);
  return {};
}

function state() {
  const open = !!field?.isConnected && (field.ariaExpanded === "true" || lists().some((el) => !before.has(el)));
  return { open, still: deskhand.idleSeconds() };
}

return { watch, state };
