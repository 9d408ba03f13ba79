// Drop zones that show their pictures.
import { fileInput } from "./controls.js";
import { el, refresh } from "./dom.js";
import { fileOf, viewOf } from "./files.js";
import { attempt } from "./notices.js";
import { openPicture } from "./server.js";

export const dropTarget = (use) => ({
  ondragover: (event) => event.preventDefault(),
  ondrop: (event) => {
    event.preventDefault();
    event.stopPropagation();
    if (event.dataTransfer.files.length) attempt(() => use(event.dataTransfer.files[0]));
  },
});

// Of two files given in quick succession, the later one stays.
export function pictureTaker(set) {
  let latest = null;
  const take = async (file) => {
    latest = file;
    refresh();
    try {
      const picture = await openPicture(file);
      if (latest === file) set(picture);
    } finally {
      if (latest === file) latest = null;
      refresh();
    }
  };
  return Object.assign(take, { busy: () => latest !== null });
}

export function slot(title, invitation, get, set) {
  const take = pictureTaker(set),
    empty = () => !get();
  const node = el(
    "div.slot",
    { "data-slot": title, "data-empty": empty, "aria-busy": take.busy, ...dropTarget(take) },
    el(
      "label",
      { title: () => fileOf(get())?.name ?? invitation },
      el("img", { src: () => viewOf(get()), alt: () => fileOf(get())?.name ?? "", hidden: empty }),
      el("span.invitation", { hidden: () => !empty() }, invitation),
      el("b", {}, title),
      fileInput(title, take),
    ),
    el("button.remove", { "aria-label": `Remove ${title}`, hidden: empty, onclick: () => set(undefined) }, "×"),
  );
  return Object.assign(node, { take });
}
