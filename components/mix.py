"""Make the style-mixing set, check it, and preview it on a sheet."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from polystyle.components.support import face_sets, layout, pictures, sheets
from polystyle.components.support.expectations import Checks
from polystyle.components.support.settings import MixSettings
from polystyle.model import prior as priors
from polystyle.model import tensor_files
from polystyle.model.errors import PolystyleError
from polystyle.model.mixing import MixingSet, rows_of
from polystyle.model.networks.generator import Generator, picture_of
from polystyle.model.pixels import to_pillow

PREVIEWED_DRAWS = 4
USUAL_CODES = 256
# In spreads of the prior's own samples. On `mini`, 155 art portraits lie within 1.7.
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
    codes = [rows_of(tensor_files.load(file), "s") for file in files]
    s = [torch.stack(rows).to(torch_device) for rows in zip(*codes, strict=True)]
    mixing = MixingSet.make(generator, s, mix.draws, seed)
    check_mixing_set(mixing, generator, [face.name for face in faces], mix.draws, mixing_checks)
    tensor_files.save(mixing.tensors(), mixed / layout.MIXING_SET)

    columns = []
    for style, face in enumerate(faces[: sheets.MAX_COLUMNS]):
        name, file = face.name, references / face.file
        drawn = (generator.draw(mixing.code(style, index)) for index in range(PREVIEWED_DRAWS))
        columns.append(
            (name, [pictures.read_picture(file), *(to_pillow(picture_of(c)[0]) for c in drawn)])
        )
    sheets.sheet(columns, cell=160).save(mixed / "preview.png")


def check_mixing_set(
    mixing: MixingSet, generator: Generator, names: Sequence[str], draws: int, folder: Path
) -> None:
    z = torch.randn(USUAL_CODES, generator.spec.w_dim, generator=torch.Generator().manual_seed(0))
    usual, boundary = generator.to_s(generator.map(z.to(generator.device))), len(mixing.kept)
    labels = [f"the random draw {number + 1}" for number in range(len(mixing.drawn[0]))]
    rows = [
        *_rows([f"the style '{name}'" for name in names], mixing.kept, usual[:boundary]),
        *_rows(labels, mixing.drawn, usual[boundary:]),
    ]
    checks = Checks(folder)
    breaches = list(checks.run("mixing", rows, {"codes": len(names) + draws, "farthest": FARTHEST}))
    checks.write_docs()
    if breaches:
        lines = (f"  {rows[row]['code']}: {problem}" for row, problem in breaches[:10])
        raise PolystyleError("\n".join(["The mixing set cannot be trained on:", *lines]))


def _rows(labels: Sequence[str], s: list[Tensor], usual: list[Tensor]) -> list[dict[str, Any]]:
    variance, centre = torch.var_mean(torch.cat(usual, 1), 0)
    return [
        {
            "code": label,
            "finite": bool(code.isfinite().all()),
            "distance": float(((code - centre).square().mean() / variance.mean()).sqrt()),
            "checksum": hashlib.sha256(code.cpu().numpy().tobytes()).hexdigest()[:16],
        }
        for label, code in zip(labels, torch.cat(s, 1), strict=True)
    ]
