"""Small operations on maps [B, C, H, W]. All of them export, in operators that TensorRT documents."""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import Any, cast

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

_LUMA = np.array([[0.299, 0.587, 0.114]], np.float32)
_BLOCK, _DENSE = 32, 128  # a blur takes this many rows at a time, once a map has more than that


def blur(maps: Tensor, sigma: float) -> Tensor:
    """Gaussian, in pixels. A wide one is done on a reduced copy."""
    shrink = 2 ** max(0, int(math.log2(sigma / 1.5)))
    small, spread = reduced(maps, maps.shape[-1] // shrink), sigma / shrink
    if _suits_opencv(maps):
        window = (2 * math.ceil(2.4 * spread) + 1,) * 2
        smooth = partial(
            cv2.GaussianBlur, ksize=window, sigmaX=spread, borderType=cv2.BORDER_REPLICATE
        )
        return scaled(_by_opencv(smooth, small, small.shape[2:]), maps)
    height, width = small.shape[2:]
    # As matrix products: a convolution of one channel is several times slower.
    if max(height, width) <= _DENSE or height % _BLOCK or width % _BLOCK:
        down, across = (constant(_gaussian(side, spread), maps) for side in (height, width))
        return scaled(down @ small @ across.T, maps)
    for side, other in ((height, width), (width, height)):
        rows, weights = (constant(one, maps) for one in _banded(side, spread))
        blocks = small.index_select(2, rows).reshape(-1, weights.shape[1], other)
        small = (weights @ blocks).reshape(-1, maps.shape[1], side, other).mT.contiguous()
    return scaled(small, maps)


def _suits_opencv(maps: Tensor) -> bool:
    """It filters and resizes a few large maps several times as fast as PyTorch does."""
    if torch.compiler.is_exporting() or maps.requires_grad:
        return False
    return maps.is_cpu and maps.dtype == torch.float32


def _by_opencv(change: Callable[..., object], maps: Tensor, size: Sequence[int]) -> Tensor:
    result = maps.new_empty(*maps.shape[:2], *size)
    for given, made in zip(
        maps.contiguous().flatten(0, 1).numpy(), result.flatten(0, 1).numpy(), strict=True
    ):
        change(given, dst=made)
    return result


def _resized(maps: Tensor, size: Sequence[int], interpolation: int) -> Tensor:
    return _by_opencv(
        partial(cv2.resize, dsize=(size[1], size[0]), interpolation=interpolation), maps, size
    )


@cache
def _gaussian(side: int, spread: float) -> NDArray[np.float32]:
    """[side, side]. Past its ends, a line repeats them."""
    steps = np.arange(-math.ceil(2.4 * spread), math.ceil(2.4 * spread) + 1)
    weights, line = np.exp(-((steps / spread) ** 2) / 2), np.arange(side)[:, None]
    matrix = np.zeros((side, side), np.float32)
    np.add.at(matrix, (line, (line + steps).clip(0, side - 1)), weights / weights.sum())
    return matrix


@cache
def _banded(side: int, spread: float) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The rows that each block reads, and the matrix that all blocks share."""
    reach = math.ceil(2.4 * spread)
    rows = np.arange(0, side, _BLOCK)[:, None] + np.arange(-reach, _BLOCK + reach)
    return rows.clip(0, side - 1).ravel(), _gaussian(_BLOCK + 2 * reach, spread)[reach:-reach]


def reduced(maps: Tensor, width: int) -> Tensor:
    """By area, and by a power of two."""
    if (factor := maps.shape[-1] // width) == 1:
        return maps
    if _suits_opencv(maps) and not (maps.shape[2] % factor or maps.shape[3] % factor):
        return _resized(maps, [side // factor for side in maps.shape[2:]], cv2.INTER_AREA)
    return F.avg_pool2d(maps, factor)


def blur_within(maps: Tensor, mask: Tensor, sigma: float) -> Tensor:
    both = blur(torch.cat([maps * mask, mask], 1), sigma)
    return both[:, :-1] / (both[:, -1:] + 1e-3)


def scaled(maps: Tensor, like: Tensor) -> Tensor:
    if maps.shape[2:] == (size := like.shape[2:]):
        return maps
    if _suits_opencv(maps):
        return _resized(maps, size, cv2.INTER_LINEAR)
    return F.interpolate(maps, size, mode="bilinear")


def spread_over(maps: Tensor) -> Tensor:
    """Twice the size, by repeating each value. It is enough for a smooth gain, and far quicker."""
    return F.interpolate(maps, scale_factor=2)


def doubled(maps: Tensor) -> Tensor:
    """Twice the size, as sharp as by a bicubic filter, which TensorRT does not document."""
    sharpened = maps + 0.8 * (maps - blur(maps, 0.7))
    return F.interpolate(sharpened, scale_factor=2, mode="bilinear")


def luma(pictures: Tensor) -> Tensor:
    return mixed(_LUMA, pictures)


def summed(maps: Tensor) -> Tensor:
    """Over the channels."""
    return mixed(np.ones((1, maps.shape[1]), np.float32), maps)


def mixed(matrix: NDArray[np.float32], maps: Tensor) -> Tensor:
    """[out, in] at each pixel. ONNX Runtime's sum over channels is six times slower."""
    return (constant(matrix, maps) @ maps.flatten(2)).unflatten(2, maps.shape[2:])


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


def sampled(maps: Tensor, at: Tensor) -> Tensor:
    """Square maps, bilinearly. `at` is [B, 2, H, W], like `places`."""
    if not torch.compiler.is_exporting():
        return F.grid_sample(maps, at.permute(0, 2, 3, 1), "bilinear", "border", False)
    # ONNX Runtime's GridSample takes twice as long as this.
    side, table = maps.shape[-1], maps.flatten(2).mT
    pixels = ((at.flatten(2) + 1) * (side / 2) - 0.5).clamp(0.0, side - 1.0)
    corners = pixels.floor().clamp(max=side - 2.0)
    right, down = (pixels - corners).split(1, 1)
    first = (corners[:, 1] * side + corners[:, 0]).long()
    a, b, c, d = (rows_of(table, first + step).mT for step in (0, 1, side, side + 1))
    return mix(mix(a, b, right), mix(c, d, right), down).unflatten(2, at.shape[2:])


def columns_of(values: Tensor, columns: NDArray[np.int64]) -> Tensor:
    return values.gather(1, constant(columns, values).expand(values.shape[0], -1))


def rows_of(table: Tensor, rows: Tensor) -> Tensor:
    """From each picture's own table [B, N, C], its rows [B, ...], as [B, ..., C]."""
    first = torch.arange(table.shape[0], device=table.device) * table.shape[1]
    return F.embedding(rows + first.view(-1, *[1] * (rows.dim() - 1)), table.flatten(0, 1))


def spread_out(points: Tensor, values: Tensor, reach: float, at: Tensor) -> Tensor:
    """Values [B, n, C] at points [B, n, 2], as a smooth map of the places `at` that fades away from them."""

    def nearness(places: Tensor) -> Tensor:
        squares = [one.square().sum(2, keepdim=True) for one in (places, points)]
        # As one product: the squared distance over the reach's, and a quarter.
        left = torch.cat([places, squares[0], torch.ones_like(squares[0])], 2)
        right = torch.cat([-2 * points, torch.ones_like(squares[1]), squares[1] + reach**2 / 4], 2)
        weights = 1 / (left @ (right / reach**2).mT).square().square()
        return weights / (weights.sum(2, keepdim=True) + 0.002)

    among, amounts = nearness(points), values
    for _ in range(3):  # a weighted mean alone would fall short at the points themselves
        amounts = amounts + values - among @ amounts
    return blur((nearness(at.flatten(2).mT) @ amounts).mT.unflatten(2, at.shape[2:]), 1)
