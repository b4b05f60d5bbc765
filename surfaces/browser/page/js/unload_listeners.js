// Whether the page runs a script when it is left. Runs in the page's own world, with the DevTools
// console's getEventListeners.
(() => {
  const on = getEventListeners(window);
  return !!(on.beforeunload || on.pagehide || on.unload || getEventListeners(document).visibilitychange);
})()
