// Removes the scripts that a finished run's page would run when it is left, since they could store
// something for the next run to find. True if none is left. Runs in the page's own world, with the
// DevTools console's getEventListeners.
(() => {
  const hooks = [[window, "beforeunload"], [window, "pagehide"], [window, "unload"], [window, "visibilitychange"], [document, "visibilitychange"]];
  let clean = true;
  for (let n = 0; n < hooks.length; n++) {
    const target = hooks[n][0];
    const type = hooks[n][1];
    const found = getEventListeners(target)[type];
    if (!found) continue;
    target[`on${type}`] = null;
    for (let m = 0; m < found.length; m++) target.removeEventListener(type, found[m].listener, found[m].useCapture);
    if (getEventListeners(target)[type]) clean = false;
  }
  return clean;
})()
