// Invoice entry in one page. It has two bad habits on purpose: it announces success before the
// server has answered, and it sends a post again when the answer is lost.
const TRIES = 3;
const RETRY_MS = 300;
const entry = document.forms.entry;
const lines = [];
const part = (id) => document.getElementById(id);
const dollars = (amount) => amount.toLocaleString("en-US", { style: "currency", currency: "USD" });

function show(screen, problem = "") {
  for (const id of ["header", "lines", "posted"]) part(id).hidden = id !== screen;
  part("problem").textContent = problem;
}

function header() {
  return ["vendor", "number", "date"].map((name) => [name, entry.elements[name].value]);
}

async function answerOf(response) {
  if (response.redirected) location.assign(response.url); // the login has ended
  return response.json();
}

part("continue").onclick = async () => {
  const answer = await answerOf(await fetch(`/js/check?${new URLSearchParams(header())}`));
  show(answer.problem ? "header" : "lines", answer.problem);
};

part("add").onclick = () => {
  const fields = ["description", "qty", "price"].map((name) => entry.elements[name]);
  const [description, qty, price] = fields.map((field) => field.value);
  lines.push({ description, qty, price });
  const row = part("items").insertRow();
  for (const field of fields) {
    row.insertCell().textContent = field.value;
    field.value = "";
  }
  const amount = (line) => line.qty * line.price.replace(/[$,]/g, "");
  part("total").textContent = dollars(lines.reduce((sum, line) => sum + amount(line), 0));
  part("added").textContent = `Line added: ${description}`;
};

async function send(body) {
  for (let tried = 0; tried < TRIES; tried++) {
    const response = await fetch("/js/post", { method: "POST", body }).catch(() => null);
    if (response && response.status < 500) return answerOf(response);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
  return null; // and the page goes on saying "Invoice posted"
}

part("post").onclick = async () => {
  const body = new FormData();
  for (const [name, value] of header()) body.append(name, value);
  for (const line of lines) {
    for (const [name, value] of Object.entries(line)) body.append(`line_${name}`, value);
  }
  for (const file of entry.elements.attachment.files) body.append("attachment", file);
  show("posted");
  const answer = await send(body);
  if (answer?.problem) show("lines", answer.problem);
  if (answer?.voucher) {
    part("voucher").textContent = answer.voucher;
    part("receipt").hidden = false;
  }
};
