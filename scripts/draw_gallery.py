"""Draws the gallery's pictures from a run on the demo's styles.

python scripts/draw_gallery.py RUN docs/images
"""

import sys
from pathlib import Path
from typing import Any

from PIL import Image

import polystyle
from polystyle.components.media import sheets
from polystyle.components.storage.sources import DEMO, demo_faces
from polystyle.runtime.media import pictures

CELL, ACROSS = 384, 4
CONTROLS: dict[str, dict[str, Any]] = {
    "--style oil": {},
    "--no-strokes": {"strokes": False},
    "--strength 0.5": {"strength": 0.5},
    "--likeness 2": {"likeness": 2},
    "--photo-colour 0": {"keep_colour": 0},
    "--keep-colour": {"keep_colour": True},
    "--keep-background": {"keep_background": True},
    "--style oil+chalk": {"style": "oil+chalk"},
    "--region hair=ink": {"regions": {"hair": "ink"}},
    "--region background=comic": {"regions": {"background": "comic"}},
    "--direction smile=1.5": {"edit": {"smile": 1.5}},
}


def grid(rows: list[list[Image.Image | None]]) -> Image.Image:
    page = Image.new("RGB", (CELL * len(rows[0]), CELL * len(rows)), "white")
    for y, row in enumerate(rows):
        for x, picture in ((x, one) for x, one in enumerate(row) if one):
            page.paste(picture.resize((CELL, CELL), Image.Resampling.LANCZOS), (x * CELL, y * CELL))
    return page


def main(run: Path, out: Path) -> None:
    model, faces = (
        polystyle.load(run),
        [*map(pictures.read_picture, demo_faces()[:5])],
    )
    rows: list[list[Image.Image | None]] = [[None, *faces]]
    for style in model.styles:
        drawn = (model.stylize(face, style, aligned=True) for face in faces)
        rows.append([pictures.read_picture(DEMO / "styles" / f"{style}.jpg"), *drawn])
    controls: list[sheets.Column] = [("the photo", [faces[2]])]
    for flag, given in CONTROLS.items():
        controls.append(
            (flag, [model.stylize(faces[2], aligned=True, **{"style": "oil", **given})])
        )
    pages = {
        "demo": grid(rows),
        "controls": sheets.sheet(controls, CELL, None, ACROSS),
    }
    for name, page in pages.items():
        page.save(out / f"{name}.jpg", quality=82)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
