// Results, each with the job that made it.
import { withMarks } from "./desk.js";
import { el, list, randomId, refresh } from "./dom.js";
import { addressOf, blobOf, dropFile } from "./files.js";
import { forget, keep } from "./storage.js";

export class History {
  // `ownMarks(job)` names the marks that a job uses, and so those that a result keeps and brings back.
  constructor(desk, results, ownMarks) {
    Object.assign(this, { desk, ownMarks });
    this.results = results.filter((result) => result.desk === desk.id).sort((a, b) => b.time - a.time);
  }

  async add(job, { thumbnail, ...details }) {
    const keys = this.ownMarks(job).map(([, key]) => key);
    const result = {
      id: randomId(),
      desk: this.desk.id,
      time: Date.now(),
      job: withMarks(job, keys),
      thumbnail: await blobOf(thumbnail),
      ...details,
    };
    await keep("results", result);
    this.results = [result, ...this.results];
    refresh();
    return result;
  }

  bringBack(result) {
    this.desk.change(this.desk.completed(result.job));
    this.desk.look({ result: result.id, tool: undefined });
  }

  #delete(result) {
    if (!confirm("Delete this result from the history?")) return;
    this.results = this.results.filter((other) => other !== result);
    forget("results", result.id);
    if (result.picture) dropFile(result.picture);
    refresh();
  }

  strip(isShown, whenEmpty) {
    return list(
      el("ol.history", { "aria-label": "History", "data-empty": whenEmpty }),
      () => this.results,
      (result) =>
        el(
          "li",
          {},
          el(
            "button.result",
            { title: result.label, "aria-pressed": () => isShown(result), onclick: () => this.bringBack(result) },
            el("img", { src: addressOf(result.thumbnail), alt: "" }),
            el("span", {}, result.label),
          ),
          el("button.remove", { "aria-label": `Delete ${result.label}`, onclick: () => this.#delete(result) }, "×"),
        ),
    );
  }
}
