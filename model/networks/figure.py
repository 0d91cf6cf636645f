"""A small network that tells the person in an aligned picture from the background."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.networks.refiner import Block
from polystyle.model.pixels import resize

INPUT_SIZE, OUTPUT_SIZE, WIDTH = 128, 64, 64


class Figure(nn.Module):
    """The start of a ResNet-18, under its names, and a thin way back up."""

    def __init__(self, width: int = WIDTH) -> None:
        super().__init__()
        self.width, thin = width, width // 2
        self.conv1, self.bn1 = nn.Conv2d(3, width, 7, 2, 3, bias=False), nn.BatchNorm2d(width)
        self.layer1 = nn.Sequential(Block(width, width))
        self.layer2 = nn.Sequential(Block(width, 2 * width), Block(2 * width, 2 * width))
        self.layer3 = nn.Sequential(Block(2 * width, 4 * width))
        self.across = nn.ModuleList(nn.Conv2d(n * width, thin, 1) for n in (4, 2, 1))
        self.merge = nn.ModuleList(
            nn.Sequential(nn.Conv2d(thin, thin, 3, padding=1), nn.BatchNorm2d(thin), nn.ReLU())
            for _ in range(3)
        )
        self.usual = nn.Parameter(torch.zeros(thin, 8, 8))  # where things lie in an aligned picture
        self.out = nn.Conv2d(thin, 4, 1)

    def forward(self, pictures: Tensor) -> Tensor:
        """Pictures [B, 3, size, size] in -1..1 to logits [B, 1, 64, 64] that a place is the person."""
        x = resize(pictures, INPUT_SIZE)
        x = x - x.mean((2, 3), keepdim=True)  # faint chalk and dim rooms alike
        x = x / (x.square().mean((1, 2, 3), keepdim=True).sqrt() + 0.02)
        x = self.bn1(self.conv1(x.contiguous(memory_format=torch.channels_last))).relu()
        fine = self.layer1(F.max_pool2d(x, 3, 2, 1))
        middle = self.layer2(fine)
        x = self.usual[None]
        for maps, across, merge in zip(
            (self.layer3(middle), middle, fine), self.across, self.merge, strict=True
        ):
            x = merge(resize(x, maps.shape[-1]) + across(maps))
        return F.pixel_shuffle(self.out(x), 2)
