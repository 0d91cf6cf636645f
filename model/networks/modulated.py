"""The generator's style-modulated layers."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.networks.layers import GAIN, SLOPE, Bias, Blur, EqualLinear, Upsample


class Adapter(NamedTuple):
    """One art style's change to one layer, for each sample. All zeros changes nothing."""

    mix: Tensor  # [B, out, out] added to the identity; in an RGB layer [B, 3, in], to the weight
    shift: Tensor  # [B, out] added to the bias
    grain: Tensor | None  # [B, out] added to the noise strength; RGB layers have no noise


class ModulatedConv(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int, w_dim: int, up: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(1, outputs, inputs, kernel, kernel))
        self.blur = Blur(padding=1, gain=4) if up else None
        self.modulation = EqualLinear(w_dim, inputs, bias=1)
        self.scale = 1 / math.sqrt(inputs * kernel**2)

    def forward(self, x: Tensor, weight: Tensor) -> Tensor:
        if self.blur is None:
            return F.conv2d(x, weight, padding=1)
        return self.blur(F.conv_transpose2d(x, weight.transpose(0, 1), stride=2))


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
        weight = self.conv.weight[0] * self.conv.scale  # [out, in, 3, 3]
        with torch.autocast(x.device.type, enabled=False):
            s = s.float()
            # The activation's gain commutes with it, so it is applied to the small tensors.
            demodulate = GAIN * torch.rsqrt(s.square() @ weight.square().sum((2, 3)).T + 1e-8)
            bias, grain = self.activate.bias[None], self.noise.weight.expand(1, len(weight))
            mix = None
            if adapter is not None:
                assert adapter.grain is not None
                bias, grain = bias + adapter.shift, grain + adapter.grain
                mix = (torch.eye(len(weight), device=x.device) + adapter.mix) * demodulate[:, None]

        if not torch.compiler.is_compiling() and len(s) == 1:
            # With one style it is cheaper to scale the weights than the feature maps.
            with torch.autocast(x.device.type, enabled=False):
                rows = (weight * s[:, :, None, None]).flatten(1)
                rows = rows * demodulate.T if mix is None else mix[0] @ rows
            x = self.conv(x, rows.view_as(weight))
        else:
            x = self.conv(x * s.to(x.dtype)[:, :, None, None], weight)
            if mix is None:
                x = x * demodulate.to(x.dtype)[:, :, None, None]
            else:
                x = _per_pixel(x, mix)

        if noise is None:
            noise = torch.randn_like(x[:, :1], dtype=torch.float32)
        # Noise and bias as one product, [B, HW, 2] @ [B, 2, out]: one pass each way over the map.
        sources = torch.cat([noise, torch.ones_like(noise)], 1)
        strengths = GAIN * torch.stack(torch.broadcast_tensors(grain, bias), 2)
        return F.leaky_relu_(x + _per_pixel(sources, strengths), SLOPE)


class ToRGB(nn.Module):
    def __init__(self, inputs: int, w_dim: int, up: bool = True) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(1, 3, 1, 1))
        self.upsample = Upsample() if up else None
        self.conv = ModulatedConv(inputs, 3, 1, w_dim, up=False)

    def forward(
        self, x: Tensor, s: Tensor, below: Tensor | None, adapter: Adapter | None
    ) -> Tensor:
        """Adds this size's share to the picture drawn so far, `below` [B, 3, H/2, W/2]."""
        weight = self.conv.weight[:, :, :, 0, 0] * self.conv.scale * s[:, None]  # [B, 3, in]
        bias: Tensor = self.bias
        if adapter is not None:
            weight = weight + adapter.mix * self.conv.scale
            bias = bias + adapter.shift[:, :, None, None]
        rgb = _per_pixel(x, weight) + bias
        return rgb if below is None or self.upsample is None else rgb + self.upsample(below)


def _per_pixel(x: Tensor, matrices: Tensor) -> Tensor:
    """[B, in, H, W] times [B, out, in] at each pixel; copies nothing when channels come last."""
    pixels = x.permute(0, 2, 3, 1).flatten(1, 2) @ matrices.mT  # [B, HW, out]
    return pixels.unflatten(1, x.shape[2:]).permute(0, 3, 1, 2)
