// Elements that follow the work. A property or a child that is a function is read again at every `refresh`.

const watchers = [];
let root = null,
  due = false;

export function drawIn(shadow) {
  root = shadow;
  refresh();
}

export const onRefresh = (watcher) => watchers.push(watcher);

export function refresh() {
  if (due || !root) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    watchers.forEach((watcher) => watcher());
    for (const node of root.querySelectorAll("[data-live]"))
      if (node.isConnected) node.updates.forEach((update) => update());
  });
}

export function live(node, update) {
  (node.updates ??= []).push(update);
  node.dataset.live = "";
  update();
  return node;
}

function assign(node, name, value) {
  if (name.startsWith("--")) node.style.setProperty(name, value);
  else if (name.includes("-") || name === "src" || name === "type") {
    if (value === null || value === undefined) node.removeAttribute(name);
    else if (node.getAttribute(name) !== String(value)) node.setAttribute(name, value);
  } else if (node[name] !== value) node[name] = value;
}

// `tag` may carry classes, as in "p.note". Text is always text, never markup.
export function el(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split("."),
    node = document.createElement(name);
  node.classList.add(...classes);
  for (const child of children.flat()) {
    if (typeof child !== "function") {
      if (child) node.append(child);
      continue;
    }
    const text = node.appendChild(new Text());
    live(node, () => assign(text, "data", String(child() ?? "")));
  }
  for (const [key, value] of Object.entries(properties)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (typeof value === "function") live(node, () => assign(node, key, value()));
    else assign(node, key, value);
  }
  return node;
}

// One child for each of `keys()`. A child stays for as long as its key does, and so keeps its focus.
export function list(node, keys, make) {
  let children = new Map();
  return live(node, () => {
    const wanted = new Map(keys().map((key) => [key, children.get(key) ?? make(key)]));
    children.forEach((child, key) => wanted.has(key) || child.remove());
    [...wanted.values()].forEach(
      (child, n) => node.children[n] === child || node.insertBefore(child, node.children[n] ?? null),
    );
    children = wanted;
  });
}

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
export const places = (items) => [...items.keys()];
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
export const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// For functions of one object that is never changed in place.
export function memo(compute) {
  const known = new WeakMap();
  return (key) => (known.has(key) || known.set(key, compute(key)), known.get(key));
}
