// The Engrave tab. A job is {photo, shape, engraver, ownEngraver, settings, printing, marks}.
// A photo's marks hold its crop, mask and touches, and its cuts: `everyCut`, and each of its `regions`' own.
import { button, checkbox, choiceName, choices, controlsAt, fileButton, hint, row, section } from "./controls.js";
import { cropText, cropTool } from "./crop.js";
import { Desk, marksPath, valueAt, withValue } from "./desk.js";
import { el, memo } from "./dom.js";
import { fileOf, keepFile, received, viewOf } from "./files.js";
import { History } from "./history.js";
import { layout, toolOf } from "./layout.js";
import { Brush, isPainted, painter } from "./painter.js";
import { followed, resultPane } from "./pane.js";
import { Regions, chip } from "./regions.js";
import { Follower, ask, askToDownload, host, withFile } from "./server.js";
import { dropTarget, slot } from "./slots.js";

const EMPTY_JOB = { engraver: "guided", settings: {}, printing: {}, marks: {} };
const FILES = {
  "Grey PNG": { suffix: ".png" },
  "1-bit PNG": { suffix: ".png", binary: true },
  "1-bit TIFF": { suffix: ".tif", binary: true },
  SVG: { suffix: ".svg" },
  PDF: { suffix: ".pdf" },
  "SVG for a plotter": { suffix: ".svg", centre_lines: true },
};
const COMPARISONS = {
  Engravers: { path: ["engraver"], names: { guided: "Line-guided", classic: "Classic" } },
  Merges: { path: ["settings", "merge"], names: { sum: "Summed features", hard: "Hard edge" } },
};
const UNTOUCHED = { names: ["untouched", "line direction", "lighter", "darker"], runs: [] };
const EXAMPLE_CROP = { box: [0.19, 0, 0.69, 0.6] };
const PROOF_DELAY_MS = 150;

const photoMarks = (job) => marksPath("photo", job.photo);
const engraverOrder = ({ engraver, ownEngraver }) =>
  engraver === "own" ? { own_engraver: ownEngraver } : { engraver };
const orderOf = memo((job) => {
  const { mask, touches, regions = {}, everyCut = {}, crop } = valueAt(job, photoMarks(job)) ?? {};
  return (
    job.photo && {
      content: job.photo,
      geometry: job.shape,
      ...engraverOrder(job),
      regions: mask,
      touches: isPainted(touches) ? touches : null,
      settings: { ...job.settings, crop: cropText(crop), ...(job.transparent && { paper: "transparent" }) },
      every_cut: everyCut,
      cuts: regions,
      printing: job.printing,
    }
  );
});
const keyOf = memo((job) => JSON.stringify(orderOf(job)));

