// Receives calls while a window navigates and Chromium holds back commands (see
// during_navigation.py). An F24 key event wakes this script, prompt() fetches the call, and
// deskhandSignal returns the result. The page's own listeners see none of it.

const RELAYED = "deskhand-wake";

async function runPendingCall() {
  const call = prompt(CALL_TOKEN);
  if (!call) return;
  const { path, name, args } = JSON.parse(call);
  let reply = {};
  try {
    const world = path.reduce((outer, id) => outer.owners.get(id).contentWindow.deskhand, deskhand);
    reply = { value: await name.split(".").reduce((owner, key) => owner[key], world)(...args) };
  } catch {
    // A frame of another origin can't be reached from here.
  }
  globalThis.deskhandSignal(CALL_TOKEN + JSON.stringify(reply));
}

function onWakeEvent(event) {
  if (event.type === "message" ? event.data !== RELAYED : event.code !== "F24" || !event.isTrusted) return;
  event.stopImmediatePropagation();
  if (window !== top) top.postMessage(RELAYED, "*");
  else runPendingCall();
}

listen();
