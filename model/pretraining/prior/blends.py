"""New faces from a few: the hair of one picture, the eyes of a second, the nose and mouth of a third."""

import torch
from torch import Tensor

from polystyle.model.backbone import Backbone
from polystyle.model.ops import augment, colour
from polystyle.model.ops.pixels import resize, to_bytes, to_signed


def neighbours(pixels: Tensor, count: int) -> Tensor:
    """[N, count]: each picture, and those nearest in pose and light, which join it without a seam."""
    patterns = torch.cat(
        [colour.split(resize(to_signed(part), 32))[0] for part in pixels.split(64)]
    )
    layouts, count = (
        (patterns * augment.oval(patterns, 0.62, 0.75)).flatten(1),
        min(count, len(pixels)),
    )
    return torch.cat(
        [
            torch.cdist(some, layouts).topk(count, largest=False).indices
            for some in layouts.split(1024)
        ]
    )


def blend(trios: Tensor) -> Tensor:
    """Pictures [B, 3 of them, 3, H, W] in -1..1 to one each, in the colours of the first."""
    patterns, palettes = colour.split(trios.flatten(0, 1))
    joined = (patterns.unflatten(0, (-1, 3)) * _regions(patterns)).sum(1)
    return colour.join(joined, palettes[::3]).clamp(-1, 1)


@torch.no_grad()
def draw_blends(backbone: Backbone, pixels: Tensor, count: int, seed: int) -> Tensor:
    """uint8, joined in the generator's features. Random z is too soft to stand in for photographs."""
    anchors = torch.randperm(len(pixels), generator=torch.Generator().manual_seed(seed))[:count]
    blends = []
    for trio in neighbours(pixels, 3)[anchors]:
        w_plus, detail = backbone.encode(to_signed(pixels[trio].to(backbone.generator.device)))
        joined = {row: (maps * _regions(maps)).sum(0, keepdim=True) for row, maps in detail.items()}
        blends.append(to_bytes(backbone.generator(w_plus.mean(0, keepdim=True), joined)).cpu())
    return torch.cat(blends)


def _regions(like: Tensor) -> Tensor:
    """Masks [3, 1, H, W] that sum to one: the surroundings, the upper face and the lower face."""
    face = augment.oval(like, 0.46, 0.58, 0.25)
    lower = (
        (torch.linspace(-1, 1, like.shape[-1], device=like.device)[:, None] - 0.06) / 0.14
    ).clamp(0, 1)
    return torch.stack([1 - face, face * (1 - lower), face * lower])[:, None]
