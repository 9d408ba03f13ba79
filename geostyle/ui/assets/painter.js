// Paints a mask over a picture. A mask is {names, runs}, at the picture's working size, so the cost of a stroke does
// not depend on the size of the photo.
import { choices, hint, number } from "./controls.js";
import { clamp, el, live, refresh } from "./dom.js";
import { fileOf, viewOf } from "./files.js";
import { attempt } from "./notices.js";
import { pane } from "./pane.js";
import { ask, host } from "./server.js";

const UNMARKED = 255;
const TOOLS = {
  brush: ["Brush", "Paint the chosen region. Two fingers, or the wheel, zoom."],
  eraser: ["Eraser", "Paint regions back to background."],
  add: ["Click to select", "Click an object. Click again to add to it, or Shift-click to take away."],
  remove: ["Click to exclude", "Click a part that should not be in the selection."],
  pan: ["Move", "Drag to move the zoomed picture."],
};

export const sameName = (a, b) => a.toLowerCase() === b.toLowerCase();
export const labelOf = (names, name) =>
  names.includes(name) ? names.indexOf(name) : names.findIndex((own) => sameName(own, name));
export const isPainted = (mask, label) =>
  Boolean(mask?.runs.some((value, n) => n % 2 === 0 && (label === undefined ? value > 0 : value === label)));
export const relabelled = (runs, relabel) => runs.map((value, n) => (n % 2 ? value : relabel(value)));

function encode(values) {
  const runs = [];
  for (let start = 0, end = 0; start < values.length; start = end) {
    while (end < values.length && values[end] === values[start]) end++;
    runs.push(values[start], end - start);
  }
  return runs;
}

function decode(runs, length) {
  const values = new Uint8Array(length);
  for (let n = 0, at = 0; n < runs.length; at += runs[n + 1], n += 2) values.fill(runs[n], at, at + runs[n + 1]);
  return values;
}

// What a desk's painters share.
export class Brush {
  tool = "brush";
  waits = [];

  constructor(size) {
    this.size = size;
  }

  async waitFor(message, answer) {
    this.waits.push(message);
    refresh();
    try {
      return await answer;
    } finally {
      this.waits.splice(this.waits.indexOf(message), 1);
      refresh();
    }
  }

  controls(tools, onChoice = () => {}) {
    const choose = (tool) => ((this.tool = tool), onChoice(tool), refresh());
    const size = { title: "Brush size", minimum: 2, maximum: 160, step: 1, type: "integer" };
    return [
      choices("Tool", tools, () => this.tool, choose, { names: (tool) => TOOLS[tool][0] }),
      hint(() => this.waits.at(-1) ?? TOOLS[this.tool][1], { role: "status" }),
      number(
        size,
        () => this.size,
        (value) => ((this.size = value ?? this.size), refresh()),
      ),
    ];
  }
}

