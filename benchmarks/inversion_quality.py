"""How closely a prior redraws aligned faces.

python benchmarks/inversion_quality.py PRIOR ALIGNED_FACES
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor

from polystyle.components.media.stacks import read_stack
from polystyle.model.ops.pixels import from_pillow, to_pillow, to_signed
from polystyle.model.prior import Prior, load
from polystyle.runtime.media.pictures import list_sources


def psnr(drawn: Tensor, wanted: Tensor) -> float:
    """The mean over pictures, in dB."""
    return float(
        (-10 * ((drawn.clamp(-1, 1) - wanted) / 2).square().mean((1, 2, 3)).log10()).mean()
    )


def lanczos(pictures: Tensor, size: int) -> Tensor:
    resized = (to_pillow(one).resize((size, size), Image.Resampling.LANCZOS) for one in pictures)
    return to_signed(torch.stack([from_pillow(one) for one in resized]))


def inversion_figures(prior: Prior, files: Sequence[Path]) -> dict[str, float]:
    size, generator = prior.card.size, prior.backbone.generator
    faces = lanczos(read_stack(files), size)
    w_plus, detail = prior.backbone.encode(faces)
    drawn, code_only = generator(w_plus, detail).clamp(-1, 1), generator(w_plus)
    found, wanted = ((x - lanczos(lanczos(x, 128), size)).flatten() for x in (drawn, faces))
    return {
        "PSNR at 128 px": psnr(lanczos(drawn, 128), lanczos(faces, 128)),
        "PSNR at 128 px, code only": psnr(lanczos(code_only, 128), lanczos(faces, 128)),
        f"PSNR at {size} px": psnr(drawn, faces),
        f"PSNR at {size} px of the face enlarged from 128 px": psnr(
            lanczos(lanczos(faces, 128), size), faces
        ),
        "correlation of the detail that 128 px lacks": float(
            torch.cosine_similarity(found, wanted, dim=0)
        ),
    }


if __name__ == "__main__":
    files = [source.path for source in list_sources([Path(sys.argv[2])])]
    for name, figure in inversion_figures(load(sys.argv[1]), files).items():
        print(f"{name}: {figure:.2f}")
