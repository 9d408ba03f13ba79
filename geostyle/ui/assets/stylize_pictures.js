// The Stylize tab's pictures: the slots, the blend, and the examples.
import { fileButton, hint, number } from "./controls.js";
import { el, list, places, refresh } from "./dom.js";
import { fileOf, received, viewOf } from "./files.js";
import { attempt } from "./notices.js";
import { ask, host, openPicture } from "./server.js";
import { pictureTaker, slot } from "./slots.js";
import { shapePicture } from "./stylize_orders.js";

export function pictureControls(desk, paint) {
  const artworks = () => desk.job.artworks,
    plain = (name) => [() => desk.job[name], (picture) => desk.set([name], picture)];
  const append = (picture) =>
    desk.set(["artworks"], [...artworks(), { picture, weight: 1 }].slice(0, host.facts.most.artworks));
  const setFirst = (picture) =>
    artworks().length ? desk.set(["artworks", 0], picture && { ...artworks()[0], picture }) : append(picture);
  const photo = slot("Photo", "Drop a photo", ...plain("photo"));
  const artwork = slot("Artwork", "Drop a painting", () => artworks()[0]?.picture, setFirst);
  const shape = slot("Shape", "Optional: another artwork's shape", ...plain("shape"));

  const weight = (n) =>
    el(
      "div.weight",
      {},
      el("img", { src: () => viewOf(artworks()[n]?.picture), alt: () => fileOf(artworks()[n]?.picture)?.name ?? "" }),
      number(
        { title: `Weight of artwork ${n + 1}`, minimum: 0, maximum: 10, step: 0.1 },
        () => artworks()[n]?.weight ?? 1,
        (value) => desk.set(["artworks", n, "weight"], value ?? 1, `weight ${n}`),
      ),
      el(
        "button",
        { "aria-label": `Remove artwork ${n + 1}`, onclick: () => desk.set(["artworks", n], undefined) },
        "×",
      ),
    );
  const leader = () => artworks().findIndex(({ picture }) => picture === shapePicture(desk.job)) + 1;
  const blend = el(
    "div.stack.blend",
    { hidden: () => !artworks().length },
    list(el("div.stack"), () => (artworks().length > 1 ? places(artworks()) : []), weight),
    hint(() => `Artwork ${leader()}, the heaviest, gives the shape.`, {
      hidden: () => artworks().length < 2 || Boolean(desk.job.shape),
    }),
    el(
      "div.row",
      { hidden: () => artworks().length >= host.facts.most.artworks },
      fileButton("Blend in another artwork", pictureTaker(append)),
    ),
  );

  let opening = null;
  async function openExample(number) {
    const own = (opening = { number });
    try {
      const { files } = await ask("open_example", { number });
      const [photo, picture, shape] = await Promise.all(files.map(async (file) => openPicture(await received(file))));
      if (opening !== own) return;
      desk.change({ ...desk.job, photo, shape, artworks: [{ picture, weight: 1 }] });
      paint();
    } finally {
      if (opening === own) opening = null;
      refresh();
    }
  }

  const cards = () =>
    el(
      "div.examples",
      {},
      host.facts.examples.map(({ name, pictures }, number) =>
        el(
          "button.example",
          { "aria-busy": () => opening?.number === number, onclick: () => attempt(() => openExample(number)) },
          el(
            "span.thumbnails",
            {},
            pictures.map((src) => el("img", { src, alt: "" })),
          ),
          el("span", {}, name),
        ),
      ),
    );
  return {
    slots: [el("div.slots", {}, photo, artwork, shape), blend],
    examples: cards(),
    welcome: el(
      "div.welcome",
      {},
      el("h2", {}, "Drop in a photo and a painting"),
      hint("The photo takes the painting's proportions and its brushwork. Or start from an example:"),
      cards(),
    ),
    takeNext: (file) => (desk.job.photo ? artwork : photo).take(file),
  };
}
