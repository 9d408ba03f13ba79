// The one painting that a visitor has on the server. A newer one stops it and takes its place.
import { randomId, refresh } from "./dom.js";
import { NO_CONNECTION, forgetUploads, host, prepared, stopJob, whichServer } from "./server.js";

const CHECK_MS = 3000;
const FAILED = "That painting did not finish. Your pictures and settings are kept.";

export class Easel {
  #out = null; // What the server has, wanted or not
  wanted = null; // {order, text, fraction, picture, stopping, ...}

  // `onEnd(painting, lastReply)` hears of every painting that no newer one replaced.
  constructor(onEnd) {
    this.onEnd = onEnd;
    host.gradio.watch("value", () => this.#hear(JSON.parse(JSON.stringify(host.gradio.props.value ?? {}))));
    addEventListener("painting-failed", () => this.#out && this.#end(this.#out, { error: FAILED }));
  }

  paint(painting) {
    this.wanted = { ...painting, text: "Waiting for the painter to be free…", fraction: 0 };
    if (this.#out) stopJob(this.#out.ticket);
    else this.#send();
    refresh();
  }

  stop() {
    if (!this.wanted) return;
    if (this.#out) stopJob(this.#out.ticket);
    if (this.wanted.picture) Object.assign(this.wanted, { stopping: true, text: "Stopping…" });
    else {
      this.onEnd(this.wanted, {});
      this.wanted = null;
    }
    refresh();
  }

  async #send() {
    const painting = (this.#out = Object.assign(this.wanted, { ticket: randomId() }));
    try {
      const [order, server] = await Promise.all([prepared(painting.order), whichServer()]);
      if (painting !== this.wanted) return this.#end(painting, {});
      host.gradio.trigger("submit", { ticket: painting.ticket, order: { ...order, ticket: painting.ticket } });
      // A server that has gone away sends no last word.
      while (this.#out === painting) {
        await new Promise((resolve) => setTimeout(resolve, CHECK_MS));
        const isSilent = () => this.#out === painting && Date.now() - (painting.heard ?? 0) > CHECK_MS;
        if (isSilent() && (await whichServer()) !== server && isSilent()) throw new Error(NO_CONNECTION);
      }
    } catch (error) {
      stopJob(painting.ticket);
      this.#end(painting, { error: error.message });
    }
  }

  #hear({ ticket, picture, text, ...reply }) {
    const painting = this.#out;
    if (!painting || ticket !== painting.ticket) return;
    if (reply.ended) return this.#end(painting, reply);
    Object.assign(
      painting,
      { fraction: reply.fraction, heard: Date.now() },
      picture && { picture },
      !painting.stopping && { text },
    );
    refresh();
  }

  async #end(painting, reply) {
    if (this.#out !== painting) return;
    painting.ticket = null;
    if (painting === this.wanted && reply.missing && !painting.sentAgain) {
      forgetUploads();
      this.wanted = { ...painting, sentAgain: true };
    } else if (painting === this.wanted && !painting.ending) {
      painting.ending = true;
      await this.onEnd(painting, reply);
      if (painting === this.wanted) this.wanted = null;
    }
    if (this.#out !== painting) return;
    this.#out = null;
    if (this.wanted) this.#send();
    refresh();
  }
}
