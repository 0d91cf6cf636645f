"""The studio's three tabs, in a real browser."""

import base64
import getpass
import signal
import threading
from contextlib import contextmanager, suppress
from io import BytesIO
from types import SimpleNamespace

import pytest
import requests
from PIL import Image
from playwright.sync_api import expect

import polystyle
from polystyle.components.storage.sources import DEMO

from commands import BRIEF, FACES, copy_styles, drawn_by, gap
from servers import Server, answers, chromium, free_port

NAME = "<img src=x> ink"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    """Version 1 is the champion, and version 2 lacks one of its styles."""
    folder = tmp_path_factory.mktemp("studio")
    styles = copy_styles(folder / "styles", "ink", "oil")
    (styles / "ink.jpg").rename(styles / f"{NAME}.jpg")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        settings = BRIEF | {"strokes": True, "export.float16": False, "register.promote": True}
        assert polystyle.run(styles, "v1", inputs=FACES[:4], settings=settings).promoted
        assert not polystyle.run(
            styles / "oil.jpg", "v2", inputs=FACES[:4], settings=settings
        ).promoted
    address = f"http://127.0.0.1:{(port := free_port())}"
    command = ["polystyle", "studio", "--port", port, "--finder=builtin", "--set=library.steps=4"]
    server = Server(command, folder / "studio.log", lambda: answers(address), cwd=folder)
    with server, chromium() as browser:
        model = polystyle.load(folder / "v1", finder="builtin")
        yield SimpleNamespace(address=address, browser=browser, folder=folder, model=model)
        key = requests.post(f"{address}/api/photos", FACES[0].read_bytes(), timeout=60).json()[
            "key"
        ]
        for size in range(2040, 2049):  # it is stopped in the middle of these
            slow = f"{address}/api/photos/{key}/drawing?style=oil&size={size}"
            threading.Thread(target=ignoring_the_answer, args=[slow]).start()
        assert answers(address)
        server.stop(signal.SIGINT)
    assert (server.process.returncode, "Traceback" in server.log.read_text()) == (0, False)


def ignoring_the_answer(address):
    with suppress(requests.RequestException):
        requests.get(address, timeout=60)


