"""What a user can change in a drawing without training. All of it can be exported."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.errors import UsageError
from polystyle.model.networks.detail_encoder import PERSON
from polystyle.model.ops import augment
from polystyle.model.styles import face_shape

RANGES = {"strength": 1, "likeness": 2, "keep_colour": 1, "shape": 1}  # each from 0
MOST_FADED = 0.65  # with no detail at all, a style draws a smear


@dataclass(frozen=True)
class Controls:
    strength: float = 1
    likeness: float = 1
    keep_colour: float | None = None  # None for the usual amount
    shape: float | None = None

    def __post_init__(self) -> None:
        for name, highest in RANGES.items():
            if not 0 <= (value := getattr(self, name) or 0) <= highest:
                raise UsageError(f"{name} runs from 0 to {highest}, so it cannot be {value}.")

    def values(self, strokes: bool) -> dict[str, float]:
        """With strokes, a drawing usually has the person's depth of skin and a cartoon's proportions."""
        given = {name: getattr(self, name) for name in RANGES}
        return {name: float(0.5 * strokes if one is None else one) for name, one in given.items()}

    def tensors(self, device: torch.device, strokes: bool) -> dict[str, Tensor]:
        return {
            name: torch.tensor([one], device=device) for name, one in self.values(strokes).items()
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
        face = augment.oval(photo, 0.5, 0.62, soft=0.4) * _each((likeness - 1).clamp(min=0))
        drawn = drawn + face * (_with_own_features(drawn, photo) - drawn)
    drawn = in_own_colours(drawn, photo, keep_colour)
    drawn = photo + _each(strength) * (1 - keep_background) * (drawn.clamp(-1, 1) - photo)
    if moves is not None:
        drawn = face_shape.reshape(drawn, moves * strength[:, None])
    return drawn.clamp(-1, 1)


def _with_own_features(drawn: Tensor, photo: Tensor) -> Tensor:
    """The photo's fine light and shade, at the drawing's contrast, in place of most of its own."""
    own, styled = (x - blurred(x, 64) for x in (lightness(photo), lightness(drawn)))
    own_size, styled_size = (blurred(x.abs(), 16) + 0.02 for x in (own, styled))
    return drawn + 0.7 * (own * (styled_size / own_size).sqrt() - styled)


def in_own_colours(drawn: Tensor, photo: Tensor, share: Tensor) -> Tensor:
    """The drawing's strokes, with the photo's hues and its broad levels of light."""
    own, styled = ((lightness(x) + 1) / 2 + 0.05 for x in (photo, drawn))
    wanted, found = blurred(own, 32), blurred(styled, 32)
    # Light strokes count for half, or the paper between a drawing's lines would lighten the skin.
    strokes = F.leaky_relu(found - styled, 0.5) * (wanted / found).sqrt().clamp(0.7, 1.2)
    level = (wanted - strokes).clamp(min=0.05)
    hues = blurred(photo - lightness(photo), 256)
    coloured = 2 * (level - 0.05) - 1 + hues * (level / blurred(own, 256)).clamp(max=1.2)
    return drawn + _each(share) * (coloured - drawn)


def with_own_shade(drawn: Tensor, photo: Tensor, share: float) -> Tensor:
    """This share of the drawing's broad light and shade is the photo's, at the drawing's contrast."""
    own, styled = (blurred(lightness(x), 32) for x in (photo, drawn))
    own = (own - own.mean()) * styled.std() / (own.std() + 0.02) + styled.mean()
    return drawn + share * (own - styled)


def _each(values: Tensor) -> Tensor:
    return values[:, None, None, None]


def lightness(pictures: Tensor) -> Tensor:
    return 0.299 * pictures[:, :1] + 0.587 * pictures[:, 1:2] + 0.114 * pictures[:, 2:]


def blurred(maps: Tensor, cells: int) -> Tensor:
    """Over about a cell each way, where the short side is this many cells long."""
    small = F.avg_pool2d(maps, max(1, min(maps.shape[2:]) // cells))
    for _ in range(2):
        small = F.avg_pool2d(small, 3, stride=1, padding=1, count_include_pad=False)
    return F.interpolate(small, maps.shape[2:], mode="bilinear")
