// The mask painter. Gradio provides props, trigger and watch; Python adds root, style, colours, most, longest and brushOnly.
// The mask is one byte a pixel at the working size, so the cost of a stroke does not depend on the photo's size.
const UNMARKED = 255, UNDO_DEPTH = 40, MOST_ZOOM = 12;
const TOOLS = {
  brush: ["Brush", "Paint the chosen region."],
  eraser: ["Eraser", "Paint regions back to background."],
  add: ["Click to select", "Click an object. Click again to add to it, or Shift-click to take away."],
  remove: ["Click to exclude", "Click a part that should not be in the selection."],
  pan: ["Move", "Drag to move the zoomed picture."],
};

root.innerHTML = `<style>${style}</style>
  <div class="bar">
    ${Object.entries(TOOLS).map(([key, [name, hint]]) => `<button data-tool="${key}" title="${hint}">${name}</button>`).join("")}
    <button data-do="grow" title="Fill the picture from a few strokes in each region.">Grow scribbles</button>
  </div>
  <div class="bar">
    <label>Brush size <input type="range" min="2" max="160" value="36"></label>
    <button data-do="undo">Undo</button><button data-do="redo">Redo</button><button data-do="clear">Clear</button>
    <button data-do="out" aria-label="Zoom out">&minus;</button><button data-do="in" aria-label="Zoom in">+</button>
  </div>
  <div class="stage" tabindex="0"><div class="sheet"><img alt="" draggable="false"><canvas></canvas></div><div class="ring"></div></div>
  <div class="bar"><span class="chips"></span>
    <input type="text" maxlength="${longest}" placeholder="+ New region, then Enter" aria-label="New region"></div>
  <p class="hint" role="status">Drop in a picture first.</p>`;
const find = (selector) => root.querySelector(selector);
const stage = find(".stage"), sheet = find(".sheet"), canvas = find("canvas"), ring = find(".ring");
const context = canvas.getContext("2d"), brush = find("[type=range]"), hint = find(".hint");
if (brushOnly) {
  for (const extra of root.querySelectorAll("[data-tool=add], [data-tool=remove], [data-do=grow], [type=text]")) extra.style.display = "none";
  brush.value = 14;
}
const palette = Uint32Array.from(colours, ([r, g, b], n) => (n ? (255 << 24) | (b << 16) | (g << 8) | r : 0));

let token, width = 0, height = 0, labels, brushed, overlay, names = [], current = 1, tool = "brush";
let past = [], future = [], selection = null, request = null, stroke = null, published = "";
let view = { zoom: 1, x: 0, y: 0 };

function encode(values) {
  const runs = [];
  for (let start = 0, end = 0; start < values.length; start = end) {
    while (end < values.length && values[end] === values[start]) end++;
    runs.push(values[start], end - start);
  }
  return runs;
}

function decode(runs) {
  const values = new Uint8Array(width * height);
  for (let n = 0, at = 0; n < runs.length; at += runs[n + 1], n += 2) values.fill(runs[n], at, at + runs[n + 1]);
  return values;
}

function redraw(left = 0, top = 0, right = width, bottom = height) {
  const pixels = new Uint32Array(overlay.data.buffer);
  for (let y = top; y < bottom; y++) for (let at = y * width + left; at < y * width + right; at++) pixels[at] = palette[labels[at]];
  context.putImageData(overlay, 0, 0, left, top, right - left, bottom - top);
}

function showControls() {
  if (names.length) current = Math.min(current, names.length - 1);
  find(".chips").replaceChildren(...names.map((name, n) => {
    const chip = Object.assign(document.createElement("button"), { className: "chip", textContent: name });
    chip.style.setProperty("--colour", n ? `rgb(${[...colours[n]]})` : "transparent");
    chip.setAttribute("aria-pressed", n === current);
    chip.onclick = () => chooseLabel(n);
    return chip;
  }));
  root.querySelectorAll("[data-tool]").forEach((button) => button.setAttribute("aria-pressed", button.dataset.tool === tool));
  find("[data-do=undo]").disabled = !past.length;
  find("[data-do=redo]").disabled = !future.length;
  stage.dataset.mode = tool;
}

