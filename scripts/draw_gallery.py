"""Draws the gallery's pictures from a run on the demo's styles.

python scripts/draw_gallery.py RUN docs/images
"""

import sys
from pathlib import Path
from typing import Any

import torch
from PIL import Image

import polystyle
from polystyle.components.support import pictures, sheets
from polystyle.components.support.sources import DEMO
from polystyle.model import prior as priors
from polystyle.model.faces.bundled import with_face_network
from polystyle.model.finetune import head_start
from polystyle.model.pixels import batch_of, to_pillow

CELL, ACROSS, ART_STYLES = 256, 6, 12
CONTROLS: dict[str, dict[str, Any]] = {
    "--style oil": {},
    "--strength 0.5": {"strength": 0.5},
    "--likeness 0.3": {"likeness": 0.3},
    "--likeness 2": {"likeness": 2},
    "--keep-colour": {"keep_colour": True},
    "--keep-background": {"keep_background": True},
    "--style oil+chalk": {"style": "oil+chalk"},
    "--region hair=ink": {"regions": {"hair": "ink"}},
    "--region background=comic": {"regions": {"background": "comic"}},
    "--direction smile=1.5": {"edit": {"smile": 1.5}},
    "--direction pose=1": {"edit": {"pose": 1}},
}


def read(file: Path) -> Image.Image:
    return pictures.read_picture(file).resize((CELL, CELL), Image.Resampling.LANCZOS)


def grid(rows: list[list[Image.Image | None]]) -> Image.Image:
    page = Image.new("RGB", (CELL * len(rows[0]), CELL * len(rows)), "white")
    for y, row in enumerate(rows):
        for x, picture in ((x, one) for x, one in enumerate(row) if one):
            page.paste(picture, (x * CELL, y * CELL))
    return page


@torch.inference_mode()
def art(faces: list[Image.Image]) -> Image.Image:
    model, columns = head_start.begin(with_face_network(priors.load("mini"))), list[sheets.Column]()
    assert model is not None
    for number in range(ART_STYLES):
        style = torch.tensor([number * len(model.names) // ART_STYLES])
        own = (faces[(2 * number + n) % len(faces)] for n in range(2))
        columns.append((model.names[style], [to_pillow(model(batch_of(x), style)[0]) for x in own]))
    return sheets.sheet(columns, CELL, None, ACROSS)


def main(run: Path, out: Path) -> None:
    model, faces = polystyle.load(run), [*map(read, sorted((DEMO / "faces").iterdir()))]
    rows: list[list[Image.Image | None]] = [[None, *faces]]
    for style in model.styles:
        drawn = (model.stylize(face, style, aligned=True) for face in faces)
        rows.append([read(DEMO / "styles" / f"{style}.jpg"), *drawn])
    controls: list[sheets.Column] = [("the photo", [faces[1]])]
    for flag, given in CONTROLS.items():
        controls.append(
            (flag, [model.stylize(faces[1], aligned=True, **{"style": "oil", **given})])
        )
    pages = {
        "demo": grid(rows),
        "art": art(faces),
        "controls": sheets.sheet(controls, CELL, None, ACROSS),
    }
    for name, page in pages.items():
        page.save(out / f"{name}.jpg", quality=82)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
