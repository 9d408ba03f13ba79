// What a Stylize job asks of the server.
// A job is {photo, artworks: [{picture, weight}], shape, settings, marks}, and `settings` holds only what was changed.
import { defaultsOf } from "./controls.js";
import { cropFrom, cropText } from "./crop.js";
import { marksPath, valueAt, withValue } from "./desk.js";
import { memo } from "./dom.js";
import { handlesOrder } from "./handles.js";
import { isPainted } from "./painter.js";
import { host } from "./server.js";

export const EMPTY_JOB = { artworks: [], settings: {}, marks: {} };
export const AS_PHOTOGRAPHED = "photo";

export const shapePicture = ({ shape, artworks }) =>
  shape ?? artworks.reduce((best, each) => (each.weight > best.weight ? each : best), artworks[0])?.picture;
export const photoMarks = (job) => marksPath("photo", job.photo);
export const artworkMarks = (job) => marksPath("artwork", job.artworks[0]?.picture);
export const handleMarks = (job) => marksPath("handles", job.photo, shapePicture(job));
export const ownMarks = (job) => [photoMarks(job), artworkMarks(job), handleMarks(job)];

const settingsIn = (job, specs) => ({
  ...Object.fromEntries(Object.entries(defaultsOf(specs)).map(([name, usual]) => [name, job.settings[name] ?? usual])),
  crop: cropText(valueAt(job, [...photoMarks(job), "crop"])),
});

export const shapeOrder = memo(
  (job) =>
    job.photo && {
      content: job.photo,
      geometry: shapePicture(job),
      handles: handlesOrder(valueAt(job, handleMarks(job))),
      settings: settingsIn(job, host.facts.specs.warp),
    },
);

export const paintOrder = memo((job) => {
  if (!job.photo || !job.artworks.length) return null;
  const { mask, regions } = valueAt(job, photoMarks(job)) ?? {},
    theirs = valueAt(job, [...artworkMarks(job), "mask"]),
    masked = isPainted(mask);
  const own = masked ? mask.names.map((name) => [name, valueAt(regions, [name]) ?? {}]) : [];
  const amounts = own
    .map(([name, { brushwork = 1, colour = 1 }]) => [name, { brushwork, colour }])
    .filter(([, each]) => each.brushwork < 1 || each.colour < 1);
  return {
    ...shapeOrder(job),
    geometry: job.shape,
    styles: job.artworks.map(({ picture }) => picture),
    settings: {
      ...settingsIn(job, host.facts.specs.paint),
      blend: job.artworks.length > 1 ? job.artworks.map(({ weight }) => weight) : [],
      region_amounts: masked ? Object.fromEntries(amounts) : (job.settings.region_amounts ?? {}),
    },
    regions: masked ? mask : null,
    style_regions: masked && isPainted(theirs) ? theirs : null,
    region_styles: Object.fromEntries(
      own.filter(([, { style }]) => style).map(([name, { style }]) => [name, style === AS_PHOTOGRAPHED ? null : style]),
    ),
  };
});

// Jobs with one key make one picture; jobs with one shape key lay the photo out alike.
export const keyOf = memo((job) => JSON.stringify(paintOrder(job)));
export const shapeKeyOf = memo((job) => JSON.stringify(shapeOrder(job)));

// The job that repeats a recipe, from the server's reading of it.
export function restored(job, recipe, warp) {
  const { crop, blend, region_amounts: amounts, ...settings } = recipe.settings;
  const styles = Object.entries(recipe.region_styles).map(([name, isOwn]) => [
    name,
    isOwn ? valueAt(job, [...photoMarks(job), "regions", name, "style"]) : AS_PHOTOGRAPHED,
  ]);
  let regions = recipe.named_amounts;
  for (const [name, style] of styles) regions = withValue(regions, [name, "style"], style);
  job = {
    ...job,
    shape: recipe.has_shape ? job.shape : undefined,
    settings: { ...settings, region_amounts: recipe.regions ? {} : amounts },
    artworks: job.artworks.slice(0, recipe.artworks).map((each, n) => ({ ...each, weight: blend[n] ?? 1 })),
  };
  const marks = [
    { crop: cropFrom(crop), mask: recipe.regions ?? undefined, regions },
    { mask: recipe.style_regions ?? undefined },
    warp && { warp },
  ];
  job = ownMarks(job).reduce((each, path, n) => withValue(each, path, marks[n]), job);
  return { ...job, earlier: { key: keyOf(job), settings: recipe.earlier } };
}
