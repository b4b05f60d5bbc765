// Keeps each element with `data-live` and an id as the server would draw it now. It is changed in
// place, so the focus, a selection and what was typed all stay.

import { localize } from "./times.js";

const EVERY_MS = Number(document.querySelector("[data-live-ms]")?.dataset.liveMs ?? 2000);
let timer;
let latest = 0;

export async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  if (!document.hidden) {
    const page = await fetchPage();
    if (turn !== latest) return;
    document.getElementById("stale").hidden = page !== null;
    if (page) {
      localize(page);
      document.title = page.title;
      for (const region of document.querySelectorAll("[data-live]")) {
        const fresh = page.getElementById(region.id);
        if (fresh) morph(region, fresh);
      }
    }
  }
  timer = setTimeout(refresh, EVERY_MS);
}

async function fetchPage() {
  try {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(20_000) });
    if (reply.status === 401) location.reload();
    return reply.ok ? new DOMParser().parseFromString(await reply.text(), "text/html") : null;
  } catch {
    return null;
  }
}

// A form that now does something else is replaced, so that a key press meant for it is not reused.
const identity = (node) => [node.nodeName, node.id, node.dataset?.api, node.dataset?.reveal].join();

function morph(node, fresh) {
  if (identity(node) !== identity(fresh)) return node.replaceWith(fresh);
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  if ("keep" in node.dataset || node.isEqualNode(fresh)) return;
  for (const name of node.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open" && name !== "aria-busy") node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const olds = [...node.childNodes].filter((child) => !child.classList?.contains("answer"));
  const news = [...fresh.childNodes];
  news.forEach((child, index) => (olds[index] ? morph(olds[index], child) : node.append(child)));
  olds.slice(news.length).forEach((child) => child.remove());
}

if (document.querySelector("main [data-live]")) {
  timer = setTimeout(refresh, EVERY_MS);
  document.addEventListener("visibilitychange", refresh);
}
