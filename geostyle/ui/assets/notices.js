// Messages that belong to no one picture.
import { el, refresh } from "./dom.js";

export const notices = { problem: "", waiting: "" };

export function tell(kind, text) {
  notices[kind] = text;
  refresh();
}

// Does something that the visitor asked for, and shows why if it fails.
export async function attempt(action) {
  tell("problem", "");
  try {
    return await action();
  } catch (error) {
    tell("problem", error.message);
  }
}

export const noticeBoard = () =>
  el(
    "div.notices",
    {},
    el("p", { role: "status", hidden: () => !notices.waiting }, () => notices.waiting),
    el(
      "p.problem",
      { role: "alert", hidden: () => !notices.problem },
      el("span", {}, () => notices.problem),
      el("button", { "aria-label": "Dismiss", onclick: () => tell("problem", "") }, "×"),
    ),
  );
