// Opens the studio, in a shadow root, where neither Gradio's styles nor its re-rendering reach.
import { Desk } from "./desk.js";
import { drawIn, el, live } from "./dom.js";
import { engraveTab } from "./engrave.js";
import { loadFiles } from "./files.js";
import { attempt, noticeBoard } from "./notices.js";
import { host } from "./server.js";
import { stored } from "./storage.js";
import { stylizeTab } from "./stylize.js";

const TABS = { Stylize: stylizeTab, Engrave: engraveTab };

export async function open(element, facts, gradio) {
  Object.assign(host, { facts, gradio });
  for (const { size } of [facts.specs.paint, facts.specs.engrave]) {
    Object.assign(size, {
      maximum: Math.min(size.maximum, facts.most.side),
      default: Math.min(size.default, facts.most.side),
    });
  }
  const [desks, results, style] = await Promise.all([
    stored("desks"),
    stored("results"),
    fetch(new URL("studio.css", import.meta.url)).then((reply) => reply.text()),
  ]);
  await loadFiles([desks, results]);

  const page = new Desk("page", desks, {});
  const openName = () => page.view.tab ?? "Stylize";
  const tabs = Object.fromEntries(
    Object.entries(TABS).map(([name, make]) => [name, make(desks, results, () => openName() === name)]),
  );
  const desk = () => tabs[openName()].desk;
  const stepper = (text, label, steps, step) =>
    el(
      "button",
      { "aria-label": label, title: label, disabled: () => !desk()[steps].length, onclick: () => desk()[step]() },
      text,
    );
  const header = el(
    "header",
    {},
    el("h1", {}, "geostyle"),
    el(
      "div.tabs",
      { role: "tablist" },
      Object.keys(tabs).map((tab) =>
        el(
          "button",
          { role: "tab", "aria-selected": () => tab === openName(), onclick: () => page.look({ tab }) },
          tab,
        ),
      ),
    ),
    el("p.hint", {}, facts.device),
    stepper("↶", "Undo", "past", "undo"),
    stepper("↷", "Redo", "future", "redo"),
  );

  addEventListener("keydown", (event) => {
    const [target] = event.composedPath(),
      key = event.key?.toLowerCase();
    if (!(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key) || ["text", "number"].includes(target.type))
      return;
    event.preventDefault();
    desk()[event.shiftKey || key === "y" ? "redo" : "undo"]();
  });
  addEventListener("paste", ({ clipboardData: { files } }) => {
    if (files.length) attempt(() => tabs[openName()].take(files[0]));
  });
  // A file that misses its slot would replace the page.
  for (const kind of ["dragover", "drop"]) addEventListener(kind, (event) => event.preventDefault());

  const root = element.attachShadow({ mode: "open" });
  const nodes = Object.entries(tabs).map(([name, { node }]) => live(node, () => (node.hidden = name !== openName())));
  root.append(el("style", {}, style), el("div.studio", {}, header, nodes, noticeBoard()));
  drawIn(root);
}
