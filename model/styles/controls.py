"""The controls as tensor operations, which can be exported."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.networks.detail_encoder import PERSON
from polystyle.model.ops import augment
from polystyle.model.styles import face_shape
from polystyle.runtime.drawing import colours
from polystyle.runtime.request import DrawingRequest

MOST_FADED = 0.65  # with no detail at all, a style draws a smear


def usual(device: torch.device, strokes: bool) -> dict[str, Tensor]:
    return {
        k: torch.tensor([v], device=device) for k, v in DrawingRequest().controls(strokes).items()
    }


def fade(detail: Mapping[int, Tensor], likeness: Tensor) -> dict[int, Tensor]:
    """Below a likeness [B] of 1, the detail maps give way to the code, which is someone similar."""
    share = 1 - MOST_FADED * (1 - likeness.clamp(max=1))
    return {row: maps if row == PERSON else maps * _each(share) for row, maps in detail.items()}


def apply_controls(
    drawn: Tensor,
    photo: Tensor,
    *,
    strength: Tensor,
    keep_colour: Tensor,
    keep_background: Tensor,
    likeness: Tensor | None = None,
    moves: Tensor | None = None,
) -> Tensor:
    """Without strokes: a draft and its photo [B, 3, H, W] in -1..1, under the controls [B].

    `keep_background` [B, 1, H, W] is 1 where the photo is to show. `moves` are `face_shape`'s.
    """
    if likeness is not None:
        face = augment.oval(photo, *colours.FACE_OVAL) * _each((likeness - 1).clamp(min=0))
        drawn = colours.with_own_features(drawn, photo, face, blurred)
    drawn = colours.in_own_colours(drawn, photo, _each(keep_colour), blurred)
    drawn = photo + _each(strength) * (1 - keep_background) * (drawn.clamp(-1, 1) - photo)
    if moves is not None:
        drawn = face_shape.reshape(drawn, moves * strength[:, None])
    return drawn.clamp(-1, 1)


def _each(values: Tensor) -> Tensor:
    return values[:, None, None, None]


def blurred(maps: Tensor, cells: int) -> Tensor:
    """Over about a cell each way, where the short side is this many cells long."""
    small = F.avg_pool2d(maps, max(1, min(maps.shape[2:]) // cells))
    for _ in range(2):
        small = F.avg_pool2d(small, 3, stride=1, padding=1, count_include_pad=False)
    return F.interpolate(small, maps.shape[2:], mode="bilinear")
