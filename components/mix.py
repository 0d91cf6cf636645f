"""Step 4: make the style-mixing set, and a sheet that previews it."""

from pathlib import Path

import torch

from polystyle.components.support import catalogue, pictures, sheets
from polystyle.components.support.settings import MixSettings
from polystyle.model import prior as priors
from polystyle.model import tensor_files
from polystyle.model.mixing import MixingSet, rows_of
from polystyle.model.networks.generator import picture_of
from polystyle.model.pixels import to_pillow

SET_FILE = "mixing.safetensors"
PREVIEWED_DRAWS = 4


@torch.inference_mode()
def mix(
    aligned: Path,
    inverted: Path,
    mixed: Path,
    *,
    prior: str,
    seed: int,
    torch_device: torch.device,
    mix: MixSettings,
) -> None:
    generator = priors.load(prior).backbone.generator.to(torch_device)
    references = catalogue.aligned_files(aligned, "style")
    codes = [
        rows_of(tensor_files.load(inverted / f"{name}.safetensors"), "s") for name in references
    ]
    s = [torch.stack(rows).to(torch_device) for rows in zip(*codes, strict=True)]
    mixing = MixingSet.make(generator, s, mix.draws, seed)
    mixing.save(mixed / SET_FILE)

    columns = []
    for style, (name, file) in enumerate(list(references.items())[: sheets.MAX_COLUMNS]):
        drawn = (generator.draw(mixing.code(style, index)) for index in range(PREVIEWED_DRAWS))
        columns.append(
            (name, [pictures.read_picture(file), *(to_pillow(picture_of(c)[0]) for c in drawn)])
        )
    sheets.sheet(columns, cell=160).save(mixed / "preview.png")
