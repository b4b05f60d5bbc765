// Runs in the page's own world with the DevTools console's functions: what listens to the focused
// field, itself and from further out. It uses no built-in, since a page may have replaced them.
(() => {
  let el = document.activeElement;
  while (el && el.shadowRoot && el.shadowRoot.activeElement) el = el.shadowRoot.activeElement;
  const own = getEventListeners(el);
  const heard = { typing: !!(own.keydown || own.keypress || own.keyup || own.input), keys: false, leaving: false };
  for (let at = el; at; at = at.parentNode || at.host || at.defaultView) {
    const on = at === el ? own : getEventListeners(at);
    if (on.keydown || on.keypress || on.keyup) heard.keys = true;
    if (on.focusout || (on.blur && at === el)) heard.leaving = true;
    if (at === window) break;
  }
  return heard;
})()
