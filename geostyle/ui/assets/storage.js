// What the browser keeps between visits: IndexedDB, since pictures are too large for localStorage.
import { tell } from "./notices.js";

const VERSION = 1,
  STORES = ["desks", "files", "results"];

const database = new Promise((resolve, reject) => {
  const opening = indexedDB.open("geostyle", VERSION);
  opening.onupgradeneeded = () => STORES.forEach((name) => opening.result.createObjectStore(name, { keyPath: "id" }));
  [opening.onsuccess, opening.onerror] = [() => resolve(opening.result), () => reject(opening.error)];
});

async function transact(store, mode, work) {
  try {
    const transaction = (await database).transaction(store, mode),
      request = work(transaction.objectStore(store));
    if (mode === "readwrite") transaction.commit(); // Without it, a reload straight after a change could undo it.
    await new Promise((resolve, reject) => {
      [transaction.oncomplete, transaction.onabort] = [resolve, () => reject(transaction.error)];
    });
    return request.result;
  } catch (error) {
    tell("problem", `This browser cannot keep your work (${error?.name}). Download what you need before you leave.`);
  }
}

export const stored = async (store) => (await transact(store, "readonly", (each) => each.getAll())) ?? [];
export const keep = (store, record) => transact(store, "readwrite", (each) => each.put(record));
export const forget = (store, id) => transact(store, "readwrite", (each) => each.delete(id));
export const forgetAll = () => Promise.all(STORES.map((store) => transact(store, "readwrite", (each) => each.clear())));
