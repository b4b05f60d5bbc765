// Draws the answer to "Check the rows", and withdraws it when the form or its file changes.

const FATES = {
  run: ["Will run", "good"],
  sound: ["No fault", "plain"],
  repeated: ["Has a run already", "rehearsed"],
  skipped: ["Skipped", "wait"],
  refused: ["Refused", "bad"],
};

function node(tag, properties, ...content) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...content);
  return made;
}

/** If the batch is `refused` as a whole, its sound rows will not run either. */
export function showPreview(form, { columns, inputs, rows, counts }, open, refused) {
  const badge = (fate, more = "") => {
    const [label, tone] = FATES[refused && fate === "run" ? "sound" : fate];
    return node("span", { className: `badge ${tone}` }, label + more);
  };
  const place = form.querySelector("[data-columns]");
  for (const select of place.querySelectorAll("select")) {
    const { input } = select.dataset;
    const chosen = select.value;
    const found = new Option(inputs[input] && !chosen ? `${inputs[input]} (by its name)` : "By its name", "");
    select.replaceChildren(found, ...columns.map((column) => new Option(column, `${column}=${input}`)));
    select.value = [...select.options].some(({ value }) => value === chosen) ? chosen : "";
  }
  place.hidden = !columns.length;
  place.open ||= open;

  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const heads = ["Row", "What happens", ...Object.keys(inputs)];
  const lines = rows.flatMap(({ row, fate, values, remark }) => [
    node("tr", {}, ...[String(row), badge(fate), ...values].map((value) => node("td", {}, value))),
    ...(remark ? [node("tr", { className: "remark" }, node("td", { colSpan: heads.length }, node("p", {}, remark)))] : []),
  ]);
  const table = node(
    "table", {},
    node("thead", {}, node("tr", {}, ...heads.map((head) => node("th", { scope: "col" }, head)))),
    node("tbody", {}, ...lines),
  );
  form.querySelector("[data-preview]").replaceChildren(...(rows.length ? [
    node("p", { className: "row" }, ...Object.entries(counts).map(([fate, n]) => badge(fate, `: ${n.toLocaleString()}`))),
    node("div", { className: "scroll", tabIndex: 0, role: "group", ariaLabel: "The rows as they were read" }, table),
    rows.length < total ? node("p", { className: "muted" }, `${rows.length} of ${total.toLocaleString()} rows are shown: the first, and those with a remark.`) : "",
  ] : []));
  form.dataset.checked = "";
}

export function withdrawPreview(form, why) {
  if (!("checked" in form.dataset)) return;
  delete form.dataset.checked;
  form.querySelector(".answer")?.remove();
  form.querySelector("[data-preview]").replaceChildren(why ? node("p", { className: "note wait", role: "status" }, why) : "");
}

/** A browser can't read a chosen file once it has been saved again. Such a choice is cleared. */
export async function changedFile(form) {
  for (const field of form.querySelectorAll('input[type="file"]')) {
    for (const file of field.files) {
      try {
        await file.slice(0, 1).arrayBuffer();
      } catch {
        field.value = "";
        return `${file.name} has changed since you chose it. Choose it again.`;
      }
    }
  }
}

document.addEventListener("input", ({ target }) => {
  if (target.form) withdrawPreview(target.form, "The form has changed. Check the rows again.");
});

setInterval(async () => {
  for (const form of document.querySelectorAll("form[data-checked]")) {
    const why = await changedFile(form);
    if (why) withdrawPreview(form, why);
  }
}, 1000);
