"""FISTNet's extrinsic path: how the teachers' codes steer a generator.

There is a site for each W+ row, after the layer that reads it; the last is before the last RGB
layer. Stored models depend on this arithmetic: a change needs a new format.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.networks.generator import GeneratorSpec, PixelNorm
from polystyle.model.networks.layers import GAIN, SLOPE, EqualLinear
from polystyle.model.networks.modulated import is_alone, normalize, per_pixel
from polystyle.model.ops.pixels import repeated
from polystyle.model.ops.winograd import conv3x3

FAINT = 0.01  # a ModRes block's start. At zero its first layer would get no gradient
TILE_SITE, TILE_CHANNELS, TILE = 7, 8, 32
Change = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class ExtrinsicSpec:
    teachers: int
    split: int  # the sites before this one take the structure's code, and the rest the colour's
    detail: bool  # whether it is for the detail path, and so has a `TextureTile` and a `Tint`


class Steering(NamedTuple):
    w_plus: Tensor
    sites: dict[int, Change]
    tile: Change | None = None  # from where there is room for strokes, to a change of the 64 px map
    tint: Callable[[Tensor, Tensor], Tensor] | None = None  # of the picture and the last features


def _identity_layer(width: int) -> nn.Linear:
    layer = nn.Linear(width, width)
    nn.init.eye_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class ModRes(nn.Module):
    unit: Tensor  # [C]: the size of a change to each channel

    def __init__(self, width: int, w_dim: int) -> None:
        super().__init__()
        self.moments = nn.ModuleList(EqualLinear(w_dim, 2 * width) for _ in range(2))
        self.kernels = nn.ParameterList(FAINT * torch.randn(width, width, 3, 3) for _ in range(2))
        self.biases = nn.ParameterList(torch.zeros(width) for _ in range(2))
        self.register_buffer("unit", torch.ones(width))
        self.scale = GAIN / (3 * width**0.5)

    def forward(self, x: Tensor, code: Tensor, weight: Tensor) -> Tensor:
        """Features [B, C, H, W], with their change under a code [B, w_dim] at a weight [B] added."""
        change = x * self.unit.reciprocal().to(x.dtype)[:, None, None]
        for moments, kernel, bias in zip(self.moments, self.kernels, self.biases, strict=True):
            gain, shift = moments(code).float().chunk(2, 1)
            change = normalize(change, 1 + gain, is_alone(code), shift)
            change = F.leaky_relu_(conv3x3(change, kernel * self.scale, bias * GAIN), SLOPE)
        return torch.addcmul(x, change, (weight[:, None] * self.unit).to(x.dtype)[:, :, None, None])


class TextureTile(nn.Module):
    """A tile of strokes. Convolutions alone can draw none where the picture is blank."""

    def __init__(self, width: int, w_dim: int) -> None:
        super().__init__()
        self.tile = nn.Parameter(0.3 * torch.randn(1, TILE_CHANNELS, TILE, TILE))
        self.threads = nn.Parameter(0.1 * torch.randn(width, TILE_CHANNELS))
        self.strengths = EqualLinear(w_dim, TILE_CHANNELS)
        self.register_buffer("unit", torch.ones(width))

    def forward(self, room: Tensor, code: Tensor, weight: Tensor) -> Tensor:
        """`room` [B, 1, H, W] in 0..1, to [B, C, H, W]."""
        strengths = (1 + self.strengths(code).tanh()) * weight[:, None]
        threads = self.threads * self.get_buffer("unit")[:, None] * strengths[:, None]
        return per_pixel(repeated(self.tile, *room.shape[2:]) * room, threads)


class Tint(nn.Module):
    """Colours a finished picture. A grey style's colour MLP would undo whatever came before it."""

    def __init__(self, width: int, w_dim: int) -> None:
        super().__init__()
        self.palette = nn.Linear(w_dim, 3 * 4)
        self.from_features = nn.Parameter(torch.zeros(3, width))
        self.register_buffer("unit", torch.ones(width))

    def forward(self, rgb: Tensor, features: Tensor, code: Tensor, weight: Tensor) -> Tensor:
        with torch.autocast(rgb.device.type, enabled=False):
            colours = torch.cat([rgb, torch.ones_like(rgb[:, :1])], 1)
            change = per_pixel(colours, self.palette(code.float()).unflatten(1, (3, 4)))
            prediction = (self.from_features / self.get_buffer("unit"))[:, :, None, None]
            return rgb + weight[:, None, None, None] * (
                change + F.conv2d(features.float(), prediction)
            )