// `region()` is the name to paint with, and `colourOf(name)` its number among the colours.
export function painter({ caption, picture, mask, setMask, region, colourOf, brush }) {
  const canvas = el("canvas"),
    context = canvas.getContext("2d"),
    ring = el("div.ring");
  let drawn = {},
    labels,
    scribbled,
    overlay,
    palette,
    selection = null,
    clicking = Promise.resolve();

  function redraw(left = 0, top = 0, right = canvas.width, bottom = canvas.height) {
    const pixels = new Uint32Array(overlay.data.buffer);
    for (let y = top; y < bottom; y++)
      for (let at = y * canvas.width + left; at < y * canvas.width + right; at++) pixels[at] = palette[labels[at]];
    context.putImageData(overlay, 0, 0, left, top, right - left, bottom - top);
  }

  function usePalette(names) {
    const packed = ([red, green, blue]) => (255 << 24) | (blue << 16) | (green << 8) | red,
      { colours } = host.facts;
    palette = Uint32Array.from(names, (name, label) => (label ? packed(colours[colourOf(name) % colours.length]) : 0));
  }

  function follow() {
    const now = { file: fileOf(picture()), mask: mask() };
    if (!now.file || !now.mask) return void ((drawn = {}), context.clearRect(0, 0, canvas.width, canvas.height));
    now.colours = now.mask.names.map(colourOf).join();
    if (Object.keys(now).every((key) => now[key] === drawn[key])) return;
    if (now.file !== drawn.file) overlay = context.createImageData(...([canvas.width, canvas.height] = now.file.size));
    if (now.file !== drawn.file || now.mask !== drawn.mask) {
      labels = decode(now.mask.runs, canvas.width * canvas.height);
      [scribbled, selection] = [new Uint8Array(labels.length), null];
    }
    drawn = now;
    usePalette(now.mask.names);
    redraw();
  }

  // The mask's names with the chosen region among them, and that region's label.
  function chosen() {
    const { names } = drawn.mask,
      label = labelOf(names, region());
    return label < 0 ? [[...names, region()], names.length] : [names, label];
  }

  function commit(names) {
    drawn = { ...drawn, mask: { names, runs: encode(labels) }, colours: null };
    setMask(drawn.mask);
  }

  function stroke(first) {
    const [names, own] = chosen(),
      label = brush.tool === "eraser" ? 0 : own,
      { width, height } = canvas;
    const radius = Math.max(0.8, (brush.size / 2) * (width / first.width));
    const span = (a, b, limit) =>
      [Math.floor(Math.min(a, b) - radius), Math.ceil(Math.max(a, b) + radius)].map((end) => clamp(end, 0, limit));
    let last = first;
    const move = (point) => {
      const [fromX, fromY, dx, dy] = [
        last[0] * width,
        last[1] * height,
        (point[0] - last[0]) * width,
        (point[1] - last[1]) * height,
      ];
      const [left, right] = span(fromX, fromX + dx, width),
        [top, bottom] = span(fromY, fromY + dy, height);
      for (let y = top; y < bottom; y++)
        for (let x = left; x < right; x++) {
          const px = x + 0.5 - fromX,
            py = y + 0.5 - fromY,
            along = clamp((px * dx + py * dy) / (dx * dx + dy * dy || 1), 0, 1);
          if ((px - along * dx) ** 2 + (py - along * dy) ** 2 > radius * radius) continue;
          labels[y * width + x] = label;
          scribbled[y * width + x] = brush.tool === "brush";
        }
      last = point;
      redraw(left, top, right, bottom);
    };
    selection = null;
    usePalette(names);
    move(first);
    return { move, end: () => commit(names), cancel: () => ((drawn = {}), refresh()) };
  }

  // The model sees all the clicks afresh, and may change its mind. So a click is only allowed to add, or to take away.
  async function click(point, inside) {
    const [names, label] = chosen();
    if (selection?.label !== label)
      selection = inside ? { label, before: labels.slice(), held: new Uint8Array(labels.length), clicks: [] } : null;
    if (!selection) throw new Error("Select something first, then exclude a part of it.");
    const own = selection,
      clicks = [...own.clicks, [...point, inside]];
    const { runs } = await brush.waitFor("Selecting…", ask("select", { content: picture(), clicks }));
    if (selection !== own) return;
    own.clicks = clicks;
    own.held = decode(runs, labels.length).map((found, at) => (inside ? found | own.held[at] : found & own.held[at]));
    labels = own.before.map((old, at) => (own.held[at] ? label : old));
    commit(names);
  }

  const draws = () => ["brush", "eraser"].includes(brush.tool);
  const tool = {
    press: (point) => drawn.mask && draws() && stroke(point),
    hover: ([x, y]) => (ring.style.cssText = `left:${100 * x}%;top:${100 * y}%;width:${brush.size}px`),
    tap(point, { shiftKey, button: pressed }) {
      const inside = brush.tool === "add" && !shiftKey && pressed === 0;
      if (drawn.mask && ["add", "remove"].includes(brush.tool))
        clicking = clicking.then(() => attempt(() => click(point, inside)));
    },
  };
  live(ring, () => (ring.hidden = !draws()));
  const node = pane({ caption, source: () => viewOf(picture()), draws, tool }, live(canvas, follow), ring);

  // Takes an answer only if the same picture is still there.
  async function replace(message, question, more = {}) {
    const content = picture();
    if (!content) throw new Error("Drop in a picture first.");
    const answer = await brush.waitFor(message, ask(question, { content, ...more }));
    if (picture()?.file === content.file) setMask(answer);
  }

  const scribbles = () =>
    drawn.mask && {
      names: drawn.mask.names,
      runs: encode(labels.map((label, at) => label || (scribbled[at] ? 0 : UNMARKED))),
    };
  return Object.assign(node, {
    picture,
    replace,
    asSent: () => drawn.mask && { names: drawn.mask.names, runs: encode(labels) },
    grow: () => replace("Growing…", "grow", { mask: scribbles() }),
    clear: () => drawn.mask && setMask({ names: drawn.mask.names, runs: [0, labels.length] }),
    newSelection: () => (selection = null),
  });
}
