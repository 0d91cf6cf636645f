"""The generator's style-modulated layers."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.networks.layers import GAIN, SLOPE, Bias, Blur, EqualLinear, Upsample
from polystyle.model.ops.strided import conv_up
from polystyle.model.ops.winograd import conv3x3

FLAT = 1e-2


class Adapter(NamedTuple):
    """One art style's change to a convolution, for each sample.

    The channels are mixed and then normalised over the picture, so that a style looks the same on
    a dim photo and a harsh one. The gain, shift and grain take the place of the layer's own.
    """

    mix: Tensor  # [B, out, out]
    gain: Tensor  # [B, out]
    shift: Tensor  # [B, out]
    grain: Tensor  # [B, out]: the strength of the noise


class ModulatedConv(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int, w_dim: int, up: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(1, outputs, inputs, kernel, kernel))
        self.blur = Blur(padding=1, gain=4) if up else None
        self.modulation = EqualLinear(w_dim, inputs, bias=1)
        self.scale = 1 / math.sqrt(inputs * kernel**2)

    def forward(self, x: Tensor, weight: Tensor) -> Tensor:
        if self.blur is None:
            return conv3x3(x, weight)
        return self.blur(conv_up(x, weight.transpose(0, 1)))


class NoiseStrength(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(1))


class StyledConv(nn.Module):
    """Modulate, convolve, demodulate, add noise and bias, activate."""

    def __init__(self, inputs: int, outputs: int, w_dim: int, up: bool = False) -> None:
        super().__init__()
        self.conv = ModulatedConv(inputs, outputs, 3, w_dim, up)
        self.noise = NoiseStrength()
        self.activate = Bias(outputs)

    def forward(
        self, x: Tensor, s: Tensor, noise: Tensor | None, adapter: Adapter | None
    ) -> Tensor:
        """x [B, in, H, W] and an S row [B, in] to [B, out, H', W']. No `noise` means fresh noise."""
        weight = self.conv.weight.squeeze(0) * self.conv.scale  # [out, in, 3, 3]
        with torch.autocast(x.device.type, enabled=False):
            s = s.float()
            # The activation's gain commutes with it, so it is applied to the small tensors.
            demodulate = GAIN * torch.rsqrt(s.square() @ weight.square().sum((2, 3)).T + 1e-8)
            if torch.compiler.is_exporting():
                # The scale cancels out, but in a float16 graph a large one would overflow first.
                peak = s.abs().amax(1, keepdim=True) + 1e-8
                s, demodulate = s / peak, demodulate * peak
            mix = None if adapter is None else adapter.mix * demodulate[:, None]
            # With one style it is cheaper to scale the weights than the feature maps.
            if alone := is_alone(s):
                rows = (weight * s[:, :, None, None]).flatten(1)
                weight = (rows * demodulate.T if mix is None else mix[0] @ rows).view_as(weight)

        if alone:
            x = self.conv(x, weight)
        else:
            x = self.conv(x * s.to(x.dtype)[:, :, None, None], weight)
            x = x * demodulate.to(x.dtype)[:, :, None, None] if mix is None else per_pixel(x, mix)

        if adapter is None:
            grain, shift = GAIN * self.noise.weight[None], GAIN * self.activate.bias[None]
        else:
            x, grain, shift = normalize(x, adapter.gain, alone), adapter.grain, adapter.shift
        if noise is None:
            noise = torch.randn_like(x[:, :1], dtype=torch.float32)
        if alone and x.is_contiguous(memory_format=torch.channels_last):
            return _Finish.apply(x, noise, torch.cat(torch.broadcast_tensors(grain, shift)))
        grain, shift = (one.to(x.dtype)[:, :, None, None] for one in (grain, shift))
        return F.leaky_relu_(x + (shift + grain * noise.to(x.dtype)), SLOPE)


class _Finish(torch.autograd.Function):
    """Noise, bias and the activation for one picture, in place: two passes each way over the map."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, noise: Tensor, strengths: Tensor) -> Tensor:
        """`strengths` [2, C] are the noise's and the bias."""
        sources = F.pad(noise.reshape(-1, 1), (0, 1), value=1).to(x.dtype)
        x.permute(0, 2, 3, 1).view(-1, x.shape[1]).addmm_(sources, strengths.to(x.dtype))
        ctx.mark_dirty(x)
        ctx.save_for_backward(F.leaky_relu_(x, SLOPE), sources)
        return x

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, Tensor]:
        result, sources = ctx.saved_tensors
        grad = torch.ops.aten.leaky_relu_backward(grad, result, SLOPE, True)
        rows = grad[0].permute(1, 2, 0)  # row by row: one product this tall is three times slower
        return grad, None, (sources.view(len(rows), -1, 2).mT @ rows).sum(0)


def is_alone(batch: Tensor) -> bool:
    return not torch.compiler.is_compiling() and len(batch) == 1


def normalize(x: Tensor, gain: Tensor, alone: bool, shift: Tensor | None = None) -> Tensor:
    """Each channel to a mean of `shift` and a spread of `gain`; a nearly flat one stays flat."""
    if alone:  # for a single picture this is the same thing, with a much faster kernel
        bias = None if shift is None else shift[0]
        return F.batch_norm(x, None, None, gain[0], bias, training=True, eps=FLAT)
    x = F.instance_norm(x, eps=FLAT) * gain[:, :, None, None]
    return x if shift is None else x + shift[:, :, None, None]


class ToRGB(nn.Module):
    def __init__(self, inputs: int, w_dim: int, up: bool = True) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(1, 3, 1, 1))
        self.upsample = Upsample() if up else None
        self.conv = ModulatedConv(inputs, 3, 1, w_dim, up=False)

    def forward(self, x: Tensor, s: Tensor, below: Tensor | None, extra: Tensor | None) -> Tensor:
        """Adds this size's share to the picture drawn so far, `below` [B, 3, H/2, W/2].

        `extra` [B, 3, in] is a style's addition to the weights.
        """
        weight = self.conv.weight[:, :, :, 0, 0] * self.conv.scale * s[:, None]  # [B, 3, in]
        rgb = per_pixel(x, weight if extra is None else weight + extra).float() + self.bias
        return rgb if below is None or self.upsample is None else rgb + self.upsample(below)


def per_pixel(x: Tensor, matrices: Tensor) -> Tensor:
    """[B, in, H, W] times [B, out, in] at each pixel; copies nothing when channels come last."""
    if torch.compiler.is_exporting():  # in an ONNX graph they come first
        return (matrices @ x.flatten(2)).unflatten(2, x.shape[2:])
    # As a batch, the gradient would come back in a slow layout.
    if is_alone(x) and is_alone(matrices):
        return F.linear(x.permute(0, 2, 3, 1), matrices[0]).permute(0, 3, 1, 2)
    pixels = x.permute(0, 2, 3, 1).flatten(1, 2) @ matrices.mT  # [B, HW, out]
    return pixels.unflatten(1, x.shape[2:]).permute(0, 3, 1, 2)
