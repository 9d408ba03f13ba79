// The regions of one or two pictures: their list, their names, and the tools that paint them.
// A picture's marks hold its `mask`. The photo's also hold `regions`, each region's own settings by name.
import { button, choices, fileButton, hint, row } from "./controls.js";
import { withValue } from "./desk.js";
import { el, list, live } from "./dom.js";
import { dropFile } from "./files.js";
import { attempt } from "./notices.js";
import { Brush, isPainted, labelOf, painter, relabelled, sameName } from "./painter.js";
import { ask, askToDownload, host, withFile } from "./server.js";

const tidied = (name) => name.replace(/\s+/g, " ").replace(/\p{C}/gu, "").trim();

export const chip = (name, colour, pressed, onclick) =>
  el(
    "button.chip",
    {
      "aria-pressed": pressed,
      onclick,
      "--colour": () => (colour() ? `rgb(${host.facts.colours[colour() % host.facts.colours.length]})` : "transparent"),
    },
    name,
  );

export class Regions {
  brush = new Brush(36);

  // Each side is {caption, picture(), marks(), unpainted()}; the last gives the mask to start from.
  constructor(desk, sides) {
    Object.assign(this, { desk, sides });
    this.painters = sides.map((side) =>
      painter({
        ...side,
        brush: this.brush,
        mask: () => this.maskOf(side),
        setMask: (mask) => desk.set([...side.marks(), "mask"], mask),
        region: () => this.chosen,
        colourOf: (name) => labelOf(this.names, name),
      }),
    );
  }

  maskOf(side) {
    return this.desk.get([...side.marks(), "mask"]) ?? side.unpainted();
  }

  get names() {
    const [first = [], ...others] = this.sides.map((side) => this.maskOf(side)?.names ?? []);
    return [...first, ...others.flatMap((names) => names.slice(1)).filter((name) => labelOf(first, name) < 0)];
  }

  get chosen() {
    const { names } = this;
    return names[labelOf(names, this.desk.view.region ?? "")] ?? names[1] ?? names[0] ?? "";
  }

  get settingsPath() {
    return [...this.sides[0].marks(), "regions", this.chosen];
  }

  get isChosenPainted() {
    const mask = this.maskOf(this.sides[0]);
    return isPainted(mask, labelOf(mask?.names ?? [], this.chosen));
  }

  #choose(region) {
    this.painters.forEach((each) => each.newSelection());
    if (this.brush.tool === "eraser") this.brush.tool = "brush";
    this.desk.look({ region });
  }

  // `edit(mask, label)` changes every mask that has the chosen region. Its settings go to the new name, if there is one.
  #edit(edit, newName) {
    let { job } = this.desk;
    for (const side of this.sides) {
      const mask = this.maskOf(side),
        label = labelOf(mask?.names ?? [], this.chosen);
      if (label >= 0) job = withValue(job, [...side.marks(), "mask"], edit(mask, label));
    }
    const path = this.settingsPath,
      own = this.desk.get(path);
    job = withValue(job, path, undefined);
    this.desk.change(newName ? withValue(job, path.with(-1, newName), own) : job);
    this.#choose(newName);
  }

  #add(name) {
    const { most } = host.facts.names,
      mask = this.maskOf(this.sides[0]);
    if (!mask) throw new Error("Drop in a picture first.");
    if (labelOf(this.names, name) < 0) {
      if (this.names.length >= most) throw new Error(`A mask holds up to ${most} regions.`);
      this.desk.set([...this.sides[0].marks(), "mask"], { ...mask, names: [...mask.names, name] });
    }
    this.#choose(name);
  }

  #rename(name) {
    if (!name || name === this.chosen) return;
    if (this.names.some((other) => other !== this.chosen && sameName(other, name)))
      throw new Error(`There is already a region called ${name}.`);
    this.#edit((mask, label) => ({ ...mask, names: mask.names.with(label, name) }), name);
  }

  #delete() {
    this.#edit(({ names, runs }, label) => ({
      names: names.toSpliced(label, 1),
      runs: relabelled(runs, (old) => (old === label ? 0 : old - (old > label))),
    }));
  }

  // `finders` maps a button's text to the question that it asks. `own` are the controls for the chosen region.
  panel(finders, ...own) {
    const { desk, brush } = this,
      maxLength = host.facts.names.longest;
    const side = () => Math.max(0, this.painters.indexOf(desk.largePane)),
      active = () => this.painters[side()];
    const adder = el("input", {
      type: "text",
      maxLength,
      placeholder: "+ New region, then Enter",
      "aria-label": "New region",
    });
    adder.addEventListener(
      "keydown",
      ({ key }) =>
        key === "Enter" && tidied(adder.value) && attempt(() => (this.#add(tidied(adder.value)), (adder.value = ""))),
    );
    const namer = el("input", {
      type: "text",
      maxLength,
      "aria-label": "Region name",
      disabled: () => !this.names.length,
    });
    namer.onchange = () => attempt(() => this.#rename(tidied(namer.value))).then(() => (namer.value = this.chosen));
    const getReady = (tool) =>
      tool === "add" &&
      active().picture() &&
      attempt(() =>
        brush.waitFor(
          "Looking at the picture. The very first time, this downloads 156 MB…",
          ask("select", { content: active().picture(), clicks: [] }),
        ),
      );
    const load = (file) =>
      withFile(file, (mask) =>
        active()
          .replace("Reading the mask…", "load_mask", { mask })
          .then(() => dropFile(mask)),
      );
    const save = () => {
      if (!active().asSent()) throw new Error("Drop in a picture first.");
      return askToDownload("save_mask", { content: active().picture(), mask: active().asSent() });
    };
    return [
      row(
        ...Object.entries(finders).map(([text, question]) =>
          button(text, () => active().replace("Finding the regions…", question)),
        ),
      ),
      list(
        el("div.chips"),
        () => this.names,
        (name) =>
          chip(
            name,
            () => labelOf(this.names, name),
            () => name === this.chosen,
            () => this.#choose(name),
          ),
      ),
      adder,
      ...brush.controls(["brush", "eraser", "add", "remove", "pan"], getReady),
      el(
        "div.card",
        {},
        row(
          live(namer, () => namer.matches(":focus") || (namer.value = this.chosen)),
          button("Delete region", () => this.#delete(), { disabled: () => labelOf(this.names, this.chosen) < 1 }),
        ),
        hint("This region is not painted on the photo, so these do nothing yet.", {
          hidden: () => this.isChosenPainted,
        }),
        ...own.flat(),
      ),
      this.sides.length > 1 &&
        choices("Work on", [0, 1], side, (n) => desk.enlarge(this.painters[n]), {
          names: (n) => this.sides[n].caption,
        }),
      row(
        button("Grow scribbles", () => active().grow(), {
          title: "Fill the picture from a few strokes in each region.",
        }),
        button("Clear", () => active().clear()),
        fileButton("Load a mask", load),
        button("Save the mask", save),
      ),
    ];
  }
}
