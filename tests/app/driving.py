"""What a visitor does with the page."""

import base64
import io
import json

from PIL import Image
from playwright.sync_api import expect


def shown(page, selector):
    return page.locator(selector).filter(visible=True)


def status(page):
    return shown(page, ".status")


def problem(page):
    return page.get_by_role("alert")


def field(page, label):
    return page.get_by_label(label, exact=True).filter(visible=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def pane(page, caption):
    return shown(page, ".pane").filter(has=page.get_by_text(caption, exact=True))


def sheet(page, caption):
    return pane(page, caption).locator(".sheet")


def results(page):
    return shown(page, ".history .result")


def offer(page, slot, path):
    shown(page, f"[data-slot={slot}]").locator("input").set_input_files(path)


def drop(page, slot, path):
    offer(page, slot, path)
    expect(shown(page, f"[data-slot={slot}][aria-busy=false] img")).to_have_attribute("alt", path.name)


def press(page, name):
    button(page, name).click()


def unfold(page, name):
    shown(page, "summary").filter(has_text=name).click()


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def choose(page, option):
    page.get_by_role("radio", name=option, exact=True).check()


def choose_file(page, name, path):
    field(page, name).set_input_files(path)


def enter(page, label, value):
    field(page, label).fill("")
    field(page, label).press_sequentially(str(value))
    field(page, label).press("Enter")
    field(page, label).blur()


def small_draft(page, size=96):
    enter(page, "Size", size)
    choose(page, "Draft")


def start_long_painting(page):
    enter(page, "Size", 1024)
    choose(page, "Best")
    press(page, "Paint")
    expect(pane(page, "Painting…")).to_be_visible()


def paint(page, name="Paint"):
    before = page.locator("[data-desk=Stylize] .result").count()
    press(page, name)
    expect(page.locator("[data-desk=Stylize] .result")).to_have_count(before + 1)
    expect(button(page, "Stop")).to_be_disabled()


def download(page, name):
    with page.expect_download() as started:
        press(page, name)
    return started.value.path()


def downloaded_image(page, name="Download PNG"):
    return Image.open(download(page, name))


def engraved_file(page, kind):
    field(page, "File type").select_option(kind)
    return download(page, "Download")


def recipe_of(image):
    return json.loads(image.info["geostyle"])


def picture_in(page, caption):
    """What a pane shows, once it is up to date."""
    image = pane(page, caption).locator(".frame[data-stale=false] > .sheet > img[src]")
    data = image.evaluate("""async (image) => {
        await image.decode();
        const canvas = Object.assign(document.createElement("canvas"), {width: image.naturalWidth, height: image.naturalHeight});
        canvas.getContext("2d").drawImage(image, 0, 0);
        return canvas.toDataURL();
    }""")  # noqa: E501
    return Image.open(io.BytesIO(base64.b64decode(data.partition(",")[2])))


def point_on(locator, x, y):
    expect(locator).to_be_visible()
    box = locator.bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def click_on(locator, x, y):
    locator.page.mouse.click(*point_on(locator, x, y))


def drag(locator, *points):
    mouse, places = locator.page.mouse, [point_on(locator, *point) for point in points]
    mouse.move(*places[0])
    mouse.down()
    for place in places[1:]:
        mouse.move(*place, steps=4)
    mouse.up()


def touch(page, *fingers):
    """Each finger is a start and an end, in pixels. The browser decides whether that scrolls."""
    session = page.context.new_cdp_session(page)
    for step in range(9):
        places = [[a + (b - a) * step / 8 for a, b in zip(*finger, strict=True)] for finger in fingers]
        points = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(places)]
        session.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def painted_at(page, caption, x, y):
    script = "(c, [x, y]) => [...c.getContext('2d').getImageData(x * c.width, y * c.height, 1, 1).data]"
    return tuple(pane(page, caption).locator("canvas").evaluate(script, [x, y]))


def dots(page, caption="Photo"):
    return pane(page, caption).locator(".dot")


def open_handles(page):
    open_tab(page, "Handles")
    expect(dots(page)).to_have_count(16)


def places_of(page, caption="Photo"):
    return dots(page, caption).evaluate_all("all => all.map((dot) => dot.style.cssText)")
