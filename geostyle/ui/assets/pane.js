// A picture that zooms and pans, with whatever is drawn or dragged over it.
import { clamp, el, refresh } from "./dom.js";

const MOST_ZOOM = 12,
  TAP_PIXELS = 8;
const pageScrolls = matchMedia("(max-width: 820px)");

// `tool.press(point, event)` may return a gesture, {move(point), end(), cancel()}. A press that it leaves pans,
// or scrolls the page; and if that hardly moves, it is a `tool.tap(point, event)`. Points run from 0 to 1.
export function pane({ caption, source, stale = () => false, draws = () => false, tool = {} }, ...layers) {
  let view = { zoom: 1, x: 0, y: 0 },
    gesture = null,
    aspect = 1;
  const pointers = new Map();
  const picture = el("img", { alt: caption, draggable: false, src: () => source(view.zoom > 1), onload: fit });
  const sheet = el("div.sheet", { hidden: () => !source(false) }, picture, ...layers);
  const frame = el("div.frame", { "data-held": () => view.zoom > 1 || draws(), "data-stale": stale }, sheet);

  function fit() {
    const before = aspect;
    sheet.style.setProperty("--aspect", (aspect = picture.naturalWidth / picture.naturalHeight));
    if (Math.abs(aspect / before - 1) > 0.02) move(0);
  }

  // Zooms about a place on the screen, then shifts.
  function move(factor, about, [dx, dy] = [0, 0]) {
    const box = frame.getBoundingClientRect(),
      zoom = clamp(view.zoom * factor, 1, MOST_ZOOM),
      ratio = zoom / view.zoom;
    const [x, y] = about ? [about[0] - box.left - box.width / 2, about[1] - box.top - box.height / 2] : [0, 0];
    const within = (shift, side, room) =>
      clamp(shift, -Math.max(0, side * ratio - room) / 2, Math.max(0, side * ratio - room) / 2);
    view = {
      zoom,
      x: within(x + (view.x - x) * ratio + dx, sheet.offsetWidth, box.width),
      y: within(y + (view.y - y) * ratio + dy, sheet.offsetHeight, box.height),
    };
    Object.entries(view).forEach(([name, value]) => sheet.style.setProperty(`--${name}`, value));
    refresh();
  }

  function locate({ clientX, clientY }) {
    const box = sheet.getBoundingClientRect();
    return Object.assign([(clientX - box.left) / box.width, (clientY - box.top) / box.height], { width: box.width });
  }

  function spread() {
    const [[ax, ay], [bx, by] = [ax, ay]] = [...pointers.values()].map(({ at }) => at);
    return { centre: [(ax + bx) / 2, (ay + by) / 2], distance: Math.hypot(ax - bx, ay - by) || 1 };
  }

  frame.addEventListener("pointerdown", (event) => {
    if (sheet.hidden) return;
    const at = [event.clientX, event.clientY];
    pointers.set(event.pointerId, { at, from: at, target: event.target });
    frame.setPointerCapture(event.pointerId);
    if (pointers.size > 1) {
      gesture?.cancel?.();
      pointers.forEach((pointer) => (pointer.travelled = true));
    }
    gesture = pointers.size > 1 || event.button === 1 ? null : tool.press?.(locate(event), event);
  });
  frame.addEventListener("pointermove", (event) => {
    tool.hover?.(locate(event), event);
    const pointer = pointers.get(event.pointerId);
    if (!pointer) return;
    const before = spread();
    pointer.at = [event.clientX, event.clientY];
    pointer.travelled ||= Math.hypot(pointer.at[0] - pointer.from[0], pointer.at[1] - pointer.from[1]) > TAP_PIXELS;
    if (gesture) return gesture.move(locate(event));
    const { centre, distance } = spread();
    move(distance / before.distance, centre, [centre[0] - before.centre[0], centre[1] - before.centre[1]]);
  });
  for (const ending of ["pointerup", "pointercancel"]) {
    frame.addEventListener(ending, (event) => {
      const pointer = pointers.get(event.pointerId),
        point = locate(event);
      if (!pointers.delete(event.pointerId)) return;
      if (gesture) gesture[ending === "pointerup" ? "end" : "cancel"]?.();
      else if (ending === "pointerup" && !pointer.travelled && point.every((share) => share >= 0 && share <= 1))
        tool.tap?.(point, event);
      gesture = null;
    });
  }
  frame.addEventListener(
    "wheel",
    (event) => {
      if (pageScrolls.matches && !event.ctrlKey) return; // A trackpad's pinch arrives with Ctrl.
      event.preventDefault();
      move(Math.exp(-event.deltaY / (event.ctrlKey ? 100 : 400)), [event.clientX, event.clientY]);
    },
    { passive: false },
  );
  frame.addEventListener("contextmenu", (event) => draws() && event.preventDefault());

  const zoomer = (text, label, factor, disabled) =>
    el("button", { "aria-label": label, title: label, disabled, onclick: () => move(factor) }, text);
  const buttons = el(
    "span.buttons",
    {},
    zoomer("−", "Zoom out", 1 / 1.6, () => view.zoom === 1),
    zoomer("+", "Zoom in", 1.6, false),
  );
  return Object.assign(el("figure.pane", {}, frame, el("figcaption", {}, el("span", {}, caption), buttons)), {
    buttons,
  });
}

// A result, with its photo to the left of a divider. `shown()` gives {picture, before, large, stale}, or nothing.
export function resultPane(caption, shown, { loupe = false } = {}) {
  const divider = el("input", {
    type: "range",
    min: 0,
    max: 100,
    value: 0,
    "aria-label": "Before and after",
    oninput: () => split(divider.value / 100),
  });
  const grip = el("div.grip", {}, divider),
    glass = el("div.loupe", { hidden: true });
  const layer = el(
    "div.before",
    { hidden: () => !shown()?.before },
    el("img", { alt: "Before", draggable: false, src: () => shown()?.before }),
    grip,
  );

  function split(share) {
    divider.value = 100 * share;
    layer.parentNode.style.setProperty("--split", `${100 * clamp(share, 0, 1)}%`);
  }

  const press = (_, { target }) => grip.contains(target) && { move: ([x]) => split(x) };
  const hover = (point, { pointerType, target, buttons }) => {
    glass.hidden = !(loupe && pointerType === "mouse" && !buttons && target.tagName === "IMG" && point.width < 1000);
    if (!glass.hidden) glass.style.cssText = `--at-x:${point[0]};--at-y:${point[1]};--width:${point.width}px`;
  };
  const magnified = el("img", { alt: "", src: () => (loupe ? shown()?.large : null) });
  glass.append(magnified);
  const source = (zoomed) => (zoomed && shown()?.large) || shown()?.picture;
  const node = pane({ caption, source, stale: () => Boolean(shown()?.stale), tool: { press, hover } }, layer, glass);
  node.addEventListener("pointerleave", () => (glass.hidden = true));
  return node;
}

// What a follower has to show, marked if it is out of date.
export const followed = (follower) => follower.current ?? (follower.last && { ...follower.last, stale: true });
