"""Styles that draw from a code alone: the paper's, and the baselines'.

| Key | A style's |
| `stn.WIDTH`, `stn.w` | transform of each S row of that width, or of W+ |
| `own.NAME` | own value for a weight of the generator |
| `hold`, `held.ROW` | share of each S row that it does not take from the face, and what it adds instead |

Stored models depend on this arithmetic: a change needs a new format.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.func import functional_call
from torch.nn import functional as F

from polystyle.model.io.tensor_files import group
from polystyle.model.networks.extrinsic import Change
from polystyle.model.networks.generator import Generator, picture_of
from polystyle.model.networks.layers import GAIN, SLOPE
from polystyle.model.networks.modulated import StyledConv, ToRGB, per_pixel

# Each tensor has one entry a sample along its first axis.
StyleWeights = Mapping[str, Tensor]


def draw_codes(
    generator: Generator,
    weights: StyleWeights,
    codes: Tensor,
    fresh_noise: bool = False,
    sites: Mapping[int, Change] | None = None,
) -> Tensor:
    """A W for each layer [B, S rows, w_dim], to pictures in about -1..1."""
    s, own = multistyle_rows(generator, weights, codes), group(weights, "own")
    if not own:
        return picture_of(generator.draw(s, sites=sites, fresh_noise=fresh_noise))
    if torch.compiler.is_exporting():
        return draw_side_by_side(generator, own, s)
    drawn = []
    for n in range(len(codes)):
        its = {f"of.{name}": values[n] for name, values in own.items()}
        drawn.append(functional_call(_Drawing(generator), its, ([row[n, None] for row in s],)))
    return torch.cat(drawn)


def multistyle_rows(generator: Generator, weights: StyleWeights, codes: Tensor) -> list[Tensor]:
    """The S rows that the style draws."""
    rows = []
    with torch.autocast(codes.device.type, enabled=False):
        codes = codes.float() @ weights["stn.w"].mT if "stn.w" in weights else codes.float()
        for row, (name, layer) in enumerate(generator.named_layers()):
            affine, key = layer.conv.modulation, f"own.{name}.conv.modulation"
            if f"{key}.bias" in weights:
                s = _times(weights[f"{key}.weight"], codes[:, row]) * affine.scale
                s = s + weights[f"{key}.bias"]
            else:
                s = affine(codes[:, row])
            if (stn := weights.get(f"stn.{s.shape[1]}")) is not None:
                s = _times(stn, s)
            if f"held.{row}" in weights:
                s = s * (1 - weights["hold"][:, row, None]) + weights[f"held.{row}"]
            rows.append(s)
    return rows


def holding(s: Sequence[Tensor], first: int, share: float = 1) -> dict[str, Tensor]:
    """The weights that put these S rows [1, width], from `first` on, in place of a face's own."""
    first = min(first, len(s) - 2)  # a generator too small to have that row holds its last two
    hold = share * (torch.arange(len(s), device=s[0].device) >= first)
    held = {f"held.{row}": share * s[row] for row in range(first, len(s))}
    return {"hold": hold[None].float(), **held}


def own_weights(tuned: Generator) -> dict[str, Tensor]:
    """A style that consists of whatever was trained in this copy of the generator."""
    return {f"own.{k}": p.detach()[None] for k, p in tuned.named_parameters() if p.requires_grad}


def draw_side_by_side(generator: Generator, own: StyleWeights, s: Sequence[Tensor]) -> Tensor:
    """Each sample with its own generator. ONNX has no such convolution, so each is three products."""
    stored = dict(generator.named_parameters())

    def weight(name: str) -> Tensor:
        return own[name] if name in own else stored[name][None]

    x, rgb = weight("input.input")[:, 0], None
    for row, (name, layer) in enumerate(generator.named_layers()):
        x = generator.input_to(row, x, None)
        kernel = weight(f"{name}.conv.weight")[:, 0] * layer.conv.scale  # [B, out, in, k, k]
        kernel = kernel * s[row][:, None, :, None, None]
        if isinstance(layer, ToRGB):
            share = per_pixel(x, kernel[..., 0, 0]) + weight(f"{name}.bias")[:, 0]
            rgb = share if rgb is None or layer.upsample is None else share + layer.upsample(rgb)
            continue
        # Scaled down first, or the squares would overflow in float16.
        kernel = kernel / (kernel.abs().amax((2, 3, 4), keepdim=True) + 1e-8)
        x = _convolve(layer, x, kernel * kernel.square().sum((2, 3, 4), keepdim=True).rsqrt())
        noise = generator.noises.get_buffer(f"noise_{generator.w_row(row)}")
        x = x + weight(f"{name}.noise.weight")[:, :, None, None] * noise
        x = GAIN * F.leaky_relu(x + weight(f"{name}.activate.bias")[:, :, None, None], SLOPE)
        x = generator.clamped(x)
    assert rgb is not None
    return rgb


def _convolve(layer: StyledConv, x: Tensor, kernel: Tensor) -> Tensor:
    blur, side = layer.conv.blur, x.shape[-1]
    if blur:  # a transposed convolution is a flipped one, over the map with zeros between its cells
        x = F.pad(x[:, :, :, None, :, None], (0, 1, 0, 0, 0, 1)).flatten(4).flatten(2, 3)
        kernel, side = kernel.flip(3, 4), 2 * side + 1
    x = F.pad(x, (2, 1, 2, 1) if blur else (1, 1, 1, 1))
    x = torch.cat([x[..., j : j + side] for j in range(3)], 1)  # each cell beside its neighbours
    rows = kernel.permute(0, 1, 3, 4, 2).flatten(3).unbind(2)  # each [B, out, 3 * in]
    above, level, below = (per_pixel(x[:, :, i : i + side], row) for i, row in enumerate(rows))
    x = above + level + below
    return blur(x) if blur else x


def _times(matrices: Tensor, vectors: Tensor) -> Tensor:
    return (matrices @ vectors[:, :, None])[:, :, 0]


class _Drawing(torch.nn.Module):
    """`functional_call` can run only a module's `forward`."""

    def __init__(self, generator: Generator) -> None:
        super().__init__()
        self.of = generator

    def forward(self, s: Sequence[Tensor]) -> Tensor:
        return picture_of(self.of.draw(s))
