"""What a visitor does with the page."""

from PIL import Image
from playwright.sync_api import expect


def drop(page, slot, path):
    page.locator(f"#{slot} input[type=file]").set_input_files(path)
    expect(page.locator(f"#{slot} figure img")).to_have_attribute("alt", path.name)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def unfold(page, name):
    _reveal(page.get_by_role("button", name=name))


def open_tab(page, name):
    _reveal(page.get_by_role("tab", name=name))


def _reveal(header):
    # One frame after Gradio first shows a section, it sets the controls there to their starting values again.
    # No person types that soon, but Playwright does.
    header.click()
    header.page.evaluate("async () => { for (let n = 0; n < 3; n++) await new Promise(requestAnimationFrame); }")


def set_number(page, label, value):
    field = page.locator(f"input[aria-label='number input for {label}']:visible")
    field.fill(str(value))
    field.blur()


def small_draft(page, size=96):
    unfold(page, "More settings")
    set_number(page, "Size", size)
    page.get_by_label("Draft").check()


def paint(page, button="Paint"):
    # Watched in the browser: between two of Playwright's looks, a small job can start and end.
    page.locator("#status").evaluate("""status => {
        let started = (window.painted = false);
        new MutationObserver((_, observer) => {
            started ||= Boolean(status.querySelector("progress"));
            window.painted = started && status.textContent.includes("Done:");
            if (window.painted) observer.disconnect();
        }).observe(status, {subtree: true, childList: true, characterData: true});
    }""")
    press(page, button)
    page.wait_for_function("window.painted", polling=50)


def download(page, button, within=None):
    with page.expect_download() as started:
        press(within or page, button)
    return started.value.path()


def downloaded_image(page, button):
    return Image.open(download(page, button))


def choose_file(page, button, path):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(path)


def choose(page, dropdown, option):
    page.get_by_label(dropdown).click()
    page.get_by_role("option", name=option, exact=True).click()


def point_on(locator, x, y):
    locator.evaluate("element => element.scrollIntoView({block: 'center'})")
    box = locator.bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def drag(locator, *points):
    mouse, places = locator.page.mouse, [point_on(locator, *point) for point in points]
    mouse.move(*places[0])
    mouse.down()
    for place in places[1:]:
        mouse.move(*place, steps=4)
    mouse.up()


def painted_at(canvas, x, y):
    script = "(c, [x, y]) => [...c.getContext('2d').getImageData(x * c.width, y * c.height, 1, 1).data]"
    return tuple(canvas.evaluate(script, [x, y]))
