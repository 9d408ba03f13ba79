// The crop of a photo. Its marks hold {ratio, box}: the server places a ratio, until the box is moved by hand.
import { button, choices, hint } from "./controls.js";
import { ARROWS, clamp, el } from "./dom.js";
import { fileOf, viewOf } from "./files.js";
import { pane } from "./pane.js";
import { Follower } from "./server.js";

const RATIOS = {
  "": "Free",
  "1:1": "1:1",
  "4:5": "4:5",
  "3:4": "3:4",
  "5:7": "5:7",
  "210:297": "A4",
  "2:3": "2:3",
  "9:16": "9:16",
  "5:4": "5:4",
  "4:3": "4:3",
  "7:5": "7:5",
  "297:210": "A4 wide",
  "3:2": "3:2",
  "16:9": "16:9",
};
const CORNERS = { "top left": [0, 1], "top right": [2, 1], "bottom left": [0, 3], "bottom right": [2, 3] };
const WHOLE = [0, 0, 1, 1],
  SMALLEST = 0.06,
  STEP = 0.01;

export const cropText = ({ ratio, box } = {}) => box?.map((share) => +share.toFixed(5)).join() ?? ratio ?? "";
export const cropFrom = (text) => (text.includes(",") ? { box: text.split(",").map(Number) } : { ratio: text });

export function cropTool(desk, photo, path, inView) {
  const own = () => desk.get(path()) ?? {};
  const placed = new Follower(
    "find_crop",
    () => inView() && photo() && own().ratio && { content: photo(), settings: { crop: own().ratio } },
  );
  const box = () => own().box ?? placed.current?.box ?? WHOLE;

  function shifted(from, shift) {
    const [dx, dy] = shift.map((share, axis) => clamp(share, -from[axis], 1 - from[axis + 2]));
    return from.map((share, n) => clamp(share + (n % 2 ? dy : dx), 0, 1));
  }

  // The opposite corner stays where it is.
  function resized(from, corner, shift) {
    const fixed = corner.map((n) => from[(n + 2) % 4]),
      ways = corner.map((n) => (n < 2 ? -1 : 1));
    const room = fixed.map((share, axis) => (ways[axis] < 0 ? share : 1 - share));
    let extent = corner.map((n, axis) =>
      clamp(ways[axis] * (from[n] + shift[axis] - fixed[axis]), SMALLEST, room[axis]),
    );
    if (own().ratio) {
      const { size } = fileOf(photo()),
        unit = own()
          .ratio.split(":")
          .map((part, axis) => part / size[axis]);
      const scale = Math.min((extent[0] / unit[0] + extent[1] / unit[1]) / 2, room[0] / unit[0], room[1] / unit[1]);
      extent = unit.map((part) => part * scale);
    }
    return corner.reduce((each, n, axis) => each.with(n, clamp(fixed[axis] + ways[axis] * extent[axis], 0, 1)), from);
  }

  const drag = (from, corner, shift, gesture) =>
    desk.set(path(), { ...own(), box: corner ? resized(from, corner, shift) : shifted(from, shift) }, gesture);
  const onkeydown = (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    drag(
      box(),
      CORNERS[event.target.dataset.corner],
      ARROWS[event.key].map((way) => way * STEP),
      "crop",
    );
  };
  const outline = el(
    "div.crop",
    {
      tabIndex: 0,
      role: "group",
      "aria-label": "The crop",
      onkeydown,
      "data-whole": () => box() === WHOLE,
      "--inset": () => [box()[1], 1 - box()[2], 1 - box()[3], box()[0]].map((share) => `${100 * share}%`).join(" "),
    },
    Object.keys(CORNERS).map((name) =>
      el("button.corner", { "aria-label": `Crop's ${name} corner`, "data-corner": name }),
    ),
  );
  const press = (start, { target }) => {
    const from = box(),
      gesture = {},
      corner = CORNERS[target.dataset.corner];
    return (
      outline.contains(target) &&
      (corner || from !== WHOLE) && { move: ([x, y]) => drag(from, corner, [x - start[0], y - start[1]], gesture) }
    );
  };
  return {
    pane: pane({ caption: "Photo", source: () => viewOf(photo()), tool: { press } }, outline),
    panel: [
      choices(
        "Ratio",
        Object.keys(RATIOS),
        () => own().ratio ?? "",
        (ratio) => desk.set(path(), ratio ? { ratio } : { box: box() }),
        { names: (ratio) => RATIOS[ratio] },
      ),
      hint("Drag the box or its corners, or use the arrow keys. Masks and handles stay where they are on the photo."),
      button("Use the whole photo", () => desk.set(path(), undefined), { disabled: () => !cropText(own()) }),
    ],
  };
}
