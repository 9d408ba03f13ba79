"""Engravings are drawn, of any subject."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage

from geostyle import Cut, InputError, Regions, engrave

from helpers import mean_colour

SMALL = {"fineness": 0.5, "size": 384}
GREY = Image.new("RGB", (200, 200), (170, 170, 170))
WHOLE = Regions(np.ones((200, 200), int), ("background", "thing"))


def ink(engraving):
    return 1 - np.array(engraving.image.convert("L")) / 255


def on(engraving, *names):
    return np.isin(
        engraving.regions.at(engraving.image.size).numpy(), [engraving.regions.names.index(n) for n in names]
    )


def line_angle(pixels):
    """Degrees anticlockwise from level, from 0 to 180."""
    down, across = np.gradient(ndimage.gaussian_filter(pixels, 0.8))
    return (90 - np.degrees(np.angle(((across + 1j * down) ** 2).sum())) / 2) % 180


def stripes(degrees):
    y, x = np.mgrid[:200, :200]
    wave = np.sin((x * np.sin(np.radians(degrees)) + y * np.cos(np.radians(degrees))) * 1.3)
    return Image.fromarray((150 + 25 * wave).astype(np.uint8))


@pytest.fixture(scope="module")
def engraving(portrait, portrait_regions):
    return engrave(portrait, portrait_regions)


def test_a_face_runs_from_bare_paper_to_deep_shadow(engraving):
    light, dark = np.percentile(ndimage.gaussian_filter(ink(engraving), 5)[on(engraving, "skin")], [5, 95])
    assert light < 0.06 and dark - light > 0.5


def test_dark_skin_is_cut_darker(engraving, portrait, portrait_regions):
    skin = np.isin(portrait_regions.labels, (1, 2, 6))
    dark = Image.fromarray((np.array(portrait) * np.where(skin, 0.55, 1)[..., None]).astype(np.uint8))
    brightness = [np.array(image.convert("L"))[skin].mean() / 255 for image in (portrait, dark)]
    inks = [ink(each)[on(engraving, "skin")].mean() for each in (engraving, engrave(dark, portrait_regions))]
    assert (inks[1] - inks[0]) / (brightness[0] - brightness[1]) > 0.5


def test_eyes_are_drawn_and_not_hatched(engraving, portrait, portrait_regions):
    as_skin = engrave(portrait, Regions(np.where(portrait_regions.labels == 4, 2, portrait_regions.labels)))
    eye = on(engraving, "eye")
    whites = [ndimage.binary_erosion(ink(each) < 0.5, iterations=2)[eye].mean() for each in (engraving, as_skin)]
    assert whites[0] > 1.5 * whites[1] + 0.01


def test_the_hands_can_be_told_apart_by_their_lines():
    def cut(hand, grey):
        return ink(
            engrave(Image.new("L", (200, 200), grey), WHOLE, cuts={"thing": Cut(material="skin")}, hand=hand, **SMALL)
        )

    spiral = cut("mellan", 150)
    assert abs(line_angle(spiral[160:220, 20:80]) - 90) < 10 and abs(line_angle(spiral[20:80, 160:220]) - 90) > 80
    holes = [ndimage.label(cut(hand, 130) < 0.5)[1] for hand in ("lowell", "durer")]
    assert holes[1] > 5 * holes[0]


@pytest.mark.parametrize("degrees", [30, 100])
@pytest.mark.parametrize("material", ["auto", "fur"])
def test_lines_take_the_lie_of_the_picture(degrees, material):
    options = {"regions": WHOLE, "cuts": {"thing": Cut(material=material)}} if material != "auto" else {}
    waves = engrave(stripes(degrees), **options, **SMALL).guide.waves
    assert line_angle(waves[0, 0].numpy()) == pytest.approx(degrees, abs=8)


def test_a_material_overrules_the_name():
    cloth, sky = (
        ink(engrave(GREY, WHOLE, cuts={"thing": Cut(material=m)}, **SMALL))[40:-40, 40:-40] for m in ("auto", "sky")
    )
    assert line_angle(cloth) == pytest.approx(142, abs=8) and abs(line_angle(sky) - 90) > 85


def test_strokes_lead_the_lines_and_a_brush_darkens():
    strokes, retouch = Image.new("L", GREY.size, 255), Image.new("L", GREY.size, 128)
    ImageDraw.Draw(strokes).line([(60, 170), (140, 30)], 0, 4)
    retouch.paste(0, (0, 0, 100, 200))
    assert line_angle(ink(engrave(GREY, WHOLE, strokes=strokes, **SMALL))[150:230, 150:230]) == pytest.approx(60, abs=8)
    touched = ink(engrave(GREY, WHOLE, retouch=retouch, **SMALL))
    assert touched[:, 30:160].mean() > touched[:, 220:350].mean() + 0.2
    with pytest.raises(InputError, match="proportions"):
        engrave(GREY, strokes=strokes.resize((200, 100)))


def test_a_small_face_or_a_first_stroke_does_not_blank_the_rest(portrait, cat):
    scene = cat.resize((902, 600))
    scene.paste(portrait.resize((144, 180)), (20, 420))
    stroke = np.zeros((600, 902), int)
    stroke[100:130, 100:500] = 1
    for mask in (None, Regions(stroke, ("background", "mine"))):
        assert mean_colour(engrave(scene, mask, **SMALL).image, (0.4, 0.3, 1, 1))[0] < 200


def test_grounds_ovals_and_borders(portrait, portrait_regions):
    def cut(**options):
        return ink(engrave(portrait, portrait_regions, **SMALL, **options))

    behind = np.s_[90:150, 262:296]
    ruled, crossed = (cut(ground=kind)[behind] for kind in ("ruled", "crossed"))
    assert cut()[behind].mean() == 0 and 0.1 < ruled.mean() < crossed.mean() and abs(line_angle(ruled) - 90) > 85
    oval, framed = (cut(ground="ruled", oval=True, border=border) for border in (False, True))
    assert oval[:40, :30].max() == oval[-40:, -30:].max() == framed[:30, :30].max() == 0
    assert oval[192, :12].max() == 0 and framed[192, :12].max() > 0.9


def test_light_ink_on_dark_paper_is_a_positive(portrait, portrait_regions):
    result = engrave(portrait, portrait_regions, ink="white", paper="black", **SMALL)
    tones = [
        ndimage.gaussian_filter(np.array(ImageOps.grayscale(i).resize(result.image.size), float), 4)
        for i in (result.image, portrait)
    ]
    assert np.corrcoef(*(each[~on(result, "background")] for each in tones))[0, 1] > 0.75
