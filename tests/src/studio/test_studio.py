"""The studio's three tabs, in a real browser."""

import re
from io import BytesIO
from types import SimpleNamespace

import pytest
from PIL import Image
from playwright.sync_api import expect

import polystyle
from polystyle.components.storage.sources import DEMO

from commands import BRIEF, FACES, copy_styles, drawn_by, gap
from servers import Server, answers, chromium, free_port

NAME = "<img src=x> ink"
expect.set_options(timeout=90_000)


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
    command = ["polystyle", "studio", "--port", port, "--finder=builtin", "--set=library.steps=20"]

    with (
        Server(command, folder / "studio.log", lambda: answers(address), cwd=folder),
        chromium() as browser,
    ):
        yield SimpleNamespace(address=address, browser=browser, folder=folder)
    assert "Traceback" not in (folder / "studio.log").read_text()


@pytest.fixture
def page(studio, request):
    page, asked = studio.browser.new_page(viewport={"width": 1280, "height": 900}), []
    page.on("requestfailed", lambda one: one.failure == "csp" or asked.append(one.url))
    page.on("requestfinished", lambda one: asked.append(one.url))
    page.goto(studio.address)
    expect(page.get_by_label("Style", exact=True)).not_to_have_value("")
    yield page
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 900})
        page.wait_for_timeout(700)
        page.screenshot(
            path=studio.folder / f"{request.node.name[5:20]}-{width}.png", full_page=True
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert [
        url for url in asked if url.startswith("http") and not url.startswith(studio.address)
    ] == []
    assert page.locator("img[src=x]").count() == 0
    page.close()


def downloaded(page, change):
    """The result once `change` has had its effect."""
    result = page.locator("#result img")
    before = result.get_attribute("src") if result.count() else "none"
    change()
    expect(result).to_have_attribute("src", re.compile(f"^(?!{re.escape(before)}$)"))
    page.wait_for_timeout(1500)
    with page.expect_download() as file:
        page.get_by_role("button", name="Download").click()
    return Image.open(file.value.path())


def test_a_photo_is_drawn_steered_and_downloaded(studio, page, photo):
    model = polystyle.load(studio.folder / "v1", finder="builtin")
    drawn = downloaded(page, lambda: page.locator("#photo input[type=file]").set_input_files(photo))
    assert gap(drawn, model.stylize(photo, NAME)) < 0.05
    expect(page.locator("#gallery img")).to_have_count(2)

    def move(label, value):
        return downloaded(
            page, lambda: page.get_by_label(f"number input for {label}", exact=True).fill(value)
        )

    assert gap(move("Blend", "0.25"), model.stylize(photo, f"{NAME}:3+oil:1")) < 0.05
    assert (
        gap(downloaded(page, page.locator("#gallery img").last.click), model.stylize(photo, "oil"))
        < 0.05
    )
    move("Strength", "0.8")
    move("Likeness", "1.5")
    wanted = model.stylize(photo, "oil", strength=0.8, likeness=1.5, keep_colour=0.8)
    assert gap(move("The photo's own colours", "0.8"), wanted) < 0.05
    wanted = model.stylize(photo, "oil", strength=0.8, likeness=1.5, keep_colour=0.8, whole=True)
    assert gap(downloaded(page, page.get_by_label("Every face in place").check), wanted) < 0.05


def test_a_file_that_is_no_photo_is_told_its_cause(page, tmp_path):
    (file := tmp_path / "me.jpg").write_text("no picture")
    page.locator("#photo input[type=file]").set_input_files(file)
    expect(page.get_by_text("not a picture in a known format")).to_be_visible()


@pytest.mark.long
def test_a_photo_that_follows_at_once_is_the_one_drawn(studio, page, photo):
    wanted = polystyle.load(studio.folder / "v1", finder="builtin").stylize(FACES[1], NAME)
    page.locator("#photo input[type=file]").set_input_files(photo)
    expect(page.locator("#drawing")).to_contain_text("Looking for a face")
    page.locator("#photo").get_by_label("Remove Image").click()
    page.locator("#photo input[type=file]").set_input_files(FACES[1])
    expect(page.locator("#result img")).to_have_attribute("src", re.compile(FACES[1].stem))
    shown = page.request.get(page.locator("#result img").get_attribute("src")).body()
    assert gap(Image.open(BytesIO(shown)), wanted) < 0.05


def test_a_version_is_compared_promoted_and_rolled_back(studio, page, monkeypatch):
    monkeypatch.chdir(studio.folder)
    page.get_by_role("tab", name="Review").click()
    expect(page.locator("#verdicts")).to_contain_text(f"'{NAME}' is in the champion")
    expect(page.locator("#compared img")).to_have_count(12)
    page.get_by_role("button", name="Promote").click()
    expect(page.locator("#moved")).to_contain_text("give your reason")
    page.get_by_label("Your reason").fill("Ink is retired")
    page.get_by_role("button", name="Promote").click()
    expect(page.locator("#verdicts")).to_contain_text("Version 2 is the champion")
    assert drawn_by("models:/polystyle@champion") == drawn_by("v2")
    page.get_by_role("button", name="Roll the champion back").click()
    expect(page.locator("#verdicts")).to_contain_text("against the champion, version 1")
    assert drawn_by("models:/polystyle@champion") == drawn_by("v1")
    expect(page.locator("#compared img")).to_have_count(12)


@pytest.mark.long
def test_a_painting_with_no_face_is_marked_cancelled_and_added(studio, page, tmp_path):
    Image.open(DEMO / "styles" / "chalk.jpg").rotate(180).save(file := tmp_path / "chalk.png")
    page.get_by_role("tab", name="Add a style").click()
    page.locator("#painting input[type=file]").set_input_files(file)
    said, painting = page.locator("#adding"), page.locator("#whole img")
    for wanted, x, y in (
        ("No face was found", 0.38, 0.53),
        ("other eye", 0.62, 0.53),
        ("mouth", 0.5, 0.27),
    ):
        expect(said).to_contain_text(wanted)
        page.wait_for_timeout(500)
        box = painting.bounding_box()
        side = min(box["width"], box["height"])
        place = {
            "x": box["width"] / 2 + (x - 0.5) * side,
            "y": box["height"] / 2 + (y - 0.5) * side,
        }
        painting.click(position=place)
    expect(said).to_contain_text("This is the crop")
    crop = page.request.get(page.locator("#crop img").get_attribute("src"))
    (tmp_path / "crop").write_bytes(crop.body())
    upright = Image.open(DEMO / "styles" / "chalk.jpg").resize((32, 32))
    assert gap(Image.open(tmp_path / "crop").resize((32, 32)), upright) < 8

    expect(page.locator("#previews img")).to_have_count(3, timeout=30_000)
    add, progress = page.get_by_role("button", name="Add this style"), page.locator("#progress")
    add.click()
    expect(progress).to_contain_text("Learning")
    page.get_by_role("button", name="Cancel").click()
    expect(progress).to_contain_text("Cancelled")
    assert not list(studio.folder.glob("out/studio/*/model.json"))
    add.click()
    expect(progress).to_contain_text("Added chalk")
    (grown,) = studio.folder.glob("out/studio/*")
    assert drawn_by(grown).items() > drawn_by(studio.folder / "v1").items()
    page.get_by_role("tab", name="Draw").click()
    expect(page.get_by_label("Style", exact=True)).to_have_value("chalk")
