// The Stylize tab's tools, each with its panes and its controls.
import {
  button,
  checkbox,
  choices,
  controlsAt,
  defaultsOf,
  fileButton,
  hint,
  row,
  section,
  withHelp,
} from "./controls.js";
import { cropTool } from "./crop.js";
import { withValue } from "./desk.js";
import { el } from "./dom.js";
import { dropFile, fileOf, holdFile, keepFile, received, viewOf } from "./files.js";
import { Handles } from "./handles.js";
import { followed, pane, resultPane } from "./pane.js";
import { Regions } from "./regions.js";
import { Follower, ask, askToDownload, host, withFile } from "./server.js";
import { pictureTaker } from "./slots.js";
import {
  AS_PHOTOGRAPHED,
  artworkMarks,
  handleMarks,
  paintOrder,
  photoMarks,
  restored,
  shapeOrder,
  shapePicture,
} from "./stylize_orders.js";

const WARPS = { none: "Original", affine: "Affine", tps: "TPS" };
const FRAMES = {
  "My photo's": { keep_framing: true, borrow_surround: false },
  "The artwork's": { keep_framing: false, borrow_surround: false },
  "The artwork's, with its surround": { keep_framing: false, borrow_surround: true },
};
const UNPAINTED = {
  Photo: { names: ["background", "subject"], runs: [] },
  Artwork: { names: ["background"], runs: [] },
};
const COMPARE_SIDE = 384;

