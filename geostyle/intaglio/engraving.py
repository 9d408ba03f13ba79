"""A finished engraving, and the files that it saves to."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from PIL import Image, ImageColor, ImageOps

from ..errors import InputError
from ..imaging.regions import Regions
from ..settings import EngraveSettings, PrintSettings
from ..storage.files import FilePath, check_output, replacing
from ..storage.images import Size, fit_size
from .vectors import write_svg

SUFFIXES = (".png", ".tif", ".tiff", ".svg")
MM_PER_INCH = 25.4
STRIP_SAMPLES = 2**23


def parse_colour(colour: str) -> tuple[int, int, int]:
    try:
        red, green, blue = ImageColor.getrgb(colour)[:3]
    except ValueError as error:
        raise InputError(f"{colour!r} is not a colour. Use a name such as navy, or #rrggbb.") from error
    return red, green, blue


@dataclass(frozen=True, eq=False)
class Engraving:
    """Every size and format is drawn from the one `plate`, so all show the same lines."""

    plate: np.ndarray = field(repr=False)  # (h, w) float32, positive where there is ink
    regions: Regions  # At the plate's size
    photo_size: Size
    settings: EngraveSettings
    line_art: bool  # False for the classic engraver, whose plate is a grey picture
    notes: tuple[str, ...] = ()

    @cached_property
    def image(self) -> Image.Image:
        """Mode L, or 1 if binary; RGB or P with other colours than black on white."""
        return self.draw(fit_size(self.photo_size, self.settings.size), self.settings.binary)

    def draw(self, size: Size, binary: bool) -> Image.Image:
        grey = self._rasterise(size, binary)
        ink, paper = parse_colour(self.settings.ink), parse_colour(self.settings.paper)
        if (ink, paper) == ((0, 0, 0), (255, 255, 255)):
            return grey.convert("1", dither=Image.Dither.NONE) if binary else grey
        if not binary:
            return ImageOps.colorize(grey, ink, paper)
        indexed = grey.point(lambda value: value // 255)
        indexed.putpalette([*ink, *paper])
        return indexed

    def save(
        self, path: FilePath, *, width_mm: float = PrintSettings().width_mm, dpi: int = PrintSettings().dpi
    ) -> None:
        """PNG, TIFF (always 1-bit, ink as black) or SVG. With `width_mm`, that and `dpi` set the size."""
        path, printing = check_output(path, SUFFIXES), PrintSettings(width_mm=width_mm, dpi=dpi)
        size = self.print_size(printing)
        with replacing(path) as scratch:
            if path.suffix.lower() == ".svg":
                width = printing.width_mm or size[0] * MM_PER_INCH / printing.dpi
                colours = parse_colour(self.settings.ink), parse_colour(self.settings.paper)
                write_svg(scratch, self.plate, self.regions, (width, width * size[1] / size[0]), *colours)
            elif path.suffix.lower() == ".png":
                self.draw(size, self.settings.binary).save(scratch, dpi=(printing.dpi,) * 2, compress_level=3)
            else:
                bits = self._rasterise(size, True).convert("1", dither=Image.Dither.NONE)
                bits.save(scratch, dpi=(printing.dpi,) * 2, compression="group4")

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
