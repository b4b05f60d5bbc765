// Dragging and scrolling.
const { GONE, byRef, holds, isField, pointOf, reveal, widgetOf } = deskhand;

const QUIET_MS = 80;
const LONGEST_SCROLL_MS = 1500;

function faceOf(ref) {
  const el = byRef(ref);
  return el && ((isField(el) && widgetOf(el)) || el);
}

const onScreen = () => deskhand.drawn().then(() => ({}));

// Resolves once nothing has scrolled for a moment. A page hears of scrolling only with a frame.
async function atRest() {
  await onScreen();
  const began = performance.now();
  let last = began;
  const note = () => { last = performance.now(); };
  addEventListener("scroll", note, true);
  while (performance.now() - last < QUIET_MS && performance.now() - began < LONGEST_SCROLL_MS) await deskhand.tick(20);
  removeEventListener("scroll", note, true);
  return {};
}

function show(ref) {
  const el = faceOf(ref);
  if (!el) return GONE;
  reveal(el);
  return atRest();
}

// Where to drop. While `dragging`, what is being dragged may lie over the element.
function dropPoint(ref, dragging) {
  const el = faceOf(ref);
  if (!el) return GONE;
  let point = pointOf(el);
  if (!point && dragging) {
    const { x, y, width, height } = el.getBoundingClientRect();
    const centre = { x: x + width / 2, y: y + height / 2 };
    if (el.getRootNode().elementsFromPoint(centre.x, centre.y).slice(0, 6).some((hit) => holds(el, hit))) point = centre;
  }
  return point ?? { retry: "Something covers the place to drop it." };
}

// A button that comes up where it went down would make a click.
const blockClick = () => deskhand.arm(null, ["click"]);

return { onScreen, atRest, show, dropPoint, blockClick };
