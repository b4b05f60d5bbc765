// The server writes times in UTC. They are shown, and days are asked for, in the reader's zone.

const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function localize(page) {
  for (const time of page.querySelectorAll("time[datetime]")) {
    const text = exact.format(new Date(time.dateTime));
    if ("local" in time.dataset) time.textContent = text;
    else time.title = text;
  }
  for (const field of page.querySelectorAll('input[name="zone"]')) field.value = exact.resolvedOptions().timeZone;
}

localize(document);