export function stylizeTools(desk, { inView, pane: result, reshaped, examples }) {
  const specs = withHelp(host.facts.specs.paint, "alpha", "beta", "strength", "caricature");
  const settings = controlsAt(desk, () => ["settings"], specs),
    setting = (name) => desk.job.settings[name] ?? specs[name].default;
  const needing = (order) => {
    if (!order) throw new Error("Drop in the pictures first.");
    return order;
  };
  const shapePane = resultPane("Reshaped", () => followed(reshaped));
  let restoring = {};

  function shapeStatus() {
    const { confidence, notes } = reshaped.current ?? {};
    const text = reshaped.busy
      ? "Shaping…"
      : shapeOrder(desk.job).handles && setting("warp") !== "none"
        ? "Your own warp."
        : typeof confidence === "number"
          ? `Match confidence: ${Math.round(100 * confidence)}%.`
          : "No shape is taken from an artwork.";
    return { text, notes, problem: reshaped.problem };
  }

  function paintingTool() {
    const restore = (file) =>
      withFile(file, async (recipe) => {
        const found = await ask("restore", { ...needing(paintOrder(desk.job)), recipe });
        desk.change(
          restored(desk.job, found, found.warp ? await keepFile(holdFile(await received(found.warp))) : undefined),
        );
        restoring = { job: desk.job, text: "Restored. Press Paint.", notes: found.notes };
        dropFile(recipe);
      });
    const lentAmounts = () => Object.keys(desk.job.settings.region_amounts ?? {});
    const panel = [
      ...settings("alpha", "beta", "keep_colours", "levels", "quality", "size"),
      el(
        "div.row",
        { hidden: () => !lentAmounts().length },
        hint(() => `The recipe makes these gentler: ${lentAmounts().join(", ")}.`),
        button("Paint them in full", () => desk.set(["settings", "region_amounts"], undefined)),
      ),
      section(
        "More settings",
        ...settings("stroke_scale", "match_parts", "seed", "texture"),
        el("div", { hidden: () => setting("texture") !== "gram" }, settings("backbone")),
        row(
          fileButton("Repeat an earlier result", restore),
          button("Reset the settings", () => desk.set(["settings"], {})),
        ),
      ),
      el("div.stack.more-examples", {}, el("span.title", {}, "Examples"), examples),
    ];
    return { panes: [result], panel, status: () => restoring.job === desk.job && restoring };
  }

  const frame = () =>
    choices(
      "Frame",
      Object.keys(FRAMES),
      () => Object.keys(FRAMES)[setting("keep_framing") ? 0 : setting("borrow_surround") ? 2 : 1],
      (name) => desk.set(["settings"], { ...desk.job.settings, ...FRAMES[name] }),
      { names: String },
    );
  const keepPose = () => el("div", { hidden: () => !setting("keep_framing") }, settings("keep_pose"));
  const aids = () =>
    row(
      checkbox(
        "Show a grid",
        () => desk.view.grid,
        (grid) => desk.look({ grid }),
      ),
      checkbox(
        "Overlay the shape picture",
        () => desk.view.overlay,
        (overlay) => desk.look({ overlay }),
      ),
    );

  function shapeTool() {
    const tile = (warp) => {
      const order = () =>
        inView("Shape") &&
        shapeOrder(desk.job) &&
        withValue({ ...shapeOrder(desk.job), side: 160 }, ["settings", "warp"], warp);
      const preview = new Follower("preview_shape", order, { delay: 400 });
      return el(
        "button.tile",
        { "aria-pressed": () => setting("warp") === warp, onclick: () => desk.set(["settings", "warp"], warp) },
        el("img", { alt: "", src: () => followed(preview)?.picture, "data-stale": () => preview.busy }),
        WARPS[warp],
      );
    };
    const panel = [
      el("div.tiles", { role: "group", "aria-label": "Warp" }, Object.keys(WARPS).map(tile)),
      ...settings("strength", "head", "eyes", "nose", "mouth", "caricature"),
      frame(),
      keepPose(),
      aids(),
      button("Download the reshaped photo", () => askToDownload("save_reshaped", needing(shapeOrder(desk.job)))),
    ];
    return {
      panes: [shapePane, pane({ caption: "Shape picture", source: () => viewOf(shapePicture(desk.job)) }), result],
      panel,
      status: shapeStatus,
    };
  }

  function handlesTool() {
    const hasWarp = ({ geometry, handles } = {}) => geometry || handles;
    const handles = new Handles(
      desk,
      () => handleMarks(desk.job),
      () => (inView("Handles") && hasWarp(shapeOrder(desk.job)) ? shapeOrder(desk.job) : null),
    );
    // A saved warp has its strength and framing built in, so they must not be applied again.
    const { method, mirror, landmarks, crop, ...plain } = { ...defaultsOf(host.facts.specs.warp), keep_framing: false };
    const load = (file) =>
      withFile(file, async (warp) => {
        await ask("find_handles", { content: needing(desk.job.photo), handles: { warp } });
        await keepFile(warp);
        desk.change(
          withValue({ ...desk.job, settings: { ...desk.job.settings, ...plain } }, handleMarks(desk.job), { warp }),
        );
      });
    const panel = [
      ...handles.panel(),
      hint("The warp is Original, so handles do nothing. Choose Affine or TPS under Shape.", {
        hidden: () => setting("warp") !== "none",
      }),
      frame(),
      keepPose(),
      hint("Handles now set proportions only. Untick Keep my pose, and they bend the photo freely.", {
        hidden: () => !setting("keep_framing") || !setting("keep_pose"),
      }),
      aids(),
      ...settings("method", "mirror", "landmarks"),
      hint("Your own handles are in use. These three apply after Start again.", {
        hidden: () => !shapeOrder(desk.job)?.handles,
      }),
      row(
        button("Save the warp", () => askToDownload("save_warp", needing(shapeOrder(desk.job)))),
        fileButton("Load a warp", load),
      ),
    ];
    return {
      panes: [...handles.panes, shapePane],
      panel,
      status: () => (hasWarp(shapeOrder(desk.job)) ? shapeStatus() : { text: "Handles need an artwork." }),
    };
  }

  function regionsTool() {
    const side = (caption, picture, marks) => ({
      caption,
      picture,
      marks: () => marks(desk.job),
      unpainted: () => picture() && UNPAINTED[caption],
    });
    const regions = new Regions(desk, [
      side("Photo", () => desk.job.photo, photoMarks),
      side("Artwork", () => desk.job.artworks[0]?.picture, artworkMarks),
    ]);
    const style = () => desk.get([...regions.settingsPath, "style"]),
      setStyle = (value) => desk.set([...regions.settingsPath, "style"], value);
    const kind = () => (!style() ? "artwork" : style() === AS_PHOTOGRAPHED ? AS_PHOTOGRAPHED : "own");
    const names = (each) =>
      ({ artwork: "Like the artwork", [AS_PHOTOGRAPHED]: "As photographed", own: `Like ${fileOf(style())?.name}` })[
        each
      ];
    const panel = regions.panel(
      { "Find face and figure": "find_figure", "Find portrait regions": "find_parts" },
      choices(
        "Paint it",
        () => [...new Set(["artwork", AS_PHOTOGRAPHED, kind()])],
        kind,
        (each) => setStyle(each === AS_PHOTOGRAPHED ? each : undefined),
        { names },
      ),
      row(fileButton("Like another picture", pictureTaker(setStyle))),
      el(
        "div.stack",
        { hidden: () => kind() === AS_PHOTOGRAPHED },
        controlsAt(desk, () => regions.settingsPath, host.facts.specs.amounts)("brushwork", "colour"),
      ),
    );
    return {
      panes: [...regions.painters, result],
      panel: [hint("Paint a region of the same name on both pictures, and sky takes sky."), ...panel],
    };
  }

  // Figure 9 of the geometric paper.
  function compareTool() {
    const drafts = Object.keys(WARPS).map(
      (warp) =>
        new Follower(
          "draft",
          () => {
            const order = inView("Compare") && paintOrder(desk.job);
            return (
              order && {
                ...order,
                settings: { ...order.settings, warp, size: Math.min(COMPARE_SIDE, order.settings.size) },
              }
            );
          },
          { delay: 300, stoppable: true },
        ),
    );
    const panes = ["reshaped", "picture"].flatMap((part) =>
      Object.values(WARPS).map((name, n) =>
        pane({
          caption: part === "picture" ? `${name}, painted` : name,
          source: () => paintOrder(desk.job) && followed(drafts[n])?.[part],
          stale: () => !drafts[n].current,
        }),
      ),
    );
    const panel = [
      choices(
        "Warp to paint",
        Object.keys(WARPS),
        () => setting("warp"),
        (warp) => desk.set(["settings", "warp"], warp),
        { names: (warp) => WARPS[warp] },
      ),
      ...settings("strength", "alpha", "beta"),
      frame(),
    ];
    const status = () =>
      paintOrder(desk.job) && {
        text: drafts.some((each) => each.busy) ? "Comparing…" : "Compared, as small drafts.",
        problem: drafts.find((each) => each.problem)?.problem,
      };
    return { panes, panel, status, even: true };
  }

  const cropping = cropTool(
    desk,
    () => desk.job.photo,
    () => [...photoMarks(desk.job), "crop"],
    () => inView("Crop"),
  );
  return {
    Painting: paintingTool(),
    Shape: shapeTool(),
    Handles: handlesTool(),
    Regions: regionsTool(),
    Crop: { panes: [cropping.pane, result], panel: cropping.panel },
    Compare: compareTool(),
  };
}
