"""The face detector: for each cell of a picture, whether an upright face is there, and its frame."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

WIDTH = 48
MEAN, DEVIATION = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)  # ImageNet's, which the trunk expects


def _layer(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = timm.create_model("mobilenetv4_conv_small")
        self.trunk.blocks = self.trunk.blocks[:3]  # to a sixteenth of the picture's side
        del self.trunk.conv_head, self.trunk.norm_head, self.trunk.classifier
        self.coarse, self.fine = _layer(96, WIDTH, 3), _layer(64, WIDTH, 1)
        self.head, self.cells = _layer(WIDTH, WIDTH, 3), nn.Conv2d(WIDTH, 5, 1)

    @property
    def stem(self) -> nn.Sequential:
        """The first layers, which keep their ImageNet weights: they are half of the work."""
        return nn.Sequential(self.trunk.conv_stem, self.trunk.bn1, self.trunk.blocks[0])

    def forward(self, pixels: Tensor) -> Tensor:
        """From uint8 [B, 3, H, W], with sides that are multiples of 16, to [B, 5, H / 8, W / 8].

        `runtime/faces/proposals.py` says what the five numbers are.
        """
        mean, deviation = (torch.tensor(one)[:, None, None] for one in (MEAN, DEVIATION))
        fine = self.trunk.blocks[1](self.stem((pixels.float() - mean) / deviation))
        coarse = F.interpolate(self.coarse(self.trunk.blocks[2](fine)), scale_factor=2.0)
        cells: Tensor = self.cells(self.head(self.fine(fine) + coarse))
        return cells
