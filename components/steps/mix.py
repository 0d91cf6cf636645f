"""Make the style-mixing set, check it, and preview it on a sheet."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from polystyle.components.config.settings import MixSettings
from polystyle.components.media import face_sets, sheets
from polystyle.components.storage import step_files
from polystyle.components.validation.expectations import Checks
from polystyle.model import prior as priors
from polystyle.model.io import tensor_files
from polystyle.model.multistyle.mixing import MixingSet
from polystyle.model.networks.generator import Generator, picture_of
from polystyle.model.ops.pixels import to_pillow
from polystyle.runtime.errors import PolystyleError
from polystyle.runtime.media import pictures

PREVIEWED_DRAWS = 4
USUAL_CODES = 256
# In spreads of the prior's own samples.
FARTHEST = 20


@torch.inference_mode()
def mix(
    references: Path,
    inverted: Path,
    mixed: Path,
    mixing_checks: Path,
    *,
    prior: str,
    seed: int,
    torch_device: torch.device,
    mix: MixSettings,
) -> None:
    generator = priors.load(prior).backbone.generator.to(torch_device)
    faces = face_sets.index(references)
    files = ((inverted / face.file).with_suffix(".safetensors") for face in faces)
    codes = torch.stack([tensor_files.load(file)["w_plus"] for file in files]).to(torch_device)
    mixing = MixingSet.make(generator, codes, mix.draws, seed, mix.mask)
    check_mixing_set(mixing, generator, [face.name for face in faces], mix.draws, mixing_checks)
    tensor_files.save(mixing.tensors(), mixed / step_files.MIXING_SET)

    columns = []
    for style, face in enumerate(faces[: sheets.MAX_COLUMNS]):
        name, file = face.name, references / face.file
        mixed_codes = (mixing.code(style, index) for index in range(PREVIEWED_DRAWS))
        drawn = (generator.draw(generator.affine(code)) for code in mixed_codes)
        columns.append(
            (name, [pictures.read_picture(file), *(to_pillow(picture_of(c)[0]) for c in drawn)])
        )
    sheets.sheet(columns, cell=160).save(mixed / "preview.png")


def check_mixing_set(
    mixing: MixingSet, generator: Generator, names: Sequence[str], draws: int, folder: Path
) -> None:
    usual = generator.usual_codes(USUAL_CODES)[:, 0]
    labels = [f"the random draw {number + 1}" for number in range(len(mixing.drawn))]
    rows = [
        *_rows([f"the style '{name}'" for name in names], mixing.codes, usual),
        *_rows(labels, mixing.drawn, usual),
    ]
    checks = Checks(folder)
    breaches = list(
        checks.run("mixing.json", rows, {"codes": len(names) + draws, "farthest": FARTHEST})
    )
    checks.write_docs()
    if breaches:
        lines = (f"  {rows[row]['code']}: {problem}" for row, problem in breaches[:10])
        raise PolystyleError("\n".join(["The mixing set cannot be trained on:", *lines]))


def _rows(labels: Sequence[str], codes: Tensor, usual: Tensor) -> list[dict[str, Any]]:
    variance, centre = torch.var_mean(usual, 0)
    return [
        {
            "code": label,
            "finite": bool(code.isfinite().all()),
            "distance": float(((code - centre).square().mean() / variance.mean()).sqrt()),
            "checksum": hashlib.sha256(code.cpu().numpy().tobytes()).hexdigest()[:16],
        }
        for label, code in zip(labels, codes, strict=True)
    ]
