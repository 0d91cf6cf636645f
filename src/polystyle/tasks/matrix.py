"""Re-stylizing: each reference drawn in every other's style."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import torch
from PIL import Image

from polystyle.components.config.settings import Settings
from polystyle.components.media import sheets
from polystyle.components.registry import model_folders
from polystyle.components.storage.datasets import read_aligned
from polystyle.components.storage.outputs import output_folder
from polystyle.components.system.progress import track
from polystyle.model.ops.pixels import batch_of, to_pillow
from polystyle.model.stylizer import Stylizer
from polystyle.runtime.media import pictures

CELL, MAX_PAINTINGS = 192, 120


def restylize(addresses: Sequence[str], model: str, out: Path, settings: Settings) -> int:
    """Returns how many pictures were left out."""
    stylizer = model_folders.load(model).to(settings.torch_device)
    with output_folder(out, "matrix") as folder:
        paintings, skipped = read_aligned(addresses, stylizer, settings, MAX_PAINTINGS)
        for number, page in enumerate(pages(stylizer, dict(zip(*paintings, strict=True)))):
            page.save(folder.staging / f"matrix{f'-{number + 1}' * bool(number)}.png")
        folder.publish()
    return skipped


@torch.inference_mode()
def pages(stylizer: Stylizer, paintings: Mapping[str, Image.Image]) -> Iterator[Image.Image]:
    """A row for each painting and a column for each style, under the painting of its name if there is one."""
    heads = {pictures.name_key(name): picture for name, picture in paintings.items()}
    rows, styles, side = (
        list(paintings.values()),
        list(enumerate(stylizer.names)),
        sheets.MAX_COLUMNS,
    )
    for top in range(0, len(rows), side):
        faces = (batch_of(one).to(stylizer.bank.device) for one in rows[top : top + side])
        codes = [stylizer.encoded(face) for face in faces]
        for left in range(0, len(styles), side):
            columns: list[sheets.Column] = []
            for index, name in track(styles[left : left + side], "re-stylizing"):
                drawn = (
                    to_pillow(stylizer.picture(code, stylizer.mixture({index: 1}))[0])
                    for code in codes
                )
                columns.append((name, [heads.get(pictures.name_key(name)), *drawn]))
            yield sheets.sheet(columns, CELL, ("input", [None, *rows[top : top + side]]))
