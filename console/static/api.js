// Calls on the HTTP API, as the signed-in user.

const csrfToken = document.querySelector('meta[name="csrf-token"]').content;

/** Resolves to the reply's JSON, or rejects with an error whose message is fit to show. */
export async function call(path, body, method = "POST") {
  const headers = { "X-CSRF-Token": csrfToken };
  if (!(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  let reply;
  try {
    reply = await fetch(path, { method, headers, body });
  } catch {
    throw new Error("The console did not answer. Check whether this was done before you try again.");
  }
  const answer = await reply.json().catch(() => ({}));
  if (!reply.ok) throw new Error(answer.detail ?? `The console answered with status ${reply.status}.`);
  const warning = reply.headers.get("Deskhand-Warning");
  return warning ? { ...answer, warning } : answer;
}
