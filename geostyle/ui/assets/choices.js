// Raises `select` when an element with data-choice is clicked or activated from the keyboard.
const choose = (event) => {
  const chosen = event.target.closest("[data-choice]");
  if (chosen) trigger("select", { choice: chosen.dataset.choice });
};
element.addEventListener("click", choose);
element.addEventListener("keydown", (event) => event.key === "Enter" && choose(event));