export function engraveTab(saved, results, isOpen) {
  const desk = new Desk("Engrave", saved, EMPTY_JOB),
    history = new History(desk, results, (job) => [photoMarks(job)]),
    { specs } = host.facts;
  const inView = (...tools) => isOpen() && tools.includes(toolOf(desk, "Engraving")),
    marks = () => photoMarks(desk.job);
  const proof = new Follower("proof", () => isOpen() && orderOf(desk.job), { delay: PROOF_DELAY_MS });
  const engraver = new Follower("describe_engraver", () => isOpen() && engraverOrder(desk.job));
  const result = resultPane(
    () => (proof.current ? "Engraving" : "Updating…"),
    () => followed(proof) ?? { picture: viewOf(desk.job.photo), stale: true },
    { loupe: true },
  );
  const settings = controlsAt(desk, () => ["settings"], specs.engrave),
    unguided = () => engraver.last?.guided === false;

  function cutControls(path, inherited = () => undefined) {
    const cut = controlsAt(desk, path, specs.cut, inherited),
      hands = () => engraver.last?.hands ?? [];
    const hand = () =>
      hands().find((each) => each === (desk.get([...path(), "hand"]) ?? inherited("hand"))) ?? hands()[0];
    return [
      choices("Hand", hands, hand, (each) => desk.set([...path(), "hand"], each), {
        description: "Whose marks to use.",
      }),
      el("div.stack", { hidden: unguided }, cut("angle", "spacing")),
      ...cut("darkness", "material"),
    ];
  }

  function engravingTool() {
    const names = (each) => (each === "own" ? fileOf(desk.job.ownEngraver)?.name : COMPARISONS.Engravers.names[each]);
    const load = (file) =>
      withFile(file, async (ownEngraver) => {
        await ask("describe_engraver", { own_engraver: ownEngraver });
        desk.change({ ...desk.job, engraver: "own", ownEngraver: await keepFile(ownEngraver) });
      });
    const [ink, paper] = settings("ink", "paper");
    const panel = [
      choices(
        "Engraver",
        () => ["guided", "classic", ...(desk.job.ownEngraver ? ["own"] : [])],
        () => desk.job.engraver,
        (each) => desk.set(["engraver"], each),
        { names },
      ),
      ...settings("close_up", "fineness"),
      el(
        "div.card",
        {},
        hint("For every region that has no value of its own:"),
        cutControls(() => [...marks(), "everyCut"]),
      ),
      section("Ground and frame", ...settings("ground", "vignette", "oval", "border")),
      section(
        "Shape and caricature",
        ...settings("caricature"),
        hint("These take proportions from the Shape picture:"),
        ...settings("warp", "strength", "head", "eyes", "nose", "mouth"),
      ),
      section(
        "Ink and paper",
        row(
          ink,
          el("span", { hidden: () => Boolean(desk.job.transparent) }, paper),
          checkbox(
            "Transparent paper",
            () => desk.job.transparent,
            (on) => desk.set(["transparent"], on),
          ),
        ),
      ),
      section(
        "Size of the download",
        ...settings("size"),
        ...controlsAt(desk, () => ["printing"], specs.printing)("width_mm", "dpi", "min_line_mm"),
        hint("A width of 0 keeps the size in pixels."),
      ),
      section("More settings", ...settings("merge"), row(fileButton("Load your own engraver", load))),
    ];
    return { panes: [result], panel };
  }

  function regionsTool() {
    const found = new Follower(
      "find_subject",
      () =>
        inView("Regions") &&
        desk.job.photo && { content: desk.job.photo, settings: { crop: orderOf(desk.job).settings.crop } },
    );
    const regions = new Regions(desk, [
      { caption: "Photo", picture: () => desk.job.photo, marks, unpainted: () => found.current },
    ]);
    const isBackground = () => regions.chosen === regions.names[0],
      blank = () => [...regions.settingsPath, "blank"];
    const panel = regions.panel(
      { "Find portrait regions": "find_parts" },
      checkbox(
        "Leave blank",
        () => desk.get(blank()) ?? (isBackground() && proof.last?.bare),
        (on) => desk.set(blank(), on),
      ),
      cutControls(
        () => regions.settingsPath,
        (name) => desk.get([...marks(), "everyCut", name]),
      ),
      button("Cut it like every region", () => desk.set(regions.settingsPath, undefined), {
        disabled: () => !desk.get(regions.settingsPath),
      }),
    );
    return { panes: [...regions.painters, result], panel };
  }

  function touchTool() {
    const brush = new Brush(14),
      region = () => desk.view.touch ?? "line direction",
      colourOf = (name) => UNTOUCHED.names.indexOf(name);
    const canvas = painter({
      caption: "Photo",
      picture: () => desk.job.photo,
      brush,
      region,
      colourOf,
      mask: () => desk.get([...marks(), "touches"]) ?? UNTOUCHED,
      setMask: (mask) => desk.set([...marks(), "touches"], mask),
    });
    const panel = [
      hint("Draw the way that the lines should run, or brush a place lighter or darker."),
      el(
        "div.chips",
        {},
        UNTOUCHED.names.slice(1).map((touch) =>
          chip(
            touch,
            () => colourOf(touch),
            () => touch === region(),
            () => desk.look({ touch }),
          ),
        ),
      ),
      ...brush.controls(["brush", "eraser", "pan"]),
      row(button("Clear", () => canvas.clear())),
    ];
    return { panes: [canvas, result], panel };
  }

  function compareTool() {
    const kind = () => desk.view.comparison ?? "Engravers",
      option = (n) => Object.entries(COMPARISONS[kind()].names)[n];
    const proofs = [0, 1].map(
      (n) =>
        new Follower(
          "proof",
          () => inView("Compare") && orderOf(withValue(desk.job, COMPARISONS[kind()].path, option(n)[0])),
        ),
    );
    const chosen = () => desk.get(COMPARISONS[kind()].path) ?? specs.engrave.merge.default;
    const panes = proofs.map((each, n) =>
      resultPane(
        () => option(n)[1] + (option(n)[0] === chosen() ? " (chosen)" : ""),
        () => followed(each),
        { loupe: true },
      ),
    );
    const panel = [
      choices("Compare", Object.keys(COMPARISONS), kind, (comparison) => desk.look({ comparison }), {
        names: choiceName,
      }),
      choices(
        "Use and download",
        [0, 1],
        () => [0, 1].find((n) => option(n)[0] === chosen()),
        (n) => desk.set(COMPARISONS[kind()].path, option(n)[0]),
        { names: (n) => option(n)[1] },
      ),
    ];
    return { panes, panel, even: true };
  }

  const isShown = (each) => keyOf(each.job) === keyOf(desk.job);
  async function keep(job = desk.job, known = proof.current) {
    if (history.results.some((each) => keyOf(each.job) === keyOf(job))) return;
    await history.add(job, { thumbnail: (known ?? (await ask("proof", orderOf(job)))).thumbnail, label: job.engraver });
  }

  const format = el(
    "select",
    {
      "aria-label": "File type",
      onchange: () => desk.look({ format: format.value }),
      value: () => desk.view.format ?? "Grey PNG",
    },
    Object.keys(FILES).map((name) => el("option", {}, name)),
  );
  async function save() {
    const { job } = desk,
      order = orderOf(job),
      known = proof.current,
      { suffix, binary = false, centre_lines = false } = FILES[format.value];
    await askToDownload("save_engraving", {
      ...order,
      suffix,
      settings: { ...order.settings, binary },
      printing: { ...order.printing, centre_lines },
    });
    await keep(job, known);
  }

  const plain = (name) => [() => desk.job[name], (picture) => desk.set([name], picture)];
  const photo = slot("Portrait", "Drop a portrait, a pet, a building…", ...plain("photo"));
  async function example() {
    await photo.take(await received((await ask("open_example", { number: null })).files[0]));
    desk.set([...marks(), "crop"], EXAMPLE_CROP);
  }

  const cropping = cropTool(
      desk,
      () => desk.job.photo,
      () => [...marks(), "crop"],
      () => inView("Crop"),
    ),
    noPhoto = () => !desk.job.photo;
  const node = layout(desk, {
    tools: {
      Engraving: engravingTool(),
      Regions: regionsTool(),
      "Touch up": touchTool(),
      Crop: { panes: [cropping.pane, result], panel: cropping.panel },
      Compare: compareTool(),
    },
    pictures: el("div.slots", {}, photo, slot("Shape", "Optional: an artwork's proportions", ...plain("shape"))),
    welcome: el(
      "div.welcome",
      {},
      el("h2", {}, "Drop in a picture"),
      hint("It is engraved at once, like a banknote."),
      button("Try an example", example),
    ),
    isReady: () => !noPhoto(),
    drop: dropTarget(photo.take),
    status: () => ({
      text: proof.current ? `${proof.current.lines.toFixed(1)} lines per mm.` : noPhoto() ? "" : "Engraving…",
      notes: proof.current?.notes,
      problem: proof.problem,
    }),
    actions: [
      format,
      button("Download", save, { className: "primary", disabled: noPhoto }),
      button("Keep", () => keep(), { disabled: noPhoto, title: "Put this engraving in the history." }),
    ],
    history: el("div.shelf", {}, history.strip(isShown, "Engravings that you keep or download are kept here.")),
  });
  return { desk, node, take: photo.take };
}
