// The Stylize tab: what is painted, and which picture is shown for the job as it stands.
import { button, row } from "./controls.js";
import { Desk } from "./desk.js";
import { el } from "./dom.js";
import { Easel } from "./easel.js";
import { addressOf, blobOf, download, fileOf, holdFile, keepFile, received, viewOf } from "./files.js";
import { History } from "./history.js";
import { layout, toolOf } from "./layout.js";
import { followed, resultPane } from "./pane.js";
import { Follower, askToDownload, host } from "./server.js";
import { dropTarget } from "./slots.js";
import { EMPTY_JOB, keyOf, ownMarks, paintOrder, shapeKeyOf, shapeOrder } from "./stylize_orders.js";
import { pictureControls } from "./stylize_pictures.js";
import { stylizeTools } from "./stylize_tools.js";

const DRAFT_DELAY_MS = 200;

export function stylizeTab(saved, results, isOpen) {
  const desk = new Desk("Stylize", saved, EMPTY_JOB),
    history = new History(desk, results, ownMarks);
  const inView = (...tools) => isOpen() && tools.includes(toolOf(desk, "Painting"));
  const largest = host.facts.specs.paint.size.maximum;
  let outcome = {},
    lastShown = null;

  const latest = (suits) =>
    history.results.find((each) => suits(each) && each.id === desk.view.result) ?? history.results.find(suits);
  const result = () => latest((each) => keyOf(each.job) === keyOf(desk.job));
  const refinable = () => result() ?? latest((each) => shapeKeyOf(each.job) === shapeKeyOf(desk.job));
  const painting = () => (easel.wanted && keyOf(easel.wanted.job) === keyOf(desk.job) ? easel.wanted : null);
  const needsDraft = () => inView("Painting", "Shape", "Regions", "Crop") && !result() && !painting();
  const draft = new Follower("draft", () => needsDraft() && paintOrder(desk.job), {
    delay: DRAFT_DELAY_MS,
    stoppable: true,
  });
  const reshaped = new Follower("preview_shape", () => {
    const wanted = inView("Shape", "Handles") || (isOpen() && !paintOrder(desk.job)),
      { grid, overlay } = inView("Shape", "Handles") ? desk.view : {};
    return wanted && desk.job.photo && { ...shapeOrder(desk.job), side: 720, grid, overlay };
  });

  const easel = new Easel(async ({ job, action }, reply) => {
    outcome = { job: desk.job, problem: reply.error, text: "Stopped." };
    if (!reply.file) return;
    const { size, notes, quality, thumbnail, finished } = reply,
      hadOne = result();
    const added = await history.add(job, {
      size,
      notes,
      thumbnail,
      before: await blobOf(reply.before),
      picture: await keepFile(holdFile(await received(reply.file))),
      label: `${finished ? (action ?? quality) : "stopped"} ${Math.max(...size)}`,
      text: finished ? `Done: ${size.join(" x ")} px in ${Math.ceil(reply.seconds)} s.` : "Stopped early.",
    });
    desk.look({ result: finished || !hadOne ? added.id : hadOne.id });
    outcome = finished ? {} : { job: desk.job, text: "Stopped. What was painted so far is in the history." };
  });

  function paint(more = {}, action = undefined) {
    const { job } = desk;
    if (!paintOrder(job))
      throw new Error(
        `The ${job.photo ? "Artwork" : "Photo"} box is empty. Drop a picture on it, or click an example.`,
      );
    const earlier = job.earlier?.key === keyOf(job) && !more.start ? job.earlier.settings : [];
    if (inView("Handles", "Compare")) desk.look({ tool: undefined });
    outcome = {};
    easel.paint({ job, action, order: { ...paintOrder(job), earlier, ...more } });
  }

  // With the controls as they are now. A larger Size is reached after refining, since enlarging changes no stroke.
  function refine() {
    const { picture, size } = refinable(),
      { settings } = paintOrder(desk.job),
      side = Math.max(...size);
    paint({ start: picture, earlier: settings.size > side ? [{ ...settings, size: side }] : [] }, "refined");
  }

  function enlarge() {
    const { picture, size } = result();
    desk.set(["settings", "size"], Math.min(largest, 2 * Math.max(...size)));
    paint({ start: picture }, "enlarged");
  }

  function upToDate() {
    if (painting()?.picture) return { picture: painting().picture, caption: "Painting…" };
    if (!result()) return draft.current && { ...draft.current, caption: "Draft" };
    const { picture, before } = result();
    return { picture: addressOf(fileOf(picture)?.blob), before: addressOf(before), caption: "Result" };
  }

  function shown() {
    if (!paintOrder(desk.job)) {
      lastShown = null;
      return desk.job.photo && { ...followed(reshaped), caption: "Photo" };
    }
    const now = upToDate();
    if (now) return (lastShown = now);
    return {
      ...(lastShown ?? { picture: viewOf(desk.job.photo) }),
      stale: true,
      caption: draft.problem ? "Out of date" : "Updating…",
    };
  }

  function status() {
    if (easel.wanted) return easel.wanted;
    if (outcome.job === desk.job) return outcome;
    if (!desk.job.photo) return { text: "" };
    const own = tools[toolOf(desk, "Painting")].status?.();
    if (own) return own;
    if (!paintOrder(desk.job))
      return { text: "Drop in a painting to paint it.", notes: reshaped.current?.notes, problem: reshaped.problem };
    if (result()) return result();
    const { notes, expected } = draft.current ?? {};
    return {
      text: expected ? `This is a draft. Paint takes ${expected}.` : "Drafting…",
      notes,
      problem: draft.problem,
    };
  }

  const pane = resultPane(() => shown()?.caption ?? "", shown),
    pictures = pictureControls(desk, paint);
  const tools = stylizeTools(desk, { inView, pane, reshaped, examples: pictures.examples });
  const noResult = () => !result() || Boolean(painting());
  const save = () => download(fileOf(result().picture).blob, fileOf(result().picture).name);
  const actions = [
    button("Paint", () => paint(), { className: "primary" }),
    button("Stop", () => easel.stop(), { disabled: () => !easel.wanted }),
    button("Download PNG", save, { disabled: noResult, title: "The result that is shown, with its recipe." }),
  ];
  const more = row(
    button("Refine", refine, {
      disabled: () => !paintOrder(desk.job) || !refinable(),
      title: "Paint on over the last result, with the controls as they are now.",
    }),
    button("Enlarge", enlarge, {
      disabled: () => noResult() || Math.max(...result().size) >= largest,
      title: "The same picture at twice the size.",
    }),
    button("Morph", () => askToDownload("save_morph", { ...shapeOrder(desk.job), result: result().picture }), {
      disabled: noResult,
      title: "Download a GIF of the photo turning into the result.",
    }),
  );
  const node = layout(desk, {
    tools,
    status,
    pictures: pictures.slots,
    welcome: pictures.welcome,
    isReady: () => Boolean(desk.job.photo),
    drop: dropTarget(pictures.takeNext),
    actions,
    history: el(
      "div.shelf",
      {},
      history.strip((each) => each === result(), "Paintings are kept here, each with its settings."),
      more,
    ),
  });
  return { desk, node, take: pictures.takeNext };
}
