// One tab's work: a plain object that is replaced, never changed, so that undo and the history only have to keep it.
// Its `marks` hold what belongs to a picture (a crop, a mask, handles) under that picture's id.
import { refresh } from "./dom.js";
import { keep } from "./storage.js";

const UNDO_DEPTH = 200,
  KEPT_UNDO_DEPTH = 30, // Through a reload. Each step may hold a mask, and all are written at every change.
  PAUSE_MS = 700;

export const valueAt = (object, path) =>
  path.reduce((each, key) => (each && Object.hasOwn(each, key) ? each[key] : undefined), object);

// An undefined value is removed.
export function withValue(object, [key, ...rest], value) {
  const inner = rest.length ? withValue(valueAt(object, [key]), rest, value) : value;
  if (Array.isArray(object)) return inner === undefined ? object.toSpliced(key, 1) : object.with(key, inner);
  const { [key]: _, ...others } = object ?? {};
  return inner === undefined ? others : { ...object, [key]: inner };
}

// A job with only some of its marks, which is how undo and the history keep one.
export const withMarks = (job, keys) => ({
  ...job,
  marks: Object.fromEntries(keys.map((key) => [key, job.marks[key]])),
});
const changedMarks = (a, b) => Object.keys({ ...a.marks, ...b.marks }).filter((key) => a.marks[key] !== b.marks[key]);

export class Desk {
  #last = {};

  constructor(id, records, empty) {
    const record = (own) => records.find((each) => each.id === own) ?? {};
    const { job = empty, view = {} } = record(id),
      { past = [], future = [] } = record(`${id} undo`);
    const marks = Object.fromEntries(records.filter(({ desk }) => desk === id).map(({ key, marks }) => [key, marks]));
    Object.assign(this, { id, job: { ...job, marks }, view, past, future });
  }

  get(path) {
    return valueAt(this.job, path);
  }

  // Changes with the same `gesture` are undone together: an object's all, and a text's until there is a pause.
  change(job, gesture) {
    const goesOn =
      gesture &&
      gesture === this.#last.gesture &&
      (typeof gesture === "object" || Date.now() - this.#last.time < PAUSE_MS);
    if (!goesOn) {
      this.past = [...this.past.slice(1 - UNDO_DEPTH), withMarks(this.job, changedMarks(this.job, job))];
      this.future = [];
      this.#keepSteps();
    }
    this.#last = { gesture, time: Date.now() };
    this.#keep({ job });
  }

  // A job from `withMarks`, among the other marks as they are now.
  completed(job) {
    return { ...job, marks: { ...this.job.marks, ...job.marks } };
  }

  set(path, value, gesture) {
    if (value !== this.get(path)) this.change(withValue(this.job, path, value), gesture);
  }

  // What is looked at: kept, but no part of the job or of undo.
  look(changes) {
    this.#keep({ view: { ...this.view, ...changes } });
  }

  undo() {
    this.#step(this.past, this.future);
  }

  redo() {
    this.#step(this.future, this.past);
  }

  #step(from, to) {
    if (!from.length) return;
    const job = from.pop();
    to.push(withMarks(this.job, Object.keys(job.marks)));
    this.#last = {};
    this.#keepSteps();
    this.#keep({ job: this.completed(job) });
  }

  #keepSteps() {
    const [past, future] = [this.past, this.future].map((steps) => steps.slice(-KEPT_UNDO_DEPTH));
    keep("desks", { id: `${this.id} undo`, past, future });
  }

  // Each picture's marks are a record of their own, so that a second browser tab cannot write over this one's.
  #keep(changes) {
    const before = this.job;
    const { marks, ...job } = Object.assign(this, changes).job;
    for (const key of changedMarks(before, this.job))
      keep("desks", { id: `${this.id}:${key}`, desk: this.id, key, marks: marks[key] });
    keep("desks", { id: this.id, job, view: this.view });
    refresh();
  }
}

export const marksPath = (role, ...pictures) => [
  "marks",
  [role, ...pictures.map((picture) => picture?.file)].join(":"),
];
