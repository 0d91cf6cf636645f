"""3 x 3 convolutions with a stride of two, and their transposes. Each is the other's gradient.

With AVX2 PyTorch's own transposed pass runs at half the speed of a plain one, and its gradient of the
weights at an eighth. Here both are made of plain convolutions and matrix products.
"""

from functools import reduce
from itertools import product
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.grad import conv2d_weight

from polystyle.model.ops.hardware import WIDE_VECTORS
from polystyle.model.ops.winograd import FEWEST_PIXELS, in_float32_on_cpu

NUMBERS_AT_ONCE = 2**20  # for each thread, so that they stay in the cache
BAND = 16  # rows of the small map


def conv_up(x: Tensor, weight: Tensor) -> Tensor:
    """[B, in, H, W] and weights [in, out, 3, 3] to [B, out, 2 H + 1, 2 W + 1]."""
    if in_float32_on_cpu(x) and x.shape[2] * x.shape[3] >= FEWEST_PIXELS:
        return _Up.apply(x, weight)
    return F.conv_transpose2d(x, weight, stride=2)


def conv_down(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    height, width = x.shape[2:]
    if in_float32_on_cpu(x) and height % 2 and width % 2 and height * width >= 4 * FEWEST_PIXELS:
        return _Down.apply(x, weight, bias)
    return F.conv2d(x, weight, bias, stride=2)


class _Up(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weight)
        (batch, _, height, width), flipped = x.shape, weight.transpose(0, 1).flip(2, 3)
        shape = (batch, len(flipped), 2 * height + 1, 2 * width + 1)
        result = torch.empty(shape, memory_format=torch.channels_last)
        for row, column in product((0, 1), repeat=2):  # even places meet two taps, and odd ones one
            taps = flipped[:, :, row::2, column::2].contiguous(memory_format=torch.channels_last)
            result[:, :, row::2, column::2] = F.conv2d(x, taps, padding=(1 - row, 1 - column))
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (x, weight), needs = ctx.saved_tensors, ctx.needs_input_grad
        return (
            _Down.apply(grad, weight, None) if needs[0] else None,
            _weight_gradient(x, grad) if needs[1] else None,
        )


class _Down(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weight)
        return F.conv2d(x, weight, bias, stride=2)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), needs = ctx.saved_tensors, ctx.needs_input_grad
        return (
            _Up.apply(grad, weight) if needs[0] else None,
            _weight_gradient(grad, x) if needs[1] else None,
            grad.sum((0, 2, 3)) if needs[2] else None,
        )


def _weight_gradient(small: Tensor, large: Tensor) -> Tensor:
    """[the small map's channels, the large one's, 3, 3]."""
    if WIDE_VECTORS:  # there PyTorch's own is the quicker, on bands that fit the cache
        shape, tops = (small.shape[1], large.shape[1], 3, 3), range(0, small.shape[2], BAND)
        bands = ((large[:, :, 2 * n : 2 * (n + BAND) + 1], small[:, :, n : n + BAND]) for n in tops)
        return reduce(torch.add, (conv2d_weight(x, shape, grad, stride=2) for x, grad in bands))
    patches = large.permute(0, 2, 3, 1).unfold(1, 3, 2).unfold(2, 3, 2).permute(0, 1, 2, 4, 5, 3)
    rows = max(1, NUMBERS_AT_ONCE * torch.get_num_threads() // patches[0, 0].numel())
    total = small.new_zeros(small.shape[1], 9 * large.shape[1])
    for own, around in zip(small.permute(0, 2, 3, 1), patches, strict=True):
        for cells, band in zip(own.split(rows), around.split(rows), strict=True):
            total.addmm_(cells.flatten(0, 1).T, band.reshape(-1, total.shape[1]))
    return total.unflatten(1, (3, 3, -1)).permute(0, 3, 1, 2)