@pytest.fixture
def page(studio, request, monkeypatch):
    monkeypatch.chdir(studio.folder)
    page, asked, faults = studio.browser.new_page(viewport={"width": 1280, "height": 800}), [], []
    page.on("request", lambda one: asked.append(one.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.goto(studio.address)
    expect(page.locator("#styles label").first).to_be_visible()
    yield page
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        page.screenshot(path=studio.folder / f"{request.node.name[5:25]}-{width}.png")
        assert page.evaluate(
            "[...document.querySelectorAll('html, main')].every(e => e.scrollWidth <= innerWidth)"
        )
    assert [url for url in asked if not url.startswith((studio.address, "blob:", "data:"))] == []
    assert (faults, page.locator("img[src=x]").count()) == ([], 0)
    page.close()


def downloaded(page):
    with page.expect_download() as file:
        page.get_by_role("button", name="Download").click()
    return Image.open(file.value.path())


def drop(page, file, on="body"):
    """Returns whether the page kept the browser from opening the file."""
    script = """(target, [name, content]) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([Uint8Array.from(atob(content), c => c.charCodeAt(0))], name));
      return !target.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
    }"""
    return page.locator(on).evaluate(
        script, [file.name, base64.b64encode(file.read_bytes()).decode()]
    )


@contextmanager
def held_back(page, address):
    """The first call to it is answered only at the end. Yields a function that waits until it is made."""
    held = []
    page.route(address, lambda route: held.append(route), times=1)

    def wait():
        while not held:
            page.wait_for_timeout(20)

    yield wait
    held[0].continue_()


def tile(page, name):
    return page.locator("#styles").get_by_title(name, exact=True)


def test_a_photo_is_drawn_steered_and_downloaded(studio, page, photo):
    page.locator("#photo").set_input_files(photo)
    assert gap(downloaded(page), studio.model.stylize(photo, NAME)) < 0.05
    expect(page.locator("#draw-note")).to_contain_text("1 face found, 1 drawn")
    expect(page.locator("#styles img[src^=blob]")).to_have_count(2)
    page.get_by_text("Blend, background and more").click()
    page.locator("[name=share]").fill("0.25")
    assert gap(downloaded(page), studio.model.stylize(photo, f"{NAME}:3+oil:1")) < 0.05
    page.locator("[name=share]").fill("0")
    tile(page, "oil").click()
    expect(page.locator("[name=other] option")).to_have_text([NAME])
    for label, value in {"Strength": "0.8", "Likeness": "1.5", "Own colours": "0.8"}.items():
        page.get_by_role("slider", name=label).fill(value)
    page.get_by_text("Faces in place").click()
    page.get_by_label("Size").select_option("256")
    page.get_by_label("Format").select_option("webp")
    wanted = studio.model.stylize(
        photo,
        "oil",
        strength=0.8,
        likeness=1.5,
        keep_colour=0.8,
        whole=True,
        size=256,
        format="webp",
    )
    assert ((drawn := downloaded(page)).format, gap(drawn, wanted) < 0.5) == ("WEBP", True)


@pytest.mark.parametrize("size", [(1280, 800), (390, 700)])
def test_the_result_stays_in_sight_of_every_control(page, size):
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    page.get_by_alt_text("Example 2").click()
    expect(page.locator("#save")).to_be_enabled()
    page.get_by_text("Blend, background and more").click()
    for control in (page.locator("#remove"), page.get_by_label("Size"), tile(page, "oil")):
        control.scroll_into_view_if_needed()
        for one in (control, page.locator("#result"), page.locator("#save")):
            expect(one).to_be_in_viewport(ratio=0.9)
    assert page.locator("#result").bounding_box()["height"] > 0.38 * size[1]


def test_a_slow_drawing_never_stands_in_for_a_later_one(studio, page):
    with held_back(page, "**/drawing?*") as wait:
        drop(page, FACES[0])
        wait()
        expect(page.locator("#busy")).to_have_text("Drawing…")
        drop(page, FACES[1])
        tile(page, "oil").click()
        expect(page.locator("#save")).to_be_disabled()
    assert gap(downloaded(page), studio.model.stylize(FACES[1], "oil")) < 0.05
    expect(page.locator("#busy")).to_be_hidden()


def test_a_large_heic_group_keeps_its_size_and_a_text_file_leaves_it_there(page, tmp_path):
    group = Image.new("RGB", (4032, 400), "grey")
    for index, face in enumerate(FACES[:3]):
        group.paste(Image.open(face).resize((110, 110)), (500 + 1400 * index, 100))
    group.save(tmp_path / "group.heic")
    page.get_by_text("Faces in place").click()
    drop(page, tmp_path / "group.heic")
    assert downloaded(page).size == group.size
    assert page.locator("#original").evaluate("image => image.naturalWidth") > 0
    (file := tmp_path / "notes.txt").write_text("no picture")
    assert drop(page, file, "#result")
    expect(page.locator("#draw-fault")).to_contain_text(
        "notes.txt: The picture cannot be used: it is not a picture"
    )
    expect(page.locator("#draw-fault")).to_be_in_viewport()
    expect(page.locator("#draw-note")).to_have_text("3 faces found, 3 drawn.")
    assert downloaded(page).size == group.size
    page.locator("[name=face]").select_option("2")
    expect(page.locator("#draw-note")).to_have_text("3 faces found, 1 drawn.")
    expect(page.locator("#draw-fault")).to_be_hidden()


def test_a_painting_is_marked_cancelled_added_and_removed(studio, page, tmp_path):
    page.get_by_role("tab", name="Add a style").click()
    Image.new("RGB", (300, 300), "teal").save(tmp_path / "blank.png")
    drop(page, tmp_path / "blank.png")
    expect(page.locator("#add-note")).to_contain_text("No face was found")
    Image.open(DEMO / "styles" / "chalk.jpg").rotate(180).save(file := tmp_path / "chalk.png")
    assert drop(page, file, "#whole")
    for said, x, y in (
        ("This is the crop", 0.38, 0.53),
        ("other eye", 0.62, 0.53),
        ("mouth", 0.5, 0.27),
    ):
        expect(page.locator("#add-note")).to_contain_text(said)
        box = page.locator("#whole").bounding_box()
        page.locator("#whole").click(position={"x": x * box["width"], "y": y * box["height"]})
    expect(page.locator("#previews img")).to_be_visible()
    crop = Image.open(BytesIO(page.locator("#crop").screenshot())).convert("RGB")
    assert (
        gap(crop.resize((32, 32)), Image.open(DEMO / "styles" / "chalk.jpg").resize((32, 32))) < 8
    )

    add, bar = page.get_by_role("button", name="Add this style"), page.locator("#learning")
    add.click()
    page.get_by_role("button", name="Cancel").click()
    expect(bar).to_contain_text("Cancelled")
    assert not list(studio.folder.glob("out/studio/*/model.json"))
    add.click()
    expect(bar).to_contain_text("Learning chalk")
    page.reload()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    expect(bar).to_contain_text("Added chalk")
    (grown,) = studio.folder.glob("out/studio/*")
    assert drawn_by(grown).items() > drawn_by(studio.folder / "v1").items()
    page.get_by_role("tab", name="Draw").click()
    expect(tile(page, "chalk").locator("input")).to_be_checked()

    tile(page, "oil").click()
    page.get_by_text("Blend, background and more").click()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Remove this style").click()
    expect(page.locator("#styles label")).to_have_text([NAME, "chalk"])


def test_a_version_is_compared_promoted_and_rolled_back(studio, page):
    page.get_by_role("tab", name="Review").click()
    verdicts, promote, rollback = map(page.locator, ("#verdicts", "#promote", "#rollback"))
    expect(verdicts).to_contain_text(lost := f"'{NAME}' is in the champion")
    expect(page.locator("#compared img")).to_have_count(8)  # the style that is removed comes first
    page.get_by_label("Style to compare").select_option("oil")
    expect(page.locator("#compared img")).to_have_count(12)
    expect(rollback).to_be_disabled()
    with held_back(page, "**/versions/1") as wait:
        page.get_by_label("Version").select_option("1")
        wait()
        expect(promote).to_be_disabled()
        page.get_by_label("Version").select_option("2")
    expect(promote).to_have_text("Promote version 2")
    promote.click()
    expect(page.locator("#review-fault")).to_contain_text("give your reason")
    changed = bool(list(studio.folder.glob("out/studio/*/model.json")))
    page.get_by_label("Your reason").fill("Ink is <retired>")
    promote.click()
    expect(verdicts).to_contain_text(
        "Version 2 is the champion. Its review against version 1: fail"
    )
    for text in (lost, "overriding styles kept", "Ink is <retired>", getpass.getuser()):
        expect(verdicts).to_contain_text(text)
    assert ("added (chalk)" in page.locator("#moved").inner_text()) == changed
    assert drawn_by("models:/polystyle@champion") == drawn_by("v2")
    expect(rollback).to_have_text("Roll back to version 1")
    rollback.click()
    expect(verdicts).to_contain_text("against the champion, version 1")
    assert drawn_by("models:/polystyle@champion") == drawn_by("v1")
    expect(rollback).to_be_disabled()
    expect(page.locator("#compared img")).to_have_count(8)
    late = {"version": 2, "champion": None, "reason": "seen before there was one"}
    assert (
        "has changed"
        in requests.post(f"{studio.address}/api/promotion", json=late, timeout=60).text
    )
