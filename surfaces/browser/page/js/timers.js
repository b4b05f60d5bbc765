// Tracks the page's timers, and so is installed in the page's own world. A short timer means that
// the page has not settled, and a longer one may still send a commit or fill a list. The resolver
// queries it with events, so nothing is added to the page's globals.
(() => {
  const { apply } = Reflect;
  const { stringify } = JSON;
  const Wrapper = Proxy;
  const Answer = CustomEvent;
  const now = performance.now.bind(performance);
  const cancel = Event.prototype.preventDefault;
  const listen = addEventListener.bind(window);
  const dispatch = dispatchEvent.bind(window);
  const INPUT = /^(click|dblclick|(mouse|pointer|key)(down|up)|keypress|submit|input|change|blur|focusout)$/;
  const pending = { __proto__: null };
  const fired = { __proto__: null };
  let running = null;

  function askIfBusy(event) {
    for (const id in pending) if (pending[id].busyUntil >= now()) apply(cancel, event, []);
  }

  function list() {
    let detail = "";
    for (const id in pending) {
      const { setAt, dueAt, byInput, repeats, isCode } = pending[id];
      const seconds = [(now() - setAt) / 1000, (dueAt - now()) / 1000, now() / 1000];
      // Code that was given as text can't be wrapped, so nothing tells when it has run.
      if (isCode && dueAt + 20 < now()) delete pending[id];
      else detail += `,[${seconds},${stringify(byInput)},${stringify(repeats)}]`;
    }
    dispatch(new Answer("deskhand-timer-list", { detail: `[${detail.slice(1)}]` }));
  }

  function start(original, self, args, isInterval) {
    const task = args[0];
    const delay = +args[1] || 0;
    const depth = running ? running.depth + 1 : 0;
    const isCode = typeof task !== "function";
    // A timer that sets itself again is a clock or a poll.
    const again = isCode ? fired[task] <= now() && now() < fired[task] + 250 : running?.task === task;
    const repeats = again || depth >= 3 || running?.delay === (delay || -1);
    const byInput = !!(running ? running.byInput : window.event?.isTrusted && INPUT.test(window.event.type));
    const counts = !isInterval && !repeats && delay <= 1000;
    const busyUntil = counts ? now() + delay + (isCode ? 20 : 1000) : -1;
    const timer = { setAt: now(), dueAt: now() + delay, busyUntil, byInput, repeats, isCode };
    if (isCode) fired[task] = now() + delay - 5;
    else {
      args[0] = function () {
        if (isInterval) {
          timer.repeats = true;
          timer.dueAt = now() + delay;
        } else delete pending[id];
        running = isInterval ? null : { task, delay, depth, byInput };
        try {
          return apply(task, this, arguments);
        } finally {
          running = null;
        }
      };
    }
    const id = apply(original, self, args);
    pending[id] = timer;
    // Again each time, since document.open() drops all listeners.
    listen("deskhand-timers", askIfBusy);
    listen("deskhand-list-timers", list);
    return id;
  }

  function stop(original, self, args) {
    delete pending[args[0]];
    return apply(original, self, args);
  }

  // A window that was hidden to save drawing is about to be shown (see drawing.py). A page that
  // knew of that might put off loading its data.
  if (document.hidden) {
    const seeming = { hidden: false, webkitHidden: false, visibilityState: "visible", webkitVisibilityState: "visible" };
    for (const name in seeming) Object.defineProperty(document, name, { value: seeming[name], configurable: true });
    listen("visibilitychange", (event) => {
      event.stopImmediatePropagation();
      for (const name in seeming) delete document[name];
    }, { capture: true, once: true });
  }

  window.setTimeout = new Wrapper(setTimeout, { apply: (...call) => start(...call, false) });
  window.setInterval = new Wrapper(setInterval, { apply: (...call) => start(...call, true) });
  window.clearTimeout = new Wrapper(clearTimeout, { apply: stop });
  window.clearInterval = new Wrapper(clearInterval, { apply: stop });
})();
