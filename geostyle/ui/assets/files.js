// The visitor's files. Everything else refers to one as {file: id}.
import { randomId } from "./dom.js";
import { forget, keep, stored } from "./storage.js";

const UNUSED_MS = 7 * 24 * 3600 * 1000; // Until then, another tab may still want it.
const files = new Map(),
  addresses = new WeakMap();

export const fileOf = (reference) => files.get(reference?.file);
export const blobOf = async (dataUri) => (await fetch(dataUri)).blob();
export const received = async ({ name, data }) => {
  const blob = await blobOf(data);
  return new File([blob], name, { type: blob.type });
};

export function addressOf(blob) {
  if (blob && !addresses.has(blob)) addresses.set(blob, URL.createObjectURL(blob));
  return addresses.get(blob);
}

export const viewOf = (reference) => addressOf(fileOf(reference)?.view);

export function referencesIn(value) {
  if (!value || typeof value !== "object" || typeof value[0] === "number") return [];
  return typeof value.file === "string" ? [value.file] : Object.values(value).flatMap(referencesIn);
}

export async function loadFiles(work) {
  const used = new Set(referencesIn(work));
  for (const file of await stored("files")) {
    if (used.has(file.id)) files.set(file.id, file);
    else if (Date.now() - file.added > UNUSED_MS) forget("files", file.id);
  }
}

// For this visit only, until `keepFile`.
export function holdFile(blob, details = {}) {
  const file = { id: randomId(), name: blob.name, blob, added: Date.now(), ...details };
  files.set(file.id, file);
  return { file: file.id };
}

export async function keepFile(reference) {
  await keep("files", fileOf(reference));
  return reference;
}

export function dropFile(reference) {
  files.delete(reference.file);
  return forget("files", reference.file);
}

export function download(blob, name = blob.name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