class Extrinsic(nn.Module):
    # For each teacher: from a face's code to the code of that teacher's drawing of it.
    guess: Tensor  # [teachers, w_rows, w_dim, w_dim]
    usual: Tensor  # [teachers, w_rows, w_dim]

    def __init__(self, generator: GeneratorSpec, spec: ExtrinsicSpec) -> None:
        super().__init__()
        self.spec, w_dim, rows = spec, generator.w_dim, generator.w_rows
        self.register_buffer("guess", torch.eye(w_dim).repeat(spec.teachers, rows, 1, 1))
        self.register_buffer("usual", torch.zeros(spec.teachers, rows, w_dim))
        self.branches = nn.ModuleList(_identity_layer(w_dim) for _ in range(spec.teachers))
        self.shared = nn.Sequential(
            PixelNorm(), *(EqualLinear(w_dim, w_dim, rate=0.01, activate=True) for _ in range(2))
        )
        widths = [generator.widths[min(row + 1, rows - 1) // 2] for row in range(rows)]
        self.blocks = nn.ModuleList(ModRes(width, w_dim) for width in widths)
        self.colour_layers = nn.ModuleList(_identity_layer(w_dim) for _ in range(spec.split, rows))
        self.weave = TextureTile(widths[TILE_SITE], w_dim) if spec.detail else None
        self.tint = Tint(widths[-1], w_dim) if spec.detail else None

    @property
    def tile(self) -> TextureTile | None:
        return self.weave  # its name in stored weights

    def style_code(self, w_plus: Tensor, gate: Tensor) -> Tensor:
        """The gated mapping unit. `gate` [B, 2, teachers] is their shares of structure and colour."""
        split, parts = self.spec.split, []
        for teacher, branch in enumerate(self.branches):
            with torch.autocast(w_plus.device.type, enabled=False):
                guessed = (w_plus.float().transpose(0, 1) @ self.guess[teacher]).transpose(0, 1)
                code = branch(guessed + self.usual[teacher])
            shares = gate[:, :, teacher, None, None]
            parts.append(
                torch.cat([code[:, :split] * shares[:, 0], code[:, split:] * shares[:, 1]], 1)
            )
        return sum(parts[1:], parts[0])

    def forward(self, w_plus: Tensor, code: Tensor, weights: Tensor) -> Steering:
        """A face's W+, a style's, and a weight for each site [B, w_rows]."""
        rows, codes, split = list(w_plus.unbind(1)), code.unbind(1), self.spec.split
        for row, layer in enumerate(self.colour_layers, split):
            rows[row] = rows[row] + weights[:, row, None] * (layer(codes[row]) - rows[row])
        shared = self.shared(code.flatten(0, 1)).unflatten(0, (-1, len(rows)))
        sites: dict[int, Change] = {
            row: partial(block, code=shared[:, row], weight=weights[:, row])
            for row, block in enumerate(self.blocks)
            if torch.compiler.is_exporting() or weights[:, row].any()
        }
        tint = self.tint and partial(self.tint, code=codes[-1], weight=weights[:, -1])
        at = TILE_SITE
        tile = self.tile and partial(self.tile, code=shared[:, at], weight=weights[:, at])
        return Steering(torch.stack(rows, 1), sites, tile, tint)
