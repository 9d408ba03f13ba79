// Matching points on the photo and the artwork. A pair is [x, y, u, v], each from 0 to 1 across its own picture.
root.innerHTML = `<style>${style}</style>
  <div class="panes">${'<div class="pane"><img alt="" draggable="false"><div class="dots"></div></div>'.repeat(2)}</div>
  <div class="bar"><button data-do="delete">Delete the chosen pair</button><button data-do="reset">Start again</button></div>
  <p class="hint">Drag a point to where it belongs. Click an empty place to add a pair; double-click a point to delete its pair.</p>`;
const panes = [...root.querySelectorAll(".pane")], remove = root.querySelector("[data-do=delete]");
let pairs = [], chosen = -1, dragging = false;

function draw() {
  panes.forEach((pane, side) => {
    const dots = pane.querySelector(".dots");
    while (dots.children.length > pairs.length) dots.lastChild.remove();
    pairs.forEach((pair, n) => {
      const dot = dots.children[n] ?? dots.appendChild(Object.assign(document.createElement("button"), { className: "dot", textContent: n + 1 }));
      const [x, y] = pair.slice(2 * side).map((v) => 100 * Math.max(0, Math.min(1, v)));
      dot.style.cssText = `left:${x}%;top:${y}%;--colour:hsl(${n * 47} 85% 62%)`;
      dot.setAttribute("aria-pressed", n === chosen);
    });
  });
  remove.disabled = chosen < 0;
}

function publish() {
  draw();
  props.value = pairs.map((pair) => [...pair]);
  trigger("input");
}

function deleteChosen() {
  if (chosen < 0) return;
  pairs.splice(chosen, 1);
  chosen = -1;
  publish();
}

// A new point's partner starts where its neighbours suggest, so that adding a pair changes little until it is dragged.
function partner(point, side) {
  if (!pairs.length) return point;
  const own = pairs.map((pair) => pair.slice(2 * side, 2 * side + 2)), other = pairs.map((pair) => pair.slice(2 - 2 * side));
  const weights = own.map(([x, y]) => 1 / ((x - point[0]) ** 2 + (y - point[1]) ** 2 + 1e-6)), total = weights.reduce((a, b) => a + b);
  const mean = (values) => values.reduce((sum, value, n) => sum + value * weights[n], 0) / total;
  return [0, 1].map((axis) => {
    const from = own.map((p) => p[axis]), to = other.map((p) => p[axis]), a = mean(from), b = mean(to);
    const slope = (mean(from.map((v, n) => (v - a) * (to[n] - b))) + 1e-6) / (mean(from.map((v) => (v - a) ** 2)) + 1e-6);
    return Math.max(0, Math.min(1, b + slope * (point[axis] - a)));
  });
}

panes.forEach((pane, side) => {
  const locate = (event) => {
    const box = pane.getBoundingClientRect();
    return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height].map((v) => Math.max(0, Math.min(1, v)));
  };
  pane.addEventListener("pointerdown", (event) => {
    chosen = [...pane.querySelector(".dots").children].indexOf(event.target);
    dragging = true;
    pane.setPointerCapture(event.pointerId);
    if (chosen >= 0) return draw();
    const point = locate(event), other = partner(point, side);
    chosen = pairs.push(side ? [...other, ...point] : [...point, ...other]) - 1;
    publish();
  });
  pane.addEventListener("pointermove", (event) => {
    if (!dragging) return;
    pairs[chosen].splice(2 * side, 2, ...locate(event));
    publish();
  });
  pane.addEventListener("lostpointercapture", () => (dragging = false));
  pane.addEventListener("dblclick", deleteChosen);
});
remove.onclick = deleteChosen;
root.querySelector("[data-do=reset]").onclick = () => trigger("clear");

function receive() {
  panes.forEach((pane, side) => props.pictures && (pane.querySelector("img").src = props.pictures[side]));
  if (!dragging) pairs = (props.value || []).map((pair) => [...pair]);
  if (chosen >= pairs.length) chosen = -1;
  draw();
}
watch(["value", "pictures"], receive);
receive();
