// A tab: controls at the side, and a stage that always shows the picture that they change.
import { button, hint } from "./controls.js";
import { el, list, live, refresh } from "./dom.js";
import { forgetAll } from "./storage.js";

const clearAll = () =>
  confirm("Remove all your pictures, masks, settings and results from this browser?") &&
  forgetAll().then(() => location.reload());

export const toolOf = (desk, first) => desk.view.tool ?? first;

// `tools` maps a name to {panes, panel, even}. The first pane is large, unless the panes are `even`.
// `status()` gives {text, fraction, notes, problem}. `welcome` takes the stage until `isReady()`.
export function layout(desk, { tools, pictures, welcome, isReady, status, actions, history, drop }) {
  const names = Object.keys(tools),
    name = () => toolOf(desk, names[0]),
    tool = () => tools[name()],
    enlarged = {};
  const panes = [...new Set(Object.values(tools).flatMap((each) => each.panes))];
  desk.enlarge = (pane) => ((enlarged[name()] = pane), refresh());
  Object.defineProperty(desk, "largePane", { get: () => enlarged[name()] ?? tool().panes[0] });

  for (const pane of panes) {
    const isSmall = () => !tool().even && pane !== desk.largePane;
    pane.buttons.append(
      el(
        "button",
        {
          "aria-label": "Make this the large picture",
          title: "Make this the large picture",
          hidden: () => !isSmall(),
          onclick: () => desk.enlarge(pane),
        },
        "⤢",
      ),
    );
    live(pane, () => {
      pane.hidden = !isReady() || !tool().panes.includes(pane);
      pane.dataset.small = isSmall();
      pane.style.order = pane === desk.largePane ? -1 : tool().panes.indexOf(pane);
    });
  }
  live(welcome, () => (welcome.hidden = isReady()));

  const choose = (each) => (desk.look({ tool: each }), (side.scrollTop = node.scrollTop = 0));
  const tab = (each) =>
    el("button", { role: "tab", "aria-selected": () => each === name(), onclick: () => choose(each) }, each);
  const side = el(
    "div.side",
    {},
    el("div.stack.pictures", {}, pictures),
    names.map((each) => el("div.stack", { "data-panel": each, hidden: () => each !== name() }, ...tools[each].panel)),
    el(
      "footer",
      {},
      hint("Your work is kept in this browser, through reloads and restarts."),
      button("Clear my work", clearAll),
    ),
  );
  const node = el(
    "div.desk",
    { "data-desk": desk.id, "data-ready": isReady, "data-main": () => name() === names[0] },
    el(
      "div.top",
      {},
      el("div.tabs", { role: "tablist", "aria-label": "Tools" }, names.map(tab)),
      el(
        "div.stage",
        {
          "data-layout": () => (isReady() ? `${tool().even ? "even" : "panes"} ${tool().panes.length}` : "welcome"),
          ...drop,
        },
        welcome,
        panes,
      ),
      el(
        "div.status",
        { role: "status", "data-problem": () => Boolean(status().problem) },
        el("p", {}, () => status().problem ?? status().text),
        list(
          el("div"),
          () => [...new Set(status().notes ?? [])],
          (note) => el("p.note", {}, note),
        ),
      ),
    ),
    side,
    history,
    el(
      "div.actions",
      {},
      el("progress", { hidden: () => status().fraction === undefined, value: () => status().fraction || 0.01 }),
      actions,
    ),
  );
  return node;
}
