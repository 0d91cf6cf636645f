"""StyleGAN2's building blocks in plain PyTorch, and one layer that only our own priors have."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

SLOPE = 0.2
GAIN = math.sqrt(2)


class EqualLinear(nn.Module):
    """A linear layer whose weights are stored unscaled and scaled at use."""

    def __init__(
        self, inputs: int, outputs: int, *, bias: float = 0, rate: float = 1, activate: bool = False
    ) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs) / rate)
        self.bias = nn.Parameter(torch.full((outputs,), float(bias)))
        self.scale, self.rate, self.activate = rate / math.sqrt(inputs), rate, activate

    def forward(self, x: Tensor) -> Tensor:
        x = F.linear(x, self.weight * self.scale, self.bias * self.rate)
        return F.leaky_relu(x, SLOPE) * GAIN if self.activate else x


class Bias(nn.Module):
    """Holds a layer's bias where the published files keep it: in a module of its own."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(channels))


class _Filter(torch.autograd.Function):
    """A fixed symmetric depthwise filter, whose gradient is the same filter again.

    PyTorch's own depthwise backward pass is several times slower, and far slower twice over (R1).
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, kernel: Tensor, padding: int) -> Tensor:
        ctx.kernel, ctx.padding = kernel, padding
        return _depthwise(x, kernel, padding)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        return _Filter.apply(grad, ctx.kernel, 3 - ctx.padding), None, None


class _Halving(torch.autograd.Function):
    """The same filter at every second pixel."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, kernel: Tensor) -> Tensor:
        ctx.weight = kernel.to(x.dtype).expand(x.shape[1], 1, 4, 4)
        ctx.odd = [side % 2 for side in x.shape[2:]]
        return F.conv2d(x, ctx.weight, stride=2, padding=1, groups=x.shape[1])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return F.conv_transpose2d(grad, ctx.weight, None, 2, 1, ctx.odd, grad.shape[1]), None


def _depthwise(x: Tensor, kernel: Tensor, padding: int) -> Tensor:
    weight = kernel.to(x.dtype).expand(x.shape[1], 1, 4, 4)
    return F.conv2d(x, weight, padding=padding, groups=x.shape[1])


class Blur(nn.Module):
    """The 4 x 4 binomial low-pass filter, summing to `gain`."""

    kernel: Tensor

    def __init__(self, padding: int, gain: float = 1) -> None:
        super().__init__()
        taps = torch.tensor([1.0, 3.0, 3.0, 1.0])
        self.register_buffer("kernel", torch.outer(taps, taps) * gain / 64)
        self.padding = padding

    def forward(self, x: Tensor) -> Tensor:
        blur = _Filter.apply if x.requires_grad else _depthwise
        return blur(x, self.kernel, self.padding)

    def halving(self, x: Tensor) -> Tensor:
        return _Halving.apply(x, self.kernel)


class Upsample(Blur):
    """Doubles a picture's size with the same filter."""

    def __init__(self) -> None:
        super().__init__(padding=1, gain=4)

    def forward(self, x: Tensor) -> Tensor:
        # Away from a zero border this filter is bilinear interpolation, which is much faster.
        return F.interpolate(F.pad(x, (1, 1, 1, 1)), scale_factor=2, mode="bilinear")[
            ..., 2:-2, 2:-2
        ]


RANK = 8


class FeatureCentring(nn.Module):
    """Takes a picture's overall colour out of its features, so that only later rows can set it.

    A large generator keeps colour in its fine rows by itself. In a small one the coarse rows decide
    how much of the picture is dark, and a style that is learned on one face fits no other.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.level = nn.Parameter(torch.zeros(channels))
        self.read = nn.Parameter(0.1 * torch.randn(channels, RANK))
        self.write = nn.Parameter(torch.zeros(RANK, channels))
        self.shift = nn.Parameter(torch.zeros(channels))

    def forward(self, x: Tensor, with_detail: bool) -> Tensor:
        """Features [B, C, H, W], each picture's moved to the same mean.

        With detail maps that would cost the copy its exactness, so only a few directions are centred.
        """
        change = self.level - x.mean((2, 3))
        if with_detail:
            change = change @ self.read @ self.write + self.shift
        return x + change.to(x.dtype)[:, :, None, None]
