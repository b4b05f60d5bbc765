// The live view: the socket, who is in control, and what a picture of the screen leaves out.

import { call } from "./api.js";
import { captureInput } from "./input.js";
import { refresh } from "./refresh.js";

const panel = document.getElementById("live");
const part = (name) => document.getElementById(`live-${name}`);
const ON_SCREEN = ["running", "waiting_operator"];
const NORMAL_CLOSE = 1000;

let socket;
let state = {};
let frame = null;
let calling = null;
let shownExtras = "";
// A teaching is its teacher's as soon as its screen is there, so the page takes control for them.
const teaching = panel && "teacher" in panel.dataset;

const connected = () => socket.readyState === WebSocket.OPEN;
const mine = () => state.holder === panel.dataset.user;
const inControl = () => connected() && mine() && state.status === "waiting_operator";

function connect() {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/runs/${panel.dataset.run}/live`);
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.type === "error") return refuse(message.detail);
    if (message.type === "frame") {
      frame = message;
      part("screen").src = `data:image/jpeg;base64,${frame.jpeg}`;
    } else {
      if (state.status === "waiting_operator" && message.status !== state.status) frame = null;
      if (state.status) refresh();
      state = message;
      if (panel.dataset.teacher === panel.dataset.user && state.status === "waiting_operator" && !state.holder) act("claim");
    }
    draw();
  };
  socket.onclose = ({ code }) => {
    // A run in doubt goes on once it is resolved.
    if (code !== NORMAL_CLOSE || state.status === "in_doubt") setTimeout(connect, code === NORMAL_CLOSE ? 5000 : 1000);
    draw();
  };
}

function send(input) {
  if (inControl()) socket.send(JSON.stringify({ epoch: state.epoch, ...input }));
}

function refuse(reason) {
  part("refusal").textContent = reason;
  part("refusal").hidden = !reason;
}

function situation() {
  if (!connected()) return "The connection is lost. Trying again…";
  if (calling === "resume" || calling === "verify") return "Checking the screen…";
  if (inControl() && teaching) return "You are in control. Shift+Esc frees the keyboard.";
  if (inControl()) return "You are in control, and the robot waits. Shift+Esc frees the keyboard.";
  if (mine()) return "The run stops before its next step…";
  if (state.holder) return `${state.holder} is in control.`;
  if (state.status === "running") return "The robot is working. Take control to stop it before its next step.";
  return "The run waits for somebody to take control.";
}

function draw() {
  panel.hidden = !ON_SCREEN.includes(state.status);
  panel.classList.toggle("mine", inControl());
  if (part("state").textContent !== situation()) part("state").textContent = situation();
  for (const button of panel.querySelectorAll("[data-call]")) {
    if (button.dataset.call === "claim") button.disabled = Boolean(state.holder) || !state.status;
    else button.hidden = !mine();
  }
  for (const button of panel.querySelectorAll("[data-send]")) {
    button.hidden = !frame?.url; // a desktop has no pages
    button.disabled = !inControl();
  }
  part("window").hidden = !frame;
  part("address").textContent = [frame?.title, frame?.url].filter(Boolean).join(" · ");
  const gained = part("keys").disabled && inControl() && frame;
  part("keys").disabled = !(inControl() && frame);
  if (gained) part("keys").focus({ preventScroll: true });
  drawExtras(inControl() ? frame?.dialog : null, (inControl() && frame?.choices) || []);
}

function drawExtras(dialog, choices) {
  const extras = JSON.stringify([dialog ?? null, choices]);
  if (extras === shownExtras) return;
  shownExtras = extras;
  const hadFocus = part("stage").contains(document.activeElement);
  part("dialog").hidden = !dialog;
  part("choices").hidden = !choices.length;
  part("choices").replaceChildren(...choices.map(optionButton));
  if (dialog) {
    const [answer, accept, dismiss] = part("dialog").elements;
    part("dialog-text").textContent = dialog.text || "Leave this page?";
    answer.hidden = dialog.kind !== "prompt";
    answer.value = dialog.default;
    dismiss.hidden = dialog.kind === "alert";
    (answer.hidden ? accept : answer).focus();
  } else if (choices.length) {
    part("choices").children[Math.max(0, choices.findIndex((choice) => choice.selected))].focus();
  } else if (hadFocus) {
    part("keys").focus({ preventScroll: true });
  }
}

function optionButton(choice, index) {
  const button = document.createElement("button");
  button.textContent = choice.label || "(blank)";
  button.disabled = choice.disabled;
  button.ariaCurrent = String(choice.selected);
  button.onclick = () => send({ type: "choose", index });
  return button;
}

function onOptionKey(event) {
  const options = [...part("choices").querySelectorAll("button:enabled")];
  const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (move) options[options.indexOf(event.target) + move]?.focus();
  else if (event.key === "Escape") send({ type: "key", key: "Escape" });
  else return;
  event.preventDefault();
}

function onDialogAnswer(event) {
  event.preventDefault();
  send({ type: "dialog", accept: event.submitter.value === "accept", text: event.target.elements.answer.value });
}

function onButton({ target }) {
  if (target.dataset.send) return send({ type: target.dataset.send });
  const name = target.dataset.call;
  const question = teaching ? "Stop teaching? The steps are kept as a draft." : "End this run?";
  if (name && !calling && (name !== "abort" || confirm(question))) act(name);
}

async function act(name) {
  calling = name;
  refuse("");
  draw();
  try {
    await call(`/api/runs/${panel.dataset.run}/${name}`, name === "claim" ? {} : { epoch: state.epoch });
  } catch (error) {
    refuse(error.message);
  }
  calling = null;
  draw();
}

if (panel) {
  panel.addEventListener("click", onButton);
  part("choices").addEventListener("keydown", onOptionKey);
  part("dialog").addEventListener("submit", onDialogAnswer);
  captureInput({
    screen: part("screen"),
    keys: part("keys"),
    size: () => (inControl() ? frame : null),
    send,
    leave: () => panel.querySelector('[data-call="resume"], [data-call="abort"]').focus(),
  });
  connect();
}
