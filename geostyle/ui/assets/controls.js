// Buttons, and a control for any setting, made from its description in settings.py.
import { clamp, el, list, live, randomId, refresh } from "./dom.js";
import { attempt } from "./notices.js";

const CHOICE_NAMES = {
  none: "None",
  tps: "TPS",
  vgg16: "VGG-16",
  vgg19: "VGG-19",
  match: "Matcher",
  sum: "Summed",
  hard: "Hard edge",
};
const WITHOUT_SLIDER = ["seed", "dpi", "width_mm", "min_line_mm"];

export const choiceName = (value) => CHOICE_NAMES[value] ?? value[0].toUpperCase() + value.slice(1);
export const defaultsOf = (specs) =>
  Object.fromEntries(Object.entries(specs).map(([name, spec]) => [name, spec.default]));
export const hint = (text, properties = {}) => el("p.hint", properties, text);
export const row = (...children) => el("div.row", {}, ...children);
export const section = (title, ...children) =>
  el("details", {}, el("summary", {}, title), el("div.stack", {}, ...children));

// It shows that it is working for as long as `action` takes.
export function button(text, action, properties = {}) {
  let working = 0;
  const onclick = async () => {
    working++;
    await attempt(action);
    working--;
    refresh();
  };
  return el("button", { "aria-busy": () => working > 0, onclick, ...properties }, text);
}

export function fileInput(label, use) {
  const onchange = ({ target }) => {
    const [file] = target.files;
    if (file) attempt(() => use(file)).then(() => (target.value = ""));
  };
  return el("input", { type: "file", "aria-label": label, onchange });
}

export const fileButton = (text, use) => el("label.button", {}, text, fileInput(text, use));

export function choices(title, options, get, set, { names = choiceName, description = "" } = {}) {
  const name = randomId(),
    radio = (value) =>
      el(
        "label",
        {},
        el("input", { type: "radio", name, checked: () => get() === value, onchange: () => set(value) }),
        el("span", {}, () => names(value)),
      );
  return el(
    "div.field",
    { role: "radiogroup", "aria-label": title, title: description },
    el("span.title", {}, title),
    list(el("div.choices"), typeof options === "function" ? options : () => options, radio),
  );
}

export const checkbox = (title, get, set, description = "") =>
  el(
    "label.check",
    { title: description },
    el("input", { type: "checkbox", checked: () => Boolean(get()), onchange: ({ target }) => set(target.checked) }),
    title,
  );

// What is half typed changes nothing. On leaving the box, a number is brought into range, and nothing means the default.
export function number(spec, get, set, withSlider = true) {
  const limits = { min: spec.minimum, max: spec.maximum };
  const fitted = (value) => clamp(spec.type === "integer" ? Math.round(value) : value, spec.minimum, spec.maximum);
  let typing = false;
  const settle = () => {
    if (typing) set(Number.isNaN(box.valueAsNumber) ? undefined : fitted(box.valueAsNumber));
    typing = false;
    refresh();
  };
  const box = el("input", {
    type: "number",
    "aria-label": spec.title,
    ...limits,
    step: spec.step,
    onchange: settle,
    onblur: settle,
    oninput: () => ((typing = true), box.valueAsNumber === fitted(box.valueAsNumber) && set(box.valueAsNumber)),
  });
  live(box, () => typing || (box.value = get()));
  const slider =
    withSlider &&
    el("input", {
      type: "range",
      "aria-label": `${spec.title} slider`,
      ...limits,
      step: spec.step,
      value: () => String(get()),
      oninput: ({ target }) => set(target.valueAsNumber),
    });
  return el(
    "div.field.number",
    { title: spec.description ?? "" },
    el("span.title", {}, spec.title),
    box,
    slider,
    spec.shownHelp && hint(spec.description),
  );
}

export function control(name, spec, get, set) {
  if (spec.enum) return choices(spec.title, spec.enum, get, set, spec);
  if (spec.type === "boolean") return checkbox(spec.title, get, set, spec.description);
  if (spec.type !== "string") return number(spec, get, set, !WITHOUT_SLIDER.includes(name));
  return el(
    "label.check",
    {},
    el("input", { type: "color", value: get, oninput: ({ target }) => set(target.value) }),
    spec.title,
  );
}

// Returns a function from settings' names to their controls. Only what the visitor changed is kept at `path()`;
// the rest follows `inherited(name)`.
export function controlsAt(desk, path, specs, inherited = () => undefined) {
  return (...names) =>
    names.map((name) => {
      const at = () => [...path(), name];
      return control(
        name,
        specs[name],
        () => desk.get(at()) ?? inherited(name) ?? specs[name].default,
        (value) => desk.set(at(), value, at().join()),
      );
    });
}

export const withHelp = (specs, ...names) => ({
  ...specs,
  ...Object.fromEntries(names.map((name) => [name, { ...specs[name], shownHelp: true }])),
});
