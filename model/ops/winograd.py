"""3 x 3 convolutions in a quarter of the multiplications: F(4 x 4, 3 x 3) of Lavin and Gray (2016).

PyTorch convolves directly on a processor. With AVX2, wide layers take a half to a third of that time.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.ops.hardware import WIDE_VECTORS

# Below these, moving the tiles about costs more than it saves. AVX-512 does not speed that up.
NARROWEST, NARROWEST_FOR_WEIGHTS = (256, 128) if WIDE_VECTORS else (48, 32)
FEWEST_PIXELS = 384
TILES_AT_ONCE = 256  # for each thread, so that they stay in its cache

_INPUT = torch.tensor(
    [[4, 0, -5, 0, 1, 0], [0, -4, -4, 1, 1, 0], [0, 4, -4, -1, 1, 0],
     [0, -2, -1, 2, 1, 0], [0, 2, -1, -2, 1, 0], [0, 4, 0, -5, 0, 1.0]]
)  # fmt: skip
_OUTPUT = torch.tensor(
    [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1.0]]
)
_TAPS = torch.tensor([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
_KERNEL = torch.kron(_TAPS, _TAPS)  # [36, 9]


def in_float32_on_cpu(x: Tensor) -> bool:
    """Where PyTorch's own convolutions can be beaten. An exported graph holds the plain ones."""
    plain = torch.compiler.is_compiling() or torch.is_autocast_enabled("cpu")
    return x.is_cpu and x.dtype == torch.float32 and not plain


def conv3x3(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.conv2d` with a padding of 1, by the quicker way."""
    wide = min(weight.shape[:2]) >= NARROWEST_FOR_WEIGHTS
    if in_float32_on_cpu(x) and wide and x.shape[2] * x.shape[3] >= FEWEST_PIXELS:
        return _Winograd.apply(x, weight, bias, False)
    return F.conv2d(x, weight, bias, padding=1)


class _Winograd(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, reverse: bool) -> Tensor:
        """With `reverse`, it is the transposed convolution."""
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weight)
        ctx.reverse = reverse
        if min(weight.shape[:2]) < NARROWEST:
            return F.conv2d(x, _turned(weight, reverse), bias, padding=1)
        return _convolve(x, _kernel(weight, reverse), bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), needs = ctx.saved_tensors, ctx.needs_input_grad
        return (
            _Winograd.apply(grad, weight, None, not ctx.reverse) if needs[0] else None,
            _weight_gradient(*((grad, x) if ctx.reverse else (x, grad))) if needs[1] else None,
            grad.sum((0, 2, 3)) if needs[2] else None,
            None,
        )


def _convolve(x: Tensor, kernel: Tensor, bias: Tensor | None) -> Tensor:
    (batch, _, height, width), outputs = x.shape, kernel.shape[2]
    down, across = -(-height // 4), -(-width // 4)
    shape = (batch, outputs, 4 * down, 4 * across)
    result = torch.empty(shape, memory_format=torch.channels_last)
    bands = result.permute(0, 2, 3, 1).view(batch, down, 4, -1)
    for picture, rows, tiles in _tiles(x):
        products = _products(tiles, kernel)
        if bias is not None:  # this one of the 36 reaches each pixel of its tile once
            products[7] += bias
        half = (_OUTPUT @ products.view(6, -1)).view(4, 6, -1, across, outputs)
        half = half.permute(2, 1, 3, 0, 4).flatten(2)
        torch.bmm(_OUTPUT.expand(len(half), 4, 6), half, out=bands[picture, rows])
    if shape[2:] == (height, width):
        return result
    return result[:, :, :height, :width].clone(memory_format=torch.channels_last)


def _products(tiles: Tensor, kernel: Tensor) -> Tensor:
    """[36, tiles, in] times [36, in, out]."""
    if not WIDE_VECTORS:
        return torch.bmm(tiles, kernel)
    # On AMD's processors PyTorch's convolutions use AVX-512, and its matrix products do not.
    points = tiles.transpose(0, 1).reshape(1, -1, 1, 36 * tiles.shape[2]).permute(0, 3, 1, 2)
    found = F.conv2d(points, kernel.mT.flatten(0, 1)[:, :, None, None], groups=36)
    return found.permute(0, 2, 3, 1).view(tiles.shape[1], 36, -1).transpose(0, 1).contiguous()


def _turned(weight: Tensor, reverse: bool) -> Tensor:
    return weight.transpose(0, 1).flip(2, 3) if reverse else weight


def _kernel(weight: Tensor, reverse: bool) -> Tensor:
    """[36, in, out]. It lies transposed in memory, so that `_products` need not copy it."""
    taps = _turned(weight, reverse).permute(3, 2, 0, 1)
    return (_KERNEL @ taps.reshape(9, -1)).view(36, *taps.shape[2:]).mT


def _tiles(x: Tensor) -> Iterator[tuple[int, slice, Tensor]]:
    """A picture's number, some of its rows of tiles, and those tiles transformed, [36, tiles, C]."""
    channels, height, width = x.shape[1:]
    across = -(-width // 4)
    step = max(1, TILES_AT_ONCE * torch.get_num_threads() // across)
    for number, picture in enumerate(x.permute(0, 2, 3, 1)):
        for first in range(0, -(-height // 4), step):
            top, bottom = 4 * first - 1, min(4 * (first + step), height + -height % 4) + 1
            rim = (0, 0, 1, 1 + -width % 4, max(0, -top), max(0, bottom - height))
            bands = F.pad(picture[max(0, top) : bottom], rim).flatten(1).unfold(0, 6, 4).mT
            half = torch.bmm(_INPUT.expand(len(bands), 6, 6), bands).unflatten(2, (-1, channels))
            half = half.unfold(2, 6, 4).permute(4, 1, 0, 2, 3).reshape(6, -1)
            yield number, slice(first, first + step), (_INPUT @ half).view(36, -1, channels)


def _weight_gradient(x: Tensor, grad: Tensor) -> Tensor:
    (outputs, height, width), inputs = grad.shape[1:], x.shape[1]
    grad = grad.permute(0, 2, 3, 1)
    if height % 4 or width % 4:
        grad = F.pad(grad, (0, 0, 0, -width % 4, 0, -height % 4))
    total = grad.new_zeros(36, inputs, outputs)
    for picture, rows, tiles in _tiles(x):
        bands = grad[picture].unflatten(0, (-1, 4))[rows].flatten(2)
        half = torch.bmm(_OUTPUT.T.expand(len(bands), 6, 4), bands).unflatten(2, (-1, 4, outputs))
        half = half.permute(3, 1, 0, 2, 4).reshape(4, -1)
        total.baddbmm_(tiles.mT, (_OUTPUT.T @ half).view(36, -1, outputs))
    return (_KERNEL.T @ total.flatten(1)).view(3, 3, inputs, outputs).permute(3, 2, 1, 0)
