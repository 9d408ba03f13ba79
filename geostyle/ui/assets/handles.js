// Matching points on the photo and on the shape picture. A pair is [x, y, u, v], each from 0 to 1 across its picture.
// The marks of the two pictures hold {warp or found_with, pairs, resting}. A new pair rests until it is first moved,
// and the warp does not hear of it before.
import { button, hint, row } from "./controls.js";
import { ARROWS, clamp, el, list, places, refresh } from "./dom.js";
import { viewOf } from "./files.js";
import { attempt } from "./notices.js";
import { pane } from "./pane.js";
import { Follower, ask } from "./server.js";

const STEP = 0.004,
  DOUBLE_MS = 400;

export const handlesOrder = ({ warp, found_with, pairs } = {}) => (warp || pairs ? { warp, found_with, pairs } : null);

export class Handles {
  chosen = -1;
  #lastPress = {};

  // `order()` is the shape's order while the handles are in view.
  constructor(desk, path, order) {
    Object.assign(this, { desk, path, order });
    this.found = new Follower("find_handles", () => this.#foundOrder());
    this.panes = [
      this.#pane("Photo", 0, () => viewOf(order()?.content)),
      this.#pane("Shape picture", 2, () => this.found.current?.frame ?? viewOf(order()?.geometry)),
    ];
  }

  get #own() {
    return this.desk.get(this.path()) ?? {};
  }
  get #acting() {
    return this.#own.pairs ?? this.found.current?.pairs ?? [];
  }
  get #resting() {
    return this.#own.resting ?? [];
  }
  get pairs() {
    return [...this.#acting, ...this.#resting];
  }

  // For the warp that the handles start from.
  #foundOrder() {
    if (!this.order()) return null;
    const {
        content,
        geometry,
        settings: { method, mirror, landmarks, crop },
      } = this.order(),
      { warp, found_with } = this.#own;
    return {
      content,
      geometry,
      handles: warp && { warp },
      settings: warp ? {} : (found_with ?? { method, mirror, landmarks, crop }),
    };
  }

  #keep(pairs, resting, gesture) {
    this.desk.set(
      this.path(),
      { ...this.#own, resting, ...(pairs && { pairs, found_with: this.#foundOrder().settings }) },
      gesture,
    );
  }

  #place(side, point, gesture) {
    const acting = this.#acting,
      rests = this.chosen - acting.length;
    const pair = this.pairs[this.chosen].toSpliced(side, 2, ...point.map((share) => clamp(share, 0, 1)));
    if (rests < 0) return this.#keep(acting.with(this.chosen, pair), this.#resting, gesture);
    this.chosen = acting.length;
    this.#keep([...acting, pair], this.#resting.toSpliced(rests, 1), gesture);
  }

  #delete() {
    const rests = this.chosen - this.#acting.length;
    if (rests < 0 && this.#acting.length <= 3) throw new Error("A warp needs at least 3 pairs of points.");
    this.#keep(
      rests < 0 && this.#acting.toSpliced(this.chosen, 1),
      rests < 0 ? this.#resting : this.#resting.toSpliced(rests, 1),
    );
    this.chosen = -1;
  }

  async #add(side, point) {
    const path = String(this.path()),
      { pair } = await ask("find_partner", { ...this.order(), point, on: side ? "shape" : "photo" });
    if (path !== String(this.path()) || !this.order()) return;
    this.#keep(null, [...this.#resting, pair]);
    this.chosen = this.pairs.length - 1;
  }

  #pane(caption, side, source) {
    const dots = el("div.dots"),
      focusChosen = () => setTimeout(() => dots.children[this.chosen]?.focus({ preventScroll: true }));
    const onkeydown = (event) => {
      if (["Delete", "Backspace"].includes(event.key)) attempt(() => this.#delete());
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      this.#place(
        side,
        ARROWS[event.key].map(
          (way, axis) => this.pairs[this.chosen][side + axis] + way * STEP * (event.shiftKey ? 5 : 1),
        ),
        "arrows",
      );
      focusChosen();
    };
    const at = (n, axis) => () => `${100 * clamp(this.pairs[n]?.[side + axis] ?? 0, 0, 1)}%`;
    list(
      dots,
      () => places(this.pairs),
      (n) =>
        el("button.dot", {
          "aria-label": `Point ${n + 1} on the ${caption.toLowerCase()}`,
          "aria-pressed": () => n === this.chosen,
          "data-number": n + 1,
          "--left": at(n, 0),
          "--top": at(n, 1),
          "--colour": `hsl(${n * 47} 90% 62%)`,
          onkeydown,
          onfocus: () => ((this.chosen = n), refresh()),
        }),
    );

    const press = (start, { target, timeStamp }) => {
      if (!dots.contains(target) || target === dots) return null;
      // Their targets overlap on a small picture, so the nearest one is meant.
      const distances = this.pairs.map((pair) =>
        Math.hypot(clamp(pair[side], 0, 1) - start[0], clamp(pair[side + 1], 0, 1) - start[1]),
      );
      const n = (this.chosen = distances.indexOf(Math.min(...distances))),
        from = this.pairs[n].slice(side, side + 2);
      const isDouble = this.#lastPress.n === n && timeStamp - this.#lastPress.timeStamp < DOUBLE_MS,
        gesture = {};
      let moved = false;
      refresh();
      return {
        move: (point) => {
          moved ||= Math.hypot(point[0] - start[0], point[1] - start[1]) * point.width > 2;
          if (moved)
            this.#place(
              side,
              from.map((share, axis) => clamp(share, 0, 1) + point[axis] - start[axis]),
              gesture,
            );
        },
        end: () => {
          this.#lastPress = moved || isDouble ? {} : { n, timeStamp };
          if (isDouble && !moved) attempt(() => this.#delete());
          else focusChosen();
        },
        cancel: () => moved && this.desk.undo(),
      };
    };
    const add = (point) => attempt(() => this.#add(side, [...point]).then(focusChosen));
    return Object.assign(pane({ caption, source, tool: { press, tap: add } }, dots), { add });
  }

  panel() {
    return [
      hint(
        "Drag a point to where it belongs, or choose it and use the arrow keys. Click an empty place to add a pair; double-click a point to delete its pair.",
      ),
      row(
        button("Add a pair", () => this.panes[0].add([0.5, 0.5]), { disabled: () => !this.pairs.length }),
        button("Delete the chosen pair", () => this.#delete(), { disabled: () => !this.pairs[this.chosen] }),
        button("Start again", () => this.desk.set(this.path(), undefined), {
          disabled: () => !this.desk.get(this.path()),
        }),
      ),
    ];
  }
}
