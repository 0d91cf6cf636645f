"""The review in MLflow's own pages, in a real browser."""

import pytest
from playwright.sync_api import expect

import polystyle

from commands import BRIEF, copy_styles
from servers import chromium

NAME = "<img src=x> [ink](a) *1*"


@pytest.mark.long
def test_a_versions_page_shows_the_verdicts_the_sheet_and_the_card(team, cli, tmp_path):
    styles, settings = (
        copy_styles(tmp_path / "styles", "ink", "oil"),
        BRIEF | {"register.name": "shown"},
    )
    (styles / "ink.jpg").rename(styles / f"{NAME}.jpg")
    polystyle.run(styles, "out", settings=settings)
    assert cli("registry", "promote", "--name", "shown")[0] == 0
    (styles / "oil.jpg").unlink()
    polystyle.run(styles, "out", settings=settings)

    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1500, "height": 1800})
        page.goto(f"{team.mlflow_address}/#/models/shown/versions/2")
        expect(page.get_by_role("heading", name="Review: fail")).to_be_visible(timeout=60_000)
        for text in (
            "styles_kept: FAIL",
            "'oil' is in the champion",
            "Non-commercial use only",
            f"{NAME}: SIFID",
        ):
            expect(page.get_by_text(text).first).to_be_visible()
        sheet = page.locator("img[src*=side_by_side]")
        expect(sheet).to_have_js_property("complete", True)
        assert sheet.evaluate("image => image.naturalWidth") > 3 * 160
        assert page.locator("img[src=x]").count() == 0
        page.screenshot(path=tmp_path / "version.png")
