"""Writes SVG and PDF at true size: filled outlines with a layer for each region, or a pen's open strokes."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import FILL_EVEN_ODD, Canvas

from .tracing import Outline

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Layer:
    name: str
    outlines: list[Outline]
    strokes: list[np.ndarray]  # Open polylines of complex points


@dataclass(frozen=True)
class Sheet:
    layers: list[Layer]
    extent: tuple[int, int]  # In the layers' coordinates
    size_mm: tuple[float, float]
    ink: Colour
    paper: Colour | None
    pen_width: float = 0.0


def write_svg(path: Path, sheet: Sheet) -> None:
    width, height = sheet.extent
    root = ElementTree.Element(
        "svg",
        {
            "xmlns": "http://www.w3.org/2000/svg",
            "xmlns:inkscape": "http://www.inkscape.org/namespaces/inkscape",
            "width": f"{sheet.size_mm[0]:.3f}mm",
            "height": f"{sheet.size_mm[1]:.3f}mm",
            "viewBox": f"0 0 {width} {height}",
            "preserveAspectRatio": "none",
        },
    )

    def group(name: str, **paint: str) -> ElementTree.Element:
        names = {"id": f"layer-{len(root) + 1}", "inkscape:label": name, "data-name": name}
        return ElementTree.SubElement(root, "g", names | {"inkscape:groupmode": "layer"} | paint)

    ink = f"#{bytes(sheet.ink).hex()}"
    if sheet.paper:
        paper = group("paper", fill=f"#{bytes(sheet.paper).hex()}")
        ElementTree.SubElement(paper, "rect", width=str(width), height=str(height))
    for layer in sheet.layers:
        if layer.outlines:
            data = "".join(map(_outline_data, layer.outlines))
            ElementTree.SubElement(group(layer.name, fill=ink), "path", {"fill-rule": "evenodd", "d": data})
        if layer.strokes:
            pen = {"stroke-width": f"{sheet.pen_width:.1f}", "stroke-linecap": "round", "stroke-linejoin": "round"}
            parent = group(layer.name, fill="none", stroke=ink, **pen)
            for stroke in layer.strokes:
                ElementTree.SubElement(parent, "path", d=f"M{_numbers(stroke[:1])}l{_numbers(np.diff(stroke))}")
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def write_pdf(path: Path, sheet: Sheet) -> None:
    width, height = (side * mm for side in sheet.size_mm)
    canvas = Canvas(str(path), (width, height), pageCompression=True)
    canvas.setTitle("Engraving")
    canvas.transform(width / sheet.extent[0], 0, 0, -height / sheet.extent[1], 0, height)
    if sheet.paper:
        canvas.setFillColorRGB(*np.divide(sheet.paper, 255).tolist())
        canvas.rect(0, 0, *sheet.extent, stroke=0, fill=1)
    for use in (canvas.setFillColorRGB, canvas.setStrokeColorRGB):
        use(*np.divide(sheet.ink, 255).tolist())
    canvas.setLineWidth(sheet.pen_width)
    canvas.setLineCap(1)
    canvas.setLineJoin(1)
    for layer in sheet.layers:
        drawn = canvas.beginPath()
        for ends, controls in layer.outlines:
            drawn.moveTo(ends[0].real, ends[0].imag)
            cubics = np.stack([(ends[:-1] + 2 * controls) / 3, (ends[1:] + 2 * controls) / 3, ends[1:]], 1)
            for numbers in cubics.round().view(np.float64).tolist():
                drawn.curveTo(*numbers)
            drawn.close()
        for stroke in layer.strokes:
            drawn.moveTo(stroke[0].real, stroke[0].imag)
            for point in stroke[1:].tolist():
                drawn.lineTo(point.real, point.imag)
        canvas.drawPath(drawn, stroke=bool(layer.strokes), fill=bool(layer.outlines), fillMode=FILL_EVEN_ODD)
    canvas.showPage()
    canvas.save()


def _outline_data(outline: Outline) -> str:
    ends, controls = outline
    return f"M{_numbers(ends[:1])}q{_numbers(np.stack([controls - ends[:-1], np.diff(ends)], 1))}z\n"


def _numbers(points: np.ndarray) -> str:
    return " ".join(map(str, points.view(np.float64).astype(int).ravel().tolist())).replace(" -", "-")
