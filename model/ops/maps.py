"""Small operations on maps [B, C, H, W]. All of them export, in operators that TensorRT documents."""

import math
from functools import lru_cache
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)[:, None, None]


def blur(maps: Tensor, sigma: float) -> Tensor:
    """Gaussian, in pixels. A wide one is done on a reduced copy."""
    shrink = 2 ** max(0, int(math.log2(sigma / 1.5)))
    small = F.avg_pool2d(maps, shrink) if shrink > 1 else maps
    spread, count = sigma / shrink, maps.shape[1]
    reach = math.ceil(2.4 * spread)
    weights = np.exp(-((np.arange(-reach, reach + 1, dtype=np.float32) / spread) ** 2) / 2)
    kernel = np.tile(weights / weights.sum(), (count, 1, 1, 1))
    small = F.pad(small, (reach,) * 4, "replicate").contiguous(memory_format=torch.channels_last)
    for along in (kernel, kernel.transpose(0, 1, 3, 2)):
        small = F.conv2d(small, constant(along, maps), groups=count)
    return scaled(small.contiguous(), maps)


def blur_within(maps: Tensor, mask: Tensor, sigma: float) -> Tensor:
    both = blur(torch.cat([maps * mask, mask], 1), sigma)
    return both[:, :-1] / (both[:, -1:] + 1e-3)


def scaled(maps: Tensor, like: Tensor) -> Tensor:
    same = maps.shape[2:] == like.shape[2:]
    return maps if same else F.interpolate(maps, like.shape[2:], mode="bilinear")


def doubled(maps: Tensor) -> Tensor:
    """Twice the size, as sharp as by a bicubic filter, which TensorRT does not document."""
    sharpened = maps + 0.8 * (maps - blur(maps, 0.7))
    return F.interpolate(sharpened, scale_factor=2, mode="bilinear")


def luma(pictures: Tensor) -> Tensor:
    return (pictures * constant(_LUMA, pictures)).sum(1, keepdim=True)


def hue(colours: Tensor) -> Tensor:
    """Each channel over the luma: what is left of a colour without its lightness."""
    return (colours + 0.03) / (luma(colours) + 0.03)


def from_hue(level: Tensor, tint: Tensor) -> Tensor:
    return (tint * (level + 0.03) - 0.03).clamp(0.0, 1.0)


def mean_in(maps: Tensor, mask: Tensor) -> Tensor:
    """[B, C, 1, 1]. Under an empty mask it is the mean of everything."""
    mask = mask + 1e-5
    return (maps * mask).mean((2, 3), keepdim=True) / mask.mean((2, 3), keepdim=True)


def spread_in(maps: Tensor, mask: Tensor) -> Tensor:
    return (mean_in((maps - mean_in(maps, mask)).square(), mask) + 1e-6).sqrt()


def ramp(values: Tensor, at_zero: float, at_one: float) -> Tensor:
    return ((values - at_zero) / (at_one - at_zero)).clamp(0.0, 1.0)


def border_of(mask: Tensor) -> Tensor:
    """1 where a soft mask is at a half, and 0 well inside and outside it."""
    return 4 * mask * (1 - mask)


def mix(first: Tensor | float, second: Tensor | float, share: Tensor | float) -> Tensor:
    return cast(Tensor, first + share * (second - first))


def constant(values: NDArray[Any], like: Tensor) -> Tensor:
    """What is worked out in NumPy is stored in a graph, and costs the exporter no time."""
    return torch.as_tensor(np.ascontiguousarray(values), device=like.device)


@lru_cache(16)
def pixel_grid(height: int, width: int) -> NDArray[np.float32]:
    """[2, H, W]: each pixel's (x, y)."""
    return np.indices((height, width), np.float32)[::-1].copy()


def places(side: int, like: Tensor) -> Tensor:
    """[1, 2, side, side]: each pixel's (x, y), from -1 to 1 across the map."""
    return constant((pixel_grid(side, side)[None] + 0.5) * (2 / side) - 1, like)


def sampled(maps: Tensor, at: Tensor, mode: str = "bilinear") -> Tensor:
    """`at` is [B, 2, H, W], like `places`."""
    return F.grid_sample(maps, at.permute(0, 2, 3, 1), mode, "border", False)


def spread_out(points: Tensor, values: Tensor, reach: float, side: int = 64) -> Tensor:
    """Values [B, n, C] at points [B, n, 2], as a smooth map that fades to 0 away from them."""

    def nearness(places: Tensor) -> Tensor:
        squares = [one.square().sum(2, keepdim=True) for one in (places, points)]
        gaps = (squares[0] + squares[1].mT - 2 * places @ points.mT) / reach**2
        weights = 1 / (gaps + 0.25).square().square()
        return weights / (weights.sum(2, keepdim=True) + 0.002)

    among, amounts = nearness(points), values
    for _ in range(3):  # a weighted mean alone would fall short at the points themselves
        amounts = amounts + values - among @ amounts
    everywhere = places(side, points).flatten(2).mT
    return blur((nearness(everywhere) @ amounts).mT.unflatten(2, (side, side)), 1)
