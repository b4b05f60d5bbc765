// Runs in the page's own world with the DevTools console's functions: will it act when it is left?
(() => {
  const on = getEventListeners(window);
  return !!(on.beforeunload || on.pagehide || on.unload || getEventListeners(document).visibilitychange);
})()
