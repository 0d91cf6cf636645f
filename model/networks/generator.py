"""The StyleGAN2 generator, at any size and width."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from polystyle.model.networks.layers import EqualLinear, FeatureCentring
from polystyle.model.networks.modulated import Adapter, StyledConv, ToRGB
from polystyle.model.ops.pixels import mirror_out, repeated

# The paper's mask: rows up to the upsampling layer into 64 px hold shape, later rows appearance.
FIRST_FINE_S_ROW = 12
FIRST_FINE_W_ROW = 8


@dataclass(frozen=True)
class GeneratorSpec:
    widths: tuple[int, ...]  # channels at 4, 8, 16, ... px
    w_dim: int = 512
    mapping_layers: int = 8
    clamp: float | None = None  # the largest activation, in some of NVIDIA's generators
    levelled: bool = False  # whether it has `FeatureCentring`

    @property
    def size(self) -> int:
        return 2 << len(self.widths)

    @property
    def w_rows(self) -> int:
        return 2 * len(self.widths)


class Canvas(NamedTuple):
    """A synthesis in progress, about to run S row `row`."""

    row: int
    features: Tensor  # [B, C, H, W]
    rgb: Tensor | None  # [B, 3, H, W], about -1..1


class PixelNorm(nn.Module):
    def forward(self, z: Tensor) -> Tensor:
        return z * torch.rsqrt(z.square().mean(1, keepdim=True) + 1e-8)


class ConstantInput(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.input = nn.Parameter(torch.randn(1, channels, 4, 4))


class Generator(nn.Module):
    def __init__(self, spec: GeneratorSpec) -> None:
        super().__init__()
        self.spec = spec
        w_dim, first = spec.w_dim, spec.widths[0]
        self.style = nn.Sequential(
            PixelNorm(),
            *(
                EqualLinear(w_dim, w_dim, rate=0.01, activate=True)
                for _ in range(spec.mapping_layers)
            ),
        )
        self.input = ConstantInput(first)
        self.conv1 = StyledConv(first, first, w_dim)
        self.to_rgb1 = ToRGB(first, w_dim, up=False)
        self.convs, self.to_rgbs, self.noises = nn.ModuleList(), nn.ModuleList(), nn.Module()
        self.layers: list[StyledConv | ToRGB] = [self.conv1, self.to_rgb1]  # one for each S row
        for below, width in pairwise(spec.widths):
            up, same = StyledConv(below, width, w_dim, up=True), StyledConv(width, width, w_dim)
            to_rgb = ToRGB(width, w_dim)
            self.convs.extend([up, same])
            self.to_rgbs.append(to_rgb)
            self.layers += [up, same, to_rgb]
        self.leveller = FeatureCentring(spec.widths[4]) if spec.levelled else None
        for index in range(spec.w_rows - 1):
            side = 4 << (index + 1) // 2
            self.noises.register_buffer(f"noise_{index}", torch.randn(1, 1, side, side))

    @property
    def centring(self) -> FeatureCentring | None:
        return self.leveller  # its name in stored weights

    @property
    def device(self) -> torch.device:
        return self.input.input.device

    @property
    def s_widths(self) -> list[int]:
        return [layer.conv.weight.shape[2] for layer in self.layers]

    def named_layers(self) -> list[tuple[str, StyledConv | ToRGB]]:
        names = {module: name for name, module in self.named_modules()}
        return [(names[layer], layer) for layer in self.layers]

    def unfreeze(self, *, affines: bool, rgb: bool = True) -> list[Tensor]:
        """Returns the synthesis weights that are now to be trained."""
        parts = [self.input, *(x for x in self.layers if rgb or isinstance(x, StyledConv))]
        named = (pair for part in parts for pair in part.named_parameters())
        return [p.requires_grad_() for name, p in named if affines or ".modulation." not in name]

    @staticmethod
    def w_row(s_row: int) -> int:
        """The W+ row that an S row reads: an RGB layer shares its row with the next layer."""
        return s_row - (s_row + 1) // 3

    @staticmethod
    def rows_up_to(size: int) -> int:
        """How many S rows it takes to draw a picture of this size."""
        return 3 * size.bit_length() - 7

    def map(self, z: Tensor) -> Tensor:
        """Z [B, w_dim] to W+ [B, w_rows, w_dim], every row the same."""
        return cast(Tensor, self.style(z))[:, None].expand(-1, self.spec.w_rows, -1)

    def usual_codes(self, count: int = 1024, seed: int = 0) -> Tensor:
        """Random W+ codes, the same on any device."""
        z = torch.randn(count, self.spec.w_dim, generator=torch.Generator().manual_seed(seed))
        return self.map(z.to(self.device))

    def random_codes(self, count: int) -> Tensor:
        """Random W+ codes, from torch's global seed."""
        return self.map(torch.randn(count, self.spec.w_dim).to(self.device))

    @staticmethod
    def per_layer(w_plus: Tensor) -> Tensor:
        """W+ [B, w_rows, w_dim] as the W that each layer reads, [B, S rows, w_dim]."""
        rows = range(3 * w_plus.shape[1] // 2 - 1)
        return torch.stack([w_plus[:, Generator.w_row(row)] for row in rows], 1)

    def affine(self, codes: Tensor) -> list[Tensor]:
        """A W for each layer to the S rows."""
        return [layer.conv.modulation(codes[:, row]) for row, layer in enumerate(self.layers)]

    def to_s(self, w_plus: Tensor) -> list[Tensor]:
        """W+ [B, w_rows, w_dim] to the S rows, each [B, that layer's input width]."""
        return [
            layer.conv.modulation(w_plus[:, self.w_row(row)])
            for row, layer in enumerate(self.layers)
        ]

    def draw(
        self,
        s: Sequence[Tensor],
        *,
        start: Canvas | None = None,
        stop: int | None = None,
        detail: Mapping[int, Tensor] | None = None,
        adapters: Mapping[int, Adapter | Tensor] | None = None,
        sites: Mapping[int, Callable[[Tensor], Tensor]] | None = None,
        fresh_noise: bool = False,
    ) -> Canvas:
        """Runs the S rows from `start` up to `stop`. `detail[row]` is added to that row's input.

        `sites[n]` changes the output of the convolution that reads W+ row n, or the last layer's input.
        """
        if start is None:
            constant = self.input.input.expand(s[0].shape[0], -1, -1, -1)
            start = Canvas(0, constant.contiguous(memory_format=torch.channels_last), None)
        first, x, rgb = start
        stop = len(self.layers) if stop is None else stop
        for row in range(first, stop):
            layer, adapter = self.layers[row], (adapters or {}).get(row)
            x = self.input_to(row, x, detail)
            site = (sites or {}).get(self.w_row(row))
            if isinstance(layer, ToRGB):
                x = site(x) if site and layer is self.layers[-1] else x
                rgb = layer(x, s[row], rgb, adapter)
            else:
                height, width = (side * (2 if layer.conv.blur else 1) for side in x.shape[2:])
                stored = self.noises.get_buffer(f"noise_{self.w_row(row)}")
                x = layer(
                    x, s[row], None if fresh_noise else _cover(stored, height, width), adapter
                )
                x = site(self.clamped(x)) if site else self.clamped(x)
        return Canvas(stop, x, rgb)

    def clamped(self, x: Tensor) -> Tensor:
        return x.clamp(-self.spec.clamp, self.spec.clamp) if self.spec.clamp else x

    def input_to(self, row: int, x: Tensor, detail: Mapping[int, Tensor] | None) -> Tensor:
        if detail and row in detail:
            x = x + detail[row].to(x.dtype)
        return self.centring(x, bool(detail)) if self.centring and row == FIRST_FINE_S_ROW else x

    def forward(self, w_plus: Tensor, detail: Mapping[int, Tensor] | None = None) -> Tensor:
        """W+ to pictures [B, 3, size, size], about -1..1 and not clamped."""
        return picture_of(self.draw(self.to_s(w_plus), detail=detail))


def _cover(noise: Tensor, height: int, width: int) -> Tensor:
    """Stored noise for a larger canvas: mirrored into a margin, or else repeated."""
    side = noise.shape[-1]
    # A graph of any size has no number for its width, and is never that small.
    if isinstance(width, int) and height == width and side <= width < 1.5 * side and width % 2 == 0:
        return mirror_out(noise, (width - side) // 2)
    return repeated(noise, height, width)


def picture_of(canvas: Canvas) -> Tensor:
    assert canvas.rgb is not None, "no RGB layer has run yet"
    return canvas.rgb
