"""How long the studio takes to answer a control, from the browser's event to the loaded picture.

python benchmarks/studio_control.py ADDRESS PHOTO, beside a running studio. It needs Playwright and Chromium.
"""

import shutil
import sys
from statistics import median

from playwright.sync_api import sync_playwright

CONTROLS, VALUES = ("strength", "likeness", "photo_colour", "share"), (0.3, 0.6, 0.9)
TIMED = """(field, value) => new Promise(done => {
  const started = performance.now();
  document.querySelector("#result").onload = () => done((performance.now() - started) / 1000);
  field.value = value;
  field.dispatchEvent(new Event("input", {bubbles: true}));
})"""


def main(address: str, photo: str) -> None:
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(address)
        page.locator("#photo").set_input_files(photo)
        page.locator("#styles img[src^=blob]").first.wait_for()
        page.wait_for_timeout(5000)  # for the other styles' tiles
        for name in CONTROLS:
            seconds = [page.locator(f"[name={name}]").evaluate(TIMED, value) for value in VALUES]
            print(f"{name}: {median(seconds):.2f} s, at most {max(seconds):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:3])