function chooseLabel(n) {
  current = n;
  selection = null;
  if (tool === "eraser") tool = "brush";
  showControls();
}

const snapshot = () => ({ runs: encode(labels), names: [...names] });

function remember() {
  past = [...past.slice(1 - UNDO_DEPTH), snapshot()];
  future = [];
}

function restore(state) {
  labels = decode(state.runs);
  names = [...state.names];
  brushed = new Uint8Array(labels.length);
  selection = request = null;
  redraw();
}

function publish() {
  const value = { token, ...snapshot() };
  published = JSON.stringify(value.runs) + value.names;
  props.value = value;
  showControls();
  trigger("input");
}

function receive() {
  const { picture, value } = props;
  if (!picture || value?.token !== picture.token) return;
  if (picture.token !== token) {
    token = picture.token;
    [width, height] = [canvas.width, canvas.height] = [...picture.size];
    overlay = context.createImageData(width, height);
    find("img").src = picture.source;
    sheet.style.setProperty("--aspect", width / height);
    [past, future, hint.textContent] = [[], [], TOOLS[tool][1]];
    zoomBy(0);
  } else if (JSON.stringify(value.runs) + value.names === published) {
    return;
  } else {
    remember();
  }
  published = JSON.stringify(value.runs) + value.names;
  restore(value);
  showControls();
}

function ask(question, message, onAnswer) {
  request = { id: Math.random(), onAnswer };
  hint.textContent = message;
  trigger("select", { id: request.id, ...question });
}

watch("answer", () => {
  if (!request || props.answer?.id !== request.id) return;
  const { onAnswer } = request;
  request = null;
  hint.textContent = TOOLS[tool][1];
  if (!props.answer.runs) return;
  remember();
  onAnswer(decode(props.answer.runs));
  redraw();
  showControls();
  setTimeout(publish, 50); // After the next frame: what listens to the mask would hold that frame up.
});

function click({ x, y }, inside) {
  if (!selection && !inside) return void (hint.textContent = "Select something first, then exclude a part of it.");
  selection ??= { before: labels.slice(), clicks: [], label: current };
  const { before, clicks, label } = selection;
  clicks.push([x / width, y / height, +inside]);
  ask({ clicks }, "Selecting…", (mask) => (labels = before.map((old, at) => (mask[at] ? label : old))));
}

function paintTo(point) {
  const from = stroke.last ?? point, radius = stroke.radius, dx = point.x - from.x, dy = point.y - from.y;
  const span = (a, b, limit) => [Math.floor(Math.min(a, b) - radius), Math.ceil(Math.max(a, b) + radius)].map((v) => Math.max(0, Math.min(limit, v)));
  const [left, right] = span(from.x, point.x, width), [top, bottom] = span(from.y, point.y, height);
  for (let y = top; y < bottom; y++) for (let x = left; x < right; x++) {
    const px = x + 0.5 - from.x, py = y + 0.5 - from.y;
    const along = Math.max(0, Math.min(1, (px * dx + py * dy) / (dx * dx + dy * dy || 1)));
    if ((px - along * dx) ** 2 + (py - along * dy) ** 2 > radius * radius) continue;
    labels[y * width + x] = tool === "eraser" ? 0 : current;
    brushed[y * width + x] = tool === "brush";
  }
  stroke.last = point;
  redraw(left, top, right, bottom);
}

function zoomBy(factor, x = 0, y = 0) {
  const zoom = Math.max(1, Math.min(MOST_ZOOM, view.zoom * factor)), ratio = zoom / view.zoom;
  const within = (shift, side) => Math.max(-side * (zoom - 1) / 2, Math.min(side * (zoom - 1) / 2, shift));
  view = { zoom, x: within(x + (view.x - x) * ratio, sheet.offsetWidth), y: within(y + (view.y - y) * ratio, sheet.offsetHeight) };
  sheet.style.transform = `translate(${view.x}px, ${view.y}px) scale(${zoom})`;
}

