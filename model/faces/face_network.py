"""The face network: from an aligned photo or artwork, a mesh, soft parts and the depth of the skin."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.faces.mesh import MEDIAPIPE, PARTS
from polystyle.model.faces.refiner import Block
from polystyle.model.ops.pixels import resize

INPUT_SIZE, PARTS_SIZE, WIDTH = 256, 128, 64
PATCHES = 32  # across a picture, as DINOv2 looks at it for `PatchHead`
BROAD_PARTS = ("background", "clothes", "hat", "hair", "beard", "skin")


class FacePrediction(NamedTuple):
    mesh: Tensor  # [B, points, 3]: see faces/mesh.py
    doubt: Tensor  # [B, points]: how far off each point is likely to be, in half frames
    parts: Tensor  # [B, parts + 1, 128, 128]: logits, the last of them for glasses
    face: Tensor  # [B]: the logit that there is a face to mesh
    skin: Tensor  # [B]: 0 for the lightest skin and 1 for the darkest, whatever the light


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class FaceNetwork(nn.Module):
    """The start of a ResNet-18, under its names, and a thin way back up."""

    mean_mesh: Tensor  # [points, 3] of the photographs that it learned from, seen from the front
    variations: Tensor  # [modes, points, 3]: how those differ, each mode at one standard deviation

    def __init__(self, width: int = WIDTH, modes: int = 24) -> None:
        super().__init__()
        self.width, points = width, len(MEDIAPIPE)
        self.conv1, self.bn1 = nn.Conv2d(3, width, 7, 2, 3, bias=False), nn.BatchNorm2d(width)
        self.layer1 = nn.Sequential(Block(width, width))
        self.layer2 = nn.Sequential(Block(width, 2 * width), Block(2 * width, 2 * width))
        self.layer3 = nn.Sequential(Block(2 * width, 4 * width), Block(4 * width, 4 * width))
        self.context = nn.Sequential(_layer(4 * width, 2 * width, 2), Block(2 * width, 2 * width))
        self.usual = nn.Parameter(torch.zeros(2 * width, 8, 8))  # where things lie when aligned
        wide, middle, thin = 2 * width, 3 * width // 2, width // 2
        self.across = nn.ModuleList(
            nn.Conv2d(n * width, to, 1) for n, to in ((4, wide), (2, middle), (1, thin))
        )
        self.narrow = nn.ModuleList(
            nn.Conv2d(*pair, 1) for pair in ((wide, wide), (wide, middle), (middle, thin))
        )
        self.merge = nn.ModuleList(_layer(n, n) for n in (wide, middle, thin))
        self.parts, self.places = (
            nn.Conv2d(thin, 4 * len(PARTS) + 4, 1),
            nn.Conv2d(middle, points, 1),
        )
        self.doubts = nn.Parameter(torch.zeros(points, middle))
        self.whole = nn.Sequential(
            nn.Linear(wide + 7, wide), nn.ReLU(), nn.Linear(wide, 2 * points + 2)
        )
        self.register_buffer("mean_mesh", torch.zeros(points, 3))
        self.register_buffer("variations", torch.zeros(modes, points, 3))

    def forward(self, pictures: Tensor) -> FacePrediction:
        """Pictures [B, 3, size, size] in -1..1."""
        x = resize(pictures, INPUT_SIZE)
        mean, cheeks = x.mean((2, 3), keepdim=True), x[:, :, 128:168, 88:168].mean((2, 3))
        x = x - mean  # faint chalk and dim rooms alike
        spread = x.square().mean((1, 2, 3), keepdim=True).sqrt() + 0.02
        x = self.conv1((x / spread).contiguous(memory_format=torch.channels_last))
        fine = self.layer1(self.bn1(F.max_pool2d(x, 2)).relu())
        middle = self.layer2(fine)
        coarse = self.layer3(middle)
        way_up = [self.context[1](self.context[0](coarse) + self.usual)]
        for maps, across, narrow, merge in zip(
            (coarse, middle, fine), self.across, self.narrow, self.merge, strict=True
        ):
            way_up.append(merge(resize(narrow(way_up[-1]), maps.shape[-1]) + across(maps)))
        parts, logits = F.pixel_shuffle(self.parts(way_up[3]), 2), self.places(way_up[2])
        with torch.autocast(x.device.type, enabled=False):
            light = torch.cat([mean.flatten(1), spread.flatten(1), cheeks], 1)
            whole = self.whole(torch.cat([way_up[0].float().mean((2, 3)), light], 1))
            depth, doubt = whole[:, 2:].chunk(2, 1)
            # Each point is the mean place of its heat map, which is finer than the map's cells.
            heat = logits.float().flatten(2).softmax(2)
            line = (torch.arange(32, device=x.device) + 0.5) / 16 - 1
            cells = torch.stack([line.repeat(32), line[:, None].expand(-1, 32).flatten()], 1)
            mesh = torch.cat([heat @ cells, self.mean_mesh[:, 2:] + 0.2 * depth[..., None]], 2)
            there = heat.detach() @ way_up[2].float().flatten(2).mT
            doubt = 0.02 * (doubt + (there * self.doubts).sum(2)).clamp(-3, 3).exp()
        return FacePrediction(mesh, doubt, parts.float(), whole[:, 0], whole[:, 1])


class PatchHead(nn.Module):
    """From DINOv2-small's patch features to the broad parts, and glasses."""

    def __init__(self, features: int = 384) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(features, 96), nn.GELU(), nn.Linear(96, len(BROAD_PARTS) + 1)
        )
        self.sculpture = nn.Linear(features, 1)  # of their mean: 1 for stone, metal or clay

    @staticmethod
    def centred(features: Tensor) -> Tensor:
        """What all of a picture's patches share is mostly its medium."""
        return features - 0.7 * features.mean((2, 3), keepdim=True)

    def forward(self, features: Tensor) -> Tensor:
        """[B, features, H, W] to logits [B, parts + 1, H, W]."""
        return self.layers(self.centred(features).permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
