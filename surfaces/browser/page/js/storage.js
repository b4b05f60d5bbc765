// What a page keeps in the browser besides cookies.

const entries = (store) => Array.from({ length: store.length }, (_, n) => [store.key(n), store.getItem(store.key(n))]).sort();

async function read() {
  await deskhand.loaded();
  try {
    const databases = (await indexedDB.databases()).length;
    return { origin, local: entries(localStorage), session: entries(sessionStorage), databases, name: window.name };
  } catch {
    return null; // A blank page, or an error page, has no storage.
  }
}

function write({ local, session, name }) {
  for (const [store, kept] of [[localStorage, local], [sessionStorage, session]]) {
    store.clear();
    for (const [key, value] of kept) store.setItem(key, value);
  }
  window.name = name;
}

return { read, write };
