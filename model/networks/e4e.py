"""The published e4e encoder: an IR-SE50 feature pyramid with one head for each W+ row."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.networks import irse
from polystyle.model.networks.layers import EqualLinear
from polystyle.model.ops.pixels import resize

INPUT_SIZE, WIDTH = 256, 512
TAPS = (6, 20, 23)  # the units that end the 64, 32 and 16 px stages


def _level(row: int) -> int:
    """Which pyramid level a row reads: 0, 1 or 2 for 16, 32 or 64 px."""
    return (row >= 3) + (row >= 7)


def encoder_view(pictures: Tensor, letterbox: bool) -> Tensor:
    bar = INPUT_SIZE // 8 * letterbox
    return resize(pictures, INPUT_SIZE)[:, :, bar : INPUT_SIZE - bar]


class Head(nn.Module):
    def __init__(self, halvings: int) -> None:
        super().__init__()
        self.convs = nn.Sequential()
        for _ in range(halvings):
            self.convs.extend([nn.Conv2d(WIDTH, WIDTH, 3, 2, 1), nn.LeakyReLU(0.01)])
        self.linear = EqualLinear(WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(self.convs(x).flatten(1))


class E4E(nn.Module):
    latent_avg: Tensor

    def __init__(self, w_rows: int, letterbox: bool = False) -> None:
        super().__init__()
        self.letterbox = letterbox
        self.input_layer = irse.input_layer(3, 64)
        self.body = irse.body(64, irse.IR_SE50)
        self.styles = nn.ModuleList(Head(4 + _level(row)) for row in range(w_rows))
        self.latlayer1, self.latlayer2 = nn.Conv2d(256, WIDTH, 1), nn.Conv2d(128, WIDTH, 1)
        self.register_buffer("latent_avg", torch.zeros(w_rows, WIDTH))

    def forward(self, pictures: Tensor) -> Tensor:
        """Pictures [B, 3, H, H] in -1..1 to W+ [B, w_rows, 512]."""
        x, taps = self.input_layer(encoder_view(pictures, self.letterbox)), []
        for index, unit in enumerate(self.body):
            x = unit(x)
            if index in TAPS:
                taps.append(x)
        pyramid = [x]
        for lateral in (self.latlayer1(taps[1]), self.latlayer2(taps[0])):
            above = F.interpolate(
                pyramid[-1], lateral.shape[2:], mode="bilinear", align_corners=True
            )
            pyramid.append(above + lateral)
        base, *deltas = (head(pyramid[_level(row)]) for row, head in enumerate(self.styles))
        return torch.stack([base, *(base + delta for delta in deltas)], 1) + self.latent_avg