function locate(event) {
  const box = canvas.getBoundingClientRect();
  return { x: (event.clientX - box.left) / box.width * width, y: (event.clientY - box.top) / box.height * height, scale: width / box.width };
}

const actions = {
  undo: () => past.length && (future.push(snapshot()), restore(past.pop()), publish()),
  redo: () => future.length && (past.push(snapshot()), restore(future.pop()), publish()),
  clear: () => (remember(), restore({ runs: [], names }), publish()),
  in: () => zoomBy(1.5),
  out: () => zoomBy(1 / 1.5),
  grow: () => ask({ scribbles: encode(labels.map((label, at) => label || (brushed[at] ? 0 : UNMARKED))) }, "Growing…", (grown) => (labels = grown)),
};

root.addEventListener("click", ({ target }) => {
  if (!token) return;
  if (target.dataset.do) actions[target.dataset.do]();
  if (!target.dataset.tool) return;
  tool = target.dataset.tool;
  hint.textContent = TOOLS[tool][1];
  if (tool === "add" && !selection) ask({}, "Looking at the picture; this takes a few seconds, and the very first time downloads 156 MB…");
  showControls();
});

find("[type=text]").addEventListener("keydown", ({ key, target }) => {
  const name = target.value.replace(/\s+/g, " ").replace(/\p{C}/gu, "").trim();
  if (key !== "Enter" || !name || !token) return;
  if (!names.includes(name) && names.length >= most) return void (hint.textContent = `A mask holds up to ${most} regions.`);
  if (!names.includes(name)) names.push(name);
  target.value = "";
  chooseLabel(names.indexOf(name));
  publish();
});

stage.addEventListener("pointerdown", (event) => {
  if (!token || stroke) return;
  const point = locate(event), panning = tool === "pan" || event.button === 1;
  stage.focus({ preventScroll: true });
  if (!panning && (tool === "add" || tool === "remove")) {
    const onPicture = point.x >= 0 && point.y >= 0 && point.x < width && point.y < height;
    return onPicture && click(point, tool === "add" && !event.shiftKey && event.button === 0);
  }
  stage.setPointerCapture(event.pointerId);
  stroke = { pointer: event.pointerId, panning, radius: Math.max(0.8, brush.value / 2 * point.scale), grip: [event.clientX - view.x, event.clientY - view.y] };
  if (panning) return;
  remember();
  selection = request = null;
  paintTo(point);
});

stage.addEventListener("pointermove", (event) => {
  const box = stage.getBoundingClientRect();
  ring.style.cssText = `left:${event.clientX - box.left}px;top:${event.clientY - box.top}px;width:${brush.value}px`;
  if (stroke?.pointer !== event.pointerId) return;
  if (!stroke.panning) return paintTo(locate(event));
  [view.x, view.y] = [event.clientX - stroke.grip[0], event.clientY - stroke.grip[1]];
  zoomBy(1);
});

stage.addEventListener("lostpointercapture", (event) => {
  if (stroke?.pointer !== event.pointerId) return;
  if (!stroke.panning) publish();
  stroke = null;
});

stage.addEventListener("wheel", (event) => {
  if (!event.ctrlKey) return; // A plain wheel scrolls the page; a trackpad's pinch arrives with Ctrl.
  event.preventDefault();
  const box = stage.getBoundingClientRect();
  zoomBy(Math.exp(-event.deltaY / 200), event.clientX - box.left - box.width / 2, event.clientY - box.top - box.height / 2);
}, { passive: false });

stage.addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z") actions[event.shiftKey ? "redo" : "undo"]();
});
stage.addEventListener("contextmenu", (event) => event.preventDefault());

watch(["value", "picture"], receive);
showControls();
receive();
