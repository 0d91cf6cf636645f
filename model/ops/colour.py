"""Splitting a picture into its overall colours and the pattern that is left."""

from typing import NamedTuple

import torch
from torch import Tensor

# Rows: lightness, red against blue, green against magenta. Orthogonal, so nearly uncorrelated.
_OPPONENT = torch.tensor([[1 / 3, 1 / 3, 1 / 3], [1 / 2, 0, -1 / 2], [-1 / 4, 1 / 2, -1 / 4]])
_RGB = torch.linalg.inv(_OPPONENT)
# Without a floor the colour noise of a grey picture would be stretched into a pattern.
_SPREAD_FLOOR = torch.tensor([0.05, 0.05, 0.03]).view(1, 3, 1, 1)
PALETTE_SIZE = 6


def _rotate(pictures: Tensor, matrix: Tensor) -> Tensor:
    return (pictures.permute(0, 2, 3, 1) @ matrix.to(pictures.device).T).permute(0, 3, 1, 2)


def split(pictures: Tensor) -> tuple[Tensor, Tensor]:
    """Pictures [B, 3, H, W] in -1..1 to a pattern of unit spread and a palette [B, 6].

    The palette is the colour of the picture's middle and the spread around it. The middle of an
    aligned face is skin, so neither skin tone nor a bright background shifts the face's pattern.
    """
    with torch.autocast(pictures.device.type, enabled=False):
        x = _rotate(pictures.float(), _OPPONENT)
        height, width = x.shape[2:]
        middle = x[:, :, height * 5 // 16 : height * 3 // 4, width * 5 // 16 : width * 11 // 16]
        centre = middle.mean((2, 3), keepdim=True)
        # Half of the spread is the middle's own, so a dim face on a bright wall keeps its contrast.
        variance = sum((part - centre).square().mean((2, 3), keepdim=True) for part in (x, middle))
        spread = (variance / 2 + _SPREAD_FLOOR.to(x.device).square()).sqrt()
        return (x - centre) / spread, torch.cat([centre, spread], 1).flatten(1)


def pattern_under(pictures: Tensor, palette: Tensor) -> Tensor:
    """The pattern of pictures of any shape, measured by another picture's palette."""
    centre, spread = palette[:, :, None, None].chunk(2, 1)
    return (_rotate(pictures, _OPPONENT) - centre) / spread


def join(pattern: Tensor, palette: Tensor) -> Tensor:
    """The inverse of `split`; with another picture's palette it recolours."""
    with torch.autocast(pattern.device.type, enabled=False):
        centre, spread = palette[:, :, None, None].chunk(2, 1)
        return _rotate(pattern * spread + centre, _RGB)


class Moments(NamedTuple):
    mean: Tensor  # [C]
    spread: Tensor  # [C]; for colours, the root of their covariance [3, 3]


def colour_moments(pictures: Tensor, floor: float) -> Moments:
    colours = pictures.transpose(0, 1).flatten(1)
    variances, axes = torch.linalg.eigh(torch.cov(colours))
    return Moments(colours.mean(1), axes * (variances.clamp(min=0) + floor**2).sqrt() @ axes.T)


def recoloured(picture: Tensor, reference: Tensor) -> Tensor:
    """With the mean and covariance of the reference's colours."""
    own, wanted = colour_moments(picture, floor=0.02), colour_moments(reference, floor=0.004)
    return from_moments(picture, own, wanted)


def from_moments(picture: Tensor, own: Moments, wanted: Moments) -> Tensor:
    colours = picture.permute(0, 2, 3, 1) - own.mean
    return (colours @ (wanted.spread @ own.spread.inverse()).T + wanted.mean).permute(0, 3, 1, 2)
