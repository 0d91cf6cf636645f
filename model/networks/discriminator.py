"""The StyleGAN2 discriminator, whose features are also MultiStyleGAN's main loss."""

import math
from collections.abc import Iterator
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.networks.layers import GAIN, SLOPE, Bias, Blur, EqualLinear
from polystyle.model.ops.strided import conv_down
from polystyle.model.ops.winograd import conv3x3


class Weight(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs, kernel, kernel))


class ConvLayer(nn.Sequential):
    """An optional blur, a convolution and an optional activation, under the published keys."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, *, down: bool = False, activate: bool = True
    ) -> None:
        blur = [Blur(padding=1 + kernel // 2)] if down else []
        super().__init__(*blur, Weight(inputs, outputs, kernel), *([Bias(outputs)] * activate))
        self.down, self.activate = down, activate
        self.scale, self.kernel = 1 / math.sqrt(inputs * kernel**2), kernel

    def forward(self, x: Tensor, gain: float = 1) -> Tensor:
        if isinstance(blur := self[0], Blur):
            x = blur.halving(x) if self.kernel == 1 else blur(x)
        gain *= GAIN if self.activate else 1
        weight = self[int(self.down)].get_parameter("weight") * (self.scale * gain)
        bias = self[-1].get_parameter("bias") * gain if self.activate else None
        if self.kernel == 1:
            x = F.conv2d(x, weight, bias)
        else:
            x = conv_down(x, weight, bias) if self.down else conv3x3(x, weight, bias)
        return F.leaky_relu_(x, SLOPE) if self.activate else x


class DownBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv1 = ConvLayer(inputs, inputs, 3)
        self.conv2 = ConvLayer(inputs, outputs, 3, down=True)
        self.skip = ConvLayer(inputs, outputs, 1, down=True, activate=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.skip(x, 1 / GAIN).add_(self.conv2(self.conv1(x), 1 / GAIN))


class Discriminator(nn.Module):
    def __init__(self, widths: tuple[int, ...]) -> None:
        """`widths` are the channels at 4, 8, 16, ... px."""
        super().__init__()
        self.widths = widths
        blocks = (DownBlock(above, below) for above, below in pairwise(reversed(widths)))
        self.convs = nn.Sequential(ConvLayer(3, widths[-1], 1), *blocks)
        self.final_conv = ConvLayer(widths[0] + 1, widths[0], 3)
        self.final_linear = nn.Sequential(
            EqualLinear(16 * widths[0], widths[0], activate=True), EqualLinear(widths[0], 1)
        )

    def stages(self, x: Tensor) -> Iterator[Tensor]:
        """Each stage's output for pictures in -1..1, computed only when asked for."""
        x = x.contiguous(memory_format=torch.channels_last)
        for stage in self.convs:
            x = stage(x)
            yield x

    def judge(self, x: Tensor) -> Tensor:
        """The last stage's output [B, C, 4, 4] to logits [B, 1]."""
        group = min(len(x), 4)
        variance = x.float().unflatten(0, (group, -1)).var(0, correction=0)  # [B / group, C, 4, 4]
        spread = (variance + 1e-8).sqrt().mean((1, 2, 3), keepdim=True).repeat(group, 1, 4, 4)
        return self.final_linear(self.final_conv(torch.cat([x, spread.to(x.dtype)], 1)).flatten(1))

    def forward(self, pictures: Tensor) -> Tensor:
        *_, last = self.stages(pictures)
        return self.judge(last)
