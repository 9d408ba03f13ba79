"""A finished engraving, and the files that it saves to."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image, ImageChops, ImageColor, ImageOps

from ..errors import InputError
from ..imaging.regions import Regions
from ..settings import EngraveSettings, PrintSettings
from ..storage.files import FilePath, check_output, replacing
from ..storage.images import Size, fit_size, own_marks, resized
from .guide import Guide
from .pen import pen_strokes
from .press import THINNEST, printable
from .sitter import ZOOM
from .tracing import trace_regions, traced_size
from .vectors import Layer, Sheet, write_pdf, write_svg

SUFFIXES = (".png", ".tif", ".tiff", ".svg", ".pdf")
VECTOR_WRITERS = {".svg": write_svg, ".pdf": write_pdf}
MM_PER_INCH, LONGEST_PAGE_MM = 25.4, 5080
STRIP_SAMPLES = 2**23
TRANSPARENT, WHITE = "transparent", (255, 255, 255)
LINES_A_PERIOD = 4.2  # The closest lines are this many of the thinnest apart, or there would be few tones.
COARSEST = 0.12  # The least fineness


def parse_colour(colour: str) -> tuple[int, int, int]:
    red, green, blue, opacity = _with_opacity(colour)
    if opacity != 255:
        raise InputError(f"{colour!r} is not opaque. Only the paper can be transparent, and then wholly.")
    return red, green, blue


def parse_paper(colour: str) -> tuple[int, int, int] | None:
    return None if colour.lower() == TRANSPARENT or _with_opacity(colour)[3] == 0 else parse_colour(colour)


def _with_opacity(colour: str) -> tuple[int, ...]:
    try:
        parts = (*ImageColor.getrgb(colour), 255)[:4]
    except ValueError as error:
        raise InputError(f"{colour!r} is not a colour. Use a name such as navy, or #rrggbb.") from error
    if not 0 <= min(parts) <= max(parts) <= 255:
        raise InputError(f"{colour!r} is out of range: red, green and blue run from 0 to 255.")
    return (*parts[:3], 255) if colour.lower().startswith("rgba") and parts[3] == 1 else parts  # As CSS counts it


def is_light_on_dark(settings: EngraveSettings) -> bool:
    """Transparent paper is taken to be mid-grey: white ink on it is meant for something dark."""
    ink, paper = parse_colour(settings.ink), parse_paper(settings.paper) or (160, 160, 160)
    return bool(np.subtract(ink, paper) @ [0.299, 0.587, 0.114] > 0)


@dataclass(frozen=True, eq=False)
class Engraving:
    """Every size and format is drawn from the one `plate`, so all show the same lines."""

    plate: np.ndarray = field(repr=False)  # (h, w) float32, positive where there is ink
    guide: Guide = field(repr=False)
    recut: Callable[[float, float], "Engraving"] = field(repr=False)  # At another fineness, with a thinnest line
    photo: Image.Image = field(repr=False)  # As it was reshaped and cropped, at a modest size
    photo_size: Size
    line_art: bool  # False for the classic engraver, whose plate is a grey picture
    notes: tuple[str, ...] = ()
    alpha: Image.Image | None = field(default=None, repr=False)  # The photo's transparency, at any size

    @property
    def settings(self) -> EngraveSettings:
        return self.guide.settings

    @cached_property
    def regions(self) -> Regions:
        return Regions(self.guide.sitter.fine_labels.numpy(), self.guide.sitter.regions.names)

    @cached_property
    def image(self) -> Image.Image:
        """Mode L, or 1 if binary; RGB or P with other colours than black on white; RGBA with any transparency."""
        return self.draw(fit_size(self.photo_size, self.settings.size), self.settings.binary)

    def draw(self, size: Size, binary: bool) -> Image.Image:
        image = self._printed(size, binary)
        if self.alpha and not binary:
            image = image.convert("RGBA")
            image.putalpha(ImageChops.multiply(image.getchannel("A"), resized(self.alpha, size)))
        return image

    def _printed(self, size: Size, binary: bool) -> Image.Image:
        grey = self._rasterise(size, binary)
        ink, paper = parse_colour(self.settings.ink), parse_paper(self.settings.paper)
        if paper is None:
            return Image.merge("RGBA", (*Image.new("RGB", size, ink).split(), ImageOps.invert(grey)))
        if (ink, paper) == ((0, 0, 0), WHITE):
            return grey.convert("1", dither=Image.Dither.NONE) if binary else grey
        if not binary:
            return ImageOps.colorize(grey, ink, paper)
        indexed = grey.point(lambda value: value // 255)
        indexed.putpalette([*ink, *paper])
        return indexed

    def save(self, path: FilePath, **options: Any) -> None:
        """PNG, TIFF (always 1-bit, ink as black), SVG or PDF. Takes any field of PrintSettings.

        With `width_mm`, that and `dpi` set the size.
        """
        path, printing = check_output(path, SUFFIXES), PrintSettings(**options)
        suffix, dpi = path.suffix.lower(), (printing.dpi,) * 2
        if printing.centre_lines and suffix not in VECTOR_WRITERS:
            raise InputError("Centre lines are for SVG and PDF.")
        if printing.centre_lines and not self.line_art:
            raise InputError("Centre lines need an engraver with a line guide.")
        if suffix == ".pdf" and self._width_mm(printing) * max(self.photo_size) / self.photo_size[0] > LONGEST_PAGE_MM:
            raise InputError(f"A PDF's page can be up to {LONGEST_PAGE_MM} mm long. Choose a smaller width, or SVG.")
        for note in self._not_in_file(suffix, printing):
            logging.getLogger("geostyle").warning(note)
        size = None if suffix in VECTOR_WRITERS else self.print_size(printing)
        fitted = self.for_press(printing)
        with replacing(path) as scratch:
            if size is None:
                VECTOR_WRITERS[suffix](scratch, fitted._sheet(printing))
            elif suffix == ".png":
                fitted.draw(size, self.settings.binary).save(scratch, dpi=dpi, compress_level=3, **own_marks(suffix))
            else:
                bits = fitted._rasterise(size, True).convert("1", dither=Image.Dither.NONE)
                bits.save(scratch, dpi=dpi, compression="group4", **own_marks(suffix))

    def _not_in_file(self, suffix: str, printing: PrintSettings) -> Iterator[str]:
        changed = self.settings.departures()
        if suffix in (".tif", ".tiff") and changed & {"ink", "paper"}:
            yield "A TIFF is a 1-bit plate, so it does not have the ink's or the paper's colour."
        if printing.centre_lines and "paper" in changed:
            yield "Centre lines are strokes alone, so the file has no paper."
        if printing.width_mm and "size" in changed:
            yield "The width sets the size, so size does nothing."

    def for_press(self, printing: PrintSettings) -> "Engraving":
        """Cut again, more coarsely if need be, so that no line and no gap is under `min_line_mm`."""
        thinnest = printing.min_line_mm / self._mm_a_pixel(printing)
        if thinnest < THINNEST:
            return self
        scale = self._coarsening(printing)
        if (fineness := scale * self.settings.fineness) < COARSEST:
            raise InputError(f"Lines of {printing.min_line_mm} mm are too wide to draw a picture of that size.")
        coarser = self.recut(fineness, 1.1 * thinnest * scale)
        return replace(coarser, plate=printable(coarser.plate, ZOOM * thinnest * scale), line_art=True)

    def lines_per_mm(self, **options: Any) -> float:
        """Of the closest lines, when saved with these options."""
        printing = PrintSettings(**options)
        return self._coarsening(printing) / (self._period * self._mm_a_pixel(printing))

    @property
    def _period(self) -> float:
        shown = self.guide.sitter.labels.unique().tolist()
        return min(self.guide.periods[label] for label in [n for n in shown if not self.guide.cuts[n].blank] or shown)

    def _coarsening(self, printing: PrintSettings) -> float:
        return min(1, self._period * self._mm_a_pixel(printing) / (LINES_A_PERIOD * printing.min_line_mm + 1e-9))

    def _width_mm(self, printing: PrintSettings) -> float:
        return printing.width_mm or fit_size(self.photo_size, self.settings.size)[0] * MM_PER_INCH / printing.dpi

    def _mm_a_pixel(self, printing: PrintSettings) -> float:
        return self._width_mm(printing) / self.guide.sitter.size[0]

    def _sheet(self, printing: PrintSettings) -> Sheet:
        width, extent, paper = self._width_mm(printing), traced_size(self.plate), parse_paper(self.settings.paper)
        size = width, width * self.photo_size[1] / self.photo_size[0]
        if printing.centre_lines:
            scale = extent[0] / self.regions.size[0]
            layers = [Layer("lines", [], [(stroke * scale).round() for stroke in pen_strokes(self.guide)])]
            pen = max(self._period / LINES_A_PERIOD * ZOOM * scale, printing.min_line_mm / width * extent[0])
            return Sheet(layers, extent, size, parse_colour(self.settings.ink), None, pen)
        layers = [Layer(self.regions.names[n], found, []) for n, found in trace_regions(self.plate, self.regions)]
        # White paper is left out: a cutter would cut its frame.
        return Sheet(layers, extent, size, parse_colour(self.settings.ink), None if paper == WHITE else paper)

    def print_size(self, printing: PrintSettings) -> Size:
        if not printing.width_mm:
            return fit_size(self.photo_size, self.settings.size)
        side = round(printing.width_mm / MM_PER_INCH * printing.dpi) * max(self.photo_size) / self.photo_size[0]
        low, high = (EngraveSettings.specs()["size"][end] for end in ("minimum", "maximum"))
        if not low <= side <= high:
            raise InputError(f"That width and DPI make a long side of {side:.0f} px; it must be from {low} to {high}.")
        return fit_size(self.photo_size, side)

    def _rasterise(self, size: Size, binary: bool) -> Image.Image:
        """In strips of one continuous resampling, so there are no seams. Grey edges are inked shares of a pixel."""
        plate, (width, height) = Image.fromarray(self.plate), size
        samples = 1 if binary or not self.line_art else max(2, math.ceil(2 * max(plate.size) / max(size)))
        result, rows = Image.new("L", size), max(1, STRIP_SAMPLES // (width * samples**2))
        for top in range(0, height, rows):
            bottom = min(height, top + rows)
            box = (0, top * plate.height / height, plate.width, bottom * plate.height / height)
            values = np.asarray(
                plate.resize((width * samples, (bottom - top) * samples), Image.Resampling.BICUBIC, box)
            )
            grey = (
                (values <= 0).view(np.uint8) * 255
                if binary or self.line_art
                else (127.5 - 255 * values).clip(0, 255).round()
            )
            result.paste(Image.fromarray(grey.astype(np.uint8, copy=False)).reduce(samples), (0, top))
        return result
