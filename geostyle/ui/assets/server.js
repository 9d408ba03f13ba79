// Questions to the server. It may have restarted since the last one, so files are sent again whenever it lacks them.
import { onRefresh, randomId, refresh } from "./dom.js";
import { blobOf, download, dropFile, fileOf, holdFile, keepFile, received, referencesIn } from "./files.js";
import { tell } from "./notices.js";

const RETRY_MS = 2000;
export const NO_CONNECTION = "There is no connection to the server. Your work is kept in this browser.";
export const host = { facts: null, gradio: null };
const uploads = new Map(),
  fetchedModels = new Set();

// Trouble that passes, so that asking again may help.
const passing = (message) => Object.assign(new Error(message), { passing: true });

export const forgetUploads = () => uploads.clear();

function uploaded(id) {
  const { blob, name } = fileOf({ file: id }) ?? {};
  if (!blob) throw new Error("A file is no longer in this browser. Add it again.");
  if (!uploads.has(id)) {
    uploads.set(
      id,
      host.gradio
        .upload(new File([blob], name))
        .then(({ path }) => path)
        .catch(() => {
          uploads.delete(id);
          throw passing(NO_CONNECTION);
        }),
    );
  }
  return uploads.get(id);
}

async function call(question, order) {
  const reply = await host.gradio.server.ask({ question, order }).catch(() => null);
  if (!reply || reply.detail) throw passing(NO_CONNECTION);
  return reply;
}

export const whichServer = () =>
  call("").then(
    ({ server }) => server,
    () => null,
  );

async function fetchModels({ method, texture, backbone } = {}) {
  for (const name of [method === "regressor" && "vgg16", texture === "gram" && backbone]) {
    while (name && !fetchedModels.has(name)) {
      const { share } = await ask("fetch_model", { name }).finally(() => tell("waiting", ""));
      if (share === null) fetchedModels.add(name);
      else tell("waiting", `Downloading ${name.toUpperCase()}, which happens once: ${Math.round(100 * share)}%…`);
    }
  }
}

// The order with the server's paths in place of its files, once the server has all that it needs.
export async function prepared(order) {
  const ids = referencesIn(order),
    paths = await Promise.all(ids.map(uploaded));
  await fetchModels(order.settings);
  return JSON.parse(
    JSON.stringify(order, (_, value) => (typeof value?.file === "string" ? paths[ids.indexOf(value.file)] : value)),
  );
}

export async function ask(question, order, again = true) {
  const reply = await call(question, await prepared(order));
  if (reply.missing && again) {
    forgetUploads();
    return ask(question, order, false);
  }
  if (reply.error) throw reply.passing ? passing(reply.error) : new Error(reply.error);
  return reply;
}

export const askToDownload = async (question, order) => download(await received(await ask(question, order)));
export const stopJob = (ticket) => call("stop", { ticket }).catch(() => null);

// Holds a chosen file while `use` tries it. Only `keepFile` makes it last.
export async function withFile(chosen, use) {
  const megabytes = (bytes) => Math.ceil(bytes / 2 ** 20),
    most = host.facts.most.bytes;
  if (chosen.size > most)
    throw new Error(
      `${chosen.name} is too large: ${megabytes(chosen.size)} MB, and the limit is ${megabytes(most)} MB.`,
    );
  // A copy, since the browser cannot read a file again once it has changed on disk.
  const reference = holdFile(new File([await chosen.arrayBuffer()], chosen.name));
  try {
    return await use(reference);
  } catch (error) {
    dropFile(reference);
    throw error;
  }
}

export const openPicture = (chosen) =>
  withFile(chosen, async (trial) => {
    const { id, size, view } = await ask("open_picture", { content: trial });
    const picture = holdFile(fileOf(trial).blob, { id, size, view: await blobOf(view) });
    if (uploads.has(trial.file)) uploads.set(id, uploads.get(trial.file));
    dropFile(trial);
    return keepFile(picture);
  });

// An answer that follows the work. One question is out at a time, and the next is always the latest.
export class Follower {
  #asking = null;
  #wanted = null;
  #timer = null;
  #answer = { key: null };
  last = null; // Possibly out of date

  // `order` gives what to ask now, or nothing. A slow answer waits for `delay` ms of quiet, and is stopped when outdated.
  constructor(question, order, { delay = 0, stoppable = false } = {}) {
    Object.assign(this, { question, order, delay, stoppable });
    onRefresh(() => this.#follow());
  }

  get #isCurrent() {
    return this.#wanted !== null && this.#answer.key === this.#wanted;
  }
  get current() {
    return this.#isCurrent ? this.#answer.value : undefined;
  }
  get problem() {
    return this.#isCurrent ? this.#answer.problem : undefined;
  }
  get busy() {
    return this.#wanted !== null && !this.#isCurrent;
  }

  #follow() {
    const order = this.order(),
      key = order ? JSON.stringify(order) : null;
    if (key === this.#wanted) return;
    this.#wanted = key;
    if (this.#asking && this.stoppable && !this.#asking.stopped) this.#asking.stopped = stopJob(this.#asking.ticket);
    this.#askIn(this.delay);
  }

  #askIn(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#ask(), delay);
  }

  async #ask() {
    const key = this.#wanted;
    if (this.#asking || key === null || (this.#isCurrent && !this.#answer.passing)) return;
    const asking = (this.#asking = { ticket: randomId() }),
      order = { ...JSON.parse(key), ticket: asking.ticket };
    try {
      const value = await ask(this.question, order);
      if (Object.keys(value).length) [this.#answer, this.last] = [{ key, value }, value];
    } catch (error) {
      this.#answer = { key, problem: error.message, passing: error.passing };
    }
    this.#asking = null;
    this.#askIn(this.#isCurrent ? RETRY_MS : this.delay);
    refresh();
  }
}
