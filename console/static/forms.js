// A form with `data-api` sends its fields there as JSON; dots in a field's name nest it.
//   data-method   another method than POST       data-confirm   a question to ask first
//   data-then     where to go, as in /runs/{run_id}       data-show   a secret of the reply to show

import { call } from "./api.js";
import { changedFile, showPreview, withdrawPreview } from "./preview.js";
import { refresh } from "./refresh.js";

const busy = new WeakSet();

function setBusy(form, is) {
  if (is) busy.add(form);
  else busy.delete(form);
  form.ariaBusy = is ? "true" : null;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const { api, method, confirm: question } = form.dataset;
  if (!api) return;
  event.preventDefault();
  if (busy.has(form) || (question && !confirm(question))) return;
  setBusy(form, true);
  form.querySelector(".answer")?.remove();
  try {
    const fields = fieldsOf(form, event.submitter);
    await checkFiles(form);
    const body = form.enctype === "multipart/form-data" ? asFormData(fields) : await asJson(fields);
    // It stays busy while the next page loads, or a second click would start a second run.
    if (follow(form, await call(api, body, method))) return;
  } catch (error) {
    answer(form, "bad", error.message);
  }
  setBusy(form, false);
  refresh();
});

addEventListener("pageshow", () => [...document.forms].forEach((form) => setBusy(form, false)));

async function checkFiles(form) {
  const changed = await changedFile(form);
  if (changed) {
    withdrawPreview(form);
    throw new Error(`${changed} Nothing was sent.`);
  }
  for (const { files, dataset } of form.querySelectorAll("input[data-max-mib]")) {
    const large = [...files].find(({ size }) => size > dataset.maxMib * 2 ** 20);
    if (large) throw new Error(`${large.name} is larger than the limit of ${dataset.maxMib} MiB for a file.`);
  }
}

function fieldsOf(form, submitter) {
  const parts = (text, separator) => text.split(separator).map((part) => part.trim()).filter(Boolean);
  return [...new FormData(form, submitter)].flatMap(([name, value]) => {
    const field = form.elements[name];
    const hints = (field instanceof RadioNodeList ? field[0] : field)?.dataset ?? {};
    if (value === "" || value.name === "") return [];
    if ("lines" in hints) return parts(value, "\n").map((line) => [name, line]);
    return [[name, "words" in hints ? parts(value, /[\s,]/) : value]];
  });
}

function asFormData(fields) {
  const data = new FormData();
  for (const [name, value] of fields) data.append(name, value);
  return data;
}

async function asJson(fields) {
  const body = Object.create(null);
  for (const [name, value] of fields) {
    const keys = name.split(".");
    const last = keys.pop();
    const empty = (index) => (/^\d+$/.test(keys[index + 1]) ? [] : Object.create(null));
    const parent = keys.reduce((node, key, index) => (node[key] ??= empty(index)), body);
    parent[last] = value instanceof File ? { name: value.name, base64: await base64(value) } : value;
  }
  // A removed item leaves a gap in its list.
  return JSON.parse(JSON.stringify(body, (_, part) => (Array.isArray(part) ? part.flat(0) : part)));
}

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} can't be read.`));
    reader.readAsDataURL(file);
  });
}

/** Shows what the reply means. True if it leaves the page. */
function follow(form, reply) {
  const { api, then, show } = form.dataset;
  const next = then?.replace(/\{(\w+)\}/g, (_, key) => encodeURIComponent(reply[key]));
  if (reply.preview) showPreview(form, reply.preview, !reply.preview.rows.length, reply.problems?.length > 0);
  else withdrawPreview(form);
  if (api.endsWith("/reveal")) {
    reveal(reply);
  } else if (show) {
    form.reset();
    answer(form, "good", `Copy the ${show} now. It is not shown again.\n`, element("code", reply[show]), reply.warning ? `\n${reply.warning}` : "");
  } else if (api === "/api/definitions") {
    form.reset();
    const what = `the ${reply.kind} ${reply.name}${reply.version ? `, version ${reply.version}` : ""}`;
    const said = reply.changed ? `Published ${what}.` : `Nothing has changed in ${what}.`;
    answer(form, reply.warnings.length ? "wait" : "good", [said, ...reply.warnings].join("\n"));
  } else if (reply.warning) {
    // The button that was pressed may be gone after the next refresh.
    answer(document.querySelector("[data-warnings]") ?? form, "wait", reply.warning);
  } else if (reply.problems?.length) {
    answer(form, "bad", ["The batch would be refused.", ...countFirst(reply.problems)].join("\n"));
  } else if (reply.notes && (!reply.id || reply.notes.length || reply.skipped)) {
    const head = reply.id ? `Runs queued: ${reply.runs}.` : `Runs ready to be queued: ${reply.runs}${repeats(reply)}.`;
    const left = reply.skipped ? [`Rows left out: ${reply.skipped}.`, ...countFirst(reply.faults)] : [];
    const link = reply.id ? [Object.assign(element("a", "Open the batch"), { href: next })] : [];
    if (reply.id) form.reset();
    answer(form, reply.skipped ? "wait" : "good", [head, ...reply.notes, ...left, ""].join("\n"), ...link);
  } else if (next) {
    location.assign(next);
    return true;
  }
  return false;
}

const repeats = ({ preview }) => (preview?.counts.repeated ? ", counting those that have a run already" : "");

/** A long list is scrolled, so its last line, which may count the unlisted faults, also leads it. */
const countFirst = (lines) => (lines.length > 200 ? [`Only the first 200 are listed. ${lines.at(-1)}`, ...lines] : lines);

function reveal(values) {
  for (const mask of document.querySelectorAll("[data-reveal]")) {
    const value = mask.dataset.reveal.split(".").reduce((node, key) => node?.[key], values);
    mask.textContent = typeof value === "object" ? (value.name ?? JSON.stringify(value)) : value;
    mask.dataset.keep = "";
  }
}

function answer(form, tone, ...content) {
  form.querySelector(".answer")?.remove();
  const note = element("p", ...content);
  note.className = `answer note ${tone}`;
  note.role = "alert";
  note.tabIndex = 0;
  form.append(note);
  note.scrollIntoView({ block: "nearest" });
}

function element(tag, ...content) {
  const node = document.createElement(tag);
  node.append(...content);
  return node;
}

let items = 0;

function addItem(button) {
  const list = button.closest("[data-list]");
  const item = list.querySelector(":scope > template").content.firstElementChild.cloneNode(true);
  const index = items++;
  const own = (name) => `${list.dataset.list}.${index}.${name.split(".").pop()}`;
  for (const field of item.querySelectorAll("[name]")) field.name = own(field.name);
  for (const inner of item.querySelectorAll("[data-list]")) inner.dataset.list = own(inner.dataset.list);
  button.before(item);
  return item;
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-add]")) addItem(target).querySelector("[name]")?.focus();
  if (target.matches("[data-remove]")) {
    target.closest("[data-list]").querySelector(":scope > [data-add]").focus();
    target.closest(".item").remove();
  }
});
document.querySelectorAll('[data-add="one"]').forEach(addItem);
