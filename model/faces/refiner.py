"""The frame refiner: shown a rough crop, it says where the FFHQ frame is, and whether it is a face."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from polystyle.runtime.faces.frame import VIEW_SIZE, VIEW_SPAN

_CELLS = VIEW_SIZE // 16


class FramePrediction(NamedTuple):
    """In the rough frame's coordinates (complex, -1..1 across it), the true frame is..."""

    shift: Tensor  # [B] ...centred here,
    factor: Tensor  # [B] ...with this axis.
    face: Tensor  # [B] logit
    votes: Tensor  # [B, cells] where each cell of `cell_positions` lies in the true frame


class Block(nn.Module):
    """ResNet-18's block, under its usual keys. Importing timm for it would cost seconds a command."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = (
            nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.conv2, self.bn2 = (
            nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.extend(
                [nn.Conv2d(inputs, outputs, 1, 2, bias=False), nn.BatchNorm2d(outputs)]
            )

    def forward(self, x: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return (change + self.downsample(x)).relu_()


class Trunk(nn.Sequential):
    """ResNet-18 up to its third stage."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.pool, self.relu = nn.MaxPool2d(3, 2, 1), nn.ReLU(inplace=True)
        self.layer1 = nn.Sequential(Block(64, 64), Block(64, 64))
        self.layer2 = nn.Sequential(Block(64, 128), Block(128, 128))
        self.layer3 = nn.Sequential(Block(128, 256), Block(256, 256))


def positions(count: int, device: torch.device) -> Tensor:
    """Centres of a count x count grid over the view, in the rough frame's coordinates."""
    line = ((torch.arange(count, device=device) + 0.5) * 2 / count - 1) * VIEW_SPAN
    return line + 1j * line[:, None]


def cell_positions(device: torch.device) -> Tensor:
    return positions(_CELLS, device).flatten()


class Refiner(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = Trunk()
        self.head = nn.Sequential(
            nn.Conv2d(256, 96, 3, padding=1, bias=False), nn.BatchNorm2d(96), nn.ReLU()
        )
        self.vote, self.face = nn.Conv2d(96, 3, 1), nn.Linear(96, 1)

    def forward(self, views: Tensor) -> FramePrediction:
        """Views [B, 3, VIEW_SIZE, VIEW_SIZE] in -1..1."""
        verdict, votes = self.in_real_numbers(views)
        x, y, u, v, face = verdict.unbind(1)
        return FramePrediction(
            torch.complex(x, y), torch.complex(u, v), face, torch.complex(*votes.unbind(1))
        )

    def in_real_numbers(self, views: Tensor) -> tuple[Tensor, Tensor]:
        """As its graph has them: the shift, the factor and the logit [B, 5]. Then the votes [B, 2, cells]."""
        views = views - views.mean((2, 3), keepdim=True)  # faint chalk and dim rooms alike
        views = views / (views.std((1, 2, 3), keepdim=True) + 0.02)
        features = self.head(
            self.trunk(views.contiguous(memory_format=torch.channels_last))
        ).float()
        with torch.autocast(views.device.type, enabled=False):
            steps, trust = self.vote(features).flatten(2).split([2, 1], 1)
            face = self.face(features.mean((2, 3)))[:, 0]
        # Fitting one similarity to all cells' votes gives scale and turn a wide base.
        line = ((torch.arange(_CELLS, device=views.device) + 0.5) * 2 / _CELLS - 1) * VIEW_SPAN
        cells = torch.stack([line.repeat(_CELLS), line[:, None].expand(-1, _CELLS).flatten()])
        weights, votes = trust.softmax(2), cells + 0.1 * steps
        cell_mean, vote_mean = (weights * cells).sum(2), (weights * votes).sum(2)
        a, b = cells - cell_mean[..., None], votes - vote_mean[..., None]
        products, spread = (weights * a) @ b.mT, (weights * b * b).sum((1, 2)) + 1e-6
        u, v = (
            (products[:, 0, 0] + products[:, 1, 1]) / spread,
            (products[:, 1, 0] - products[:, 0, 1]) / spread,
        )
        (x, y), (p, q) = cell_mean.unbind(1), vote_mean.unbind(1)
        return torch.stack([x - (u * p - v * q), y - (u * q + v * p), u, v, face], 1), votes
