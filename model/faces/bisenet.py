"""BiSeNet as trained on CelebAMask-HQ: it names the part of a face that each pixel belongs to."""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.faces.refiner import Block, Trunk
from polystyle.model.networks.vgg import imagenet_normalize

SIZE = 512
CLASSES = (
    "background", "skin", "brows", "brows", "eyes", "eyes", "glasses", "ears", "ears", "jewellery",
    "nose", "teeth", "lips", "lips", "neck", "jewellery", "clothes", "hair", "hat",
)  # fmt: skip


def _layer(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(OrderedDict(conv=conv, bn=nn.BatchNorm2d(outputs), relu=nn.ReLU()))


def _head(inputs: int, width: int) -> nn.Sequential:
    last = nn.Conv2d(width, len(CLASSES), 1, bias=False)
    return nn.Sequential(OrderedDict(conv=_layer(inputs, width), conv_out=last))


def _overall(maps: Tensor) -> Tensor:
    return maps.mean((2, 3), keepdim=True)


class _Attention(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.conv = _layer(inputs, 128)
        self.conv_atten, self.bn_atten = nn.Conv2d(128, 128, 1, bias=False), nn.BatchNorm2d(128)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        return x * self.bn_atten(self.conv_atten(_overall(x))).sigmoid()


class _Context(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.resnet = Trunk()
        self.resnet.add_module("layer4", nn.Sequential(Block(256, 512), Block(512, 512)))
        self.arm16, self.arm32 = _Attention(256), _Attention(512)
        self.conv_head16, self.conv_head32 = _layer(128, 128), _layer(128, 128)
        self.conv_avg = _layer(512, 128, 1)

    def forward(self, x: Tensor) -> Tensor:
        """The trunk's map at an eighth of the size, stacked on its context."""
        *_, eighth, sixteenth, last = (x := layer(x) for layer in self.resnet)
        x = self.arm32(last) + self.conv_avg(_overall(last))
        x = self.arm16(sixteenth) + self.conv_head32(F.interpolate(x, scale_factor=2))
        return torch.cat([eighth, self.conv_head16(F.interpolate(x, scale_factor=2))], 1)


class _Merge(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convblk = _layer(256, 256, 1)
        self.conv1 = nn.Conv2d(256, 64, 1, bias=False)
        self.conv2 = nn.Conv2d(64, 256, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        x = self.convblk(x)
        return x * (1 + self.conv2(self.conv1(_overall(x)).relu()).sigmoid())


class BiSeNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cp, self.ffm, self.conv_out = _Context(), _Merge(), _head(256, 256)
        self.conv_out16, self.conv_out32 = _head(128, 64), _head(128, 64)  # only for its training

    def forward(self, pictures: Tensor) -> Tensor:
        """Aligned faces in -1..1 to logits [B, classes, 512, 512]."""
        seen = F.interpolate(pictures, (SIZE, SIZE), mode="bilinear", antialias=True)
        logits = self.conv_out(self.ffm(self.cp(imagenet_normalize(seen))))
        return F.interpolate(logits, (SIZE, SIZE), mode="bilinear", align_corners=True)
