// The list says "No invoices found" until its rows arrive, and goes on saying so if they never do.
const LATE_MS = 600;

setTimeout(async () => {
  const response = await fetch(`/js/rows${location.search}`);
  if (!response.ok) return;
  const { count, rows } = await response.json();
  if (!count) return;
  const table = document.getElementById("rows");
  for (const [voucher, ...cells] of rows) {
    const row = table.insertRow();
    row.insertCell().appendChild(document.createElement("tt")).textContent = voucher;
    for (const cell of cells) row.insertCell().textContent = cell;
  }
  document.getElementById("count").textContent = `${count} invoice${count > 1 ? "s" : ""} found.`;
}, LATE_MS);
