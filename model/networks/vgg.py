"""The first layers of VGG16 or VGG19, for perceptual and style losses."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.ops.winograd import conv3x3

# The two networks agree this far. Each entry: torchvision's index, inputs, outputs.
LAYERS = {
    "relu1_1": (0, 3, 64),
    "relu1_2": (2, 64, 64),
    "relu2_1": (5, 64, 128),
    "relu2_2": (7, 128, 128),
    "relu3_1": (10, 128, 256),
    "relu3_2": (12, 256, 256),
}


def imagenet_normalize(pictures: Tensor) -> Tensor:
    """From -1..1 to what networks trained on ImageNet expect."""
    mean = pictures.new_tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1)
    spread = pictures.new_tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1)
    return ((pictures + 1) / 2 - mean) / spread


class Vgg(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = nn.ModuleDict(
            {
                str(i): nn.Conv2d(inputs, outputs, 3, padding=1)
                for i, inputs, outputs in LAYERS.values()
            }
        )
        self.requires_grad_(False).to(memory_format=torch.channels_last)

    @classmethod
    def read(cls, path: Path) -> "Vgg":
        """Reads only the few layers needed."""
        vgg = cls()
        with safe_open(path, "pt") as file:
            vgg.load_state_dict({key: file.get_tensor(key) for key in vgg.state_dict()})
        return vgg

    def forward(self, pictures: Tensor, taps: Sequence[str]) -> list[Tensor]:
        """Pictures in -1..1 to the named layers' outputs, shallowest first."""
        x = imagenet_normalize(pictures.float()).contiguous(memory_format=torch.channels_last)
        found: list[Tensor] = []
        for name, conv in zip(LAYERS, self.features.values(), strict=True):
            if len(found) == len(taps):
                break
            x = conv3x3(x, conv.get_parameter("weight"), conv.get_parameter("bias"))
            # The activation commutes with the pooling, which leaves it a quarter of the work.
            pooled = name in ("relu1_2", "relu2_2")
            if name in taps or not pooled:
                x = x.relu_()
            if name in taps:
                found.append(x)
            if pooled and len(found) < len(taps):
                x = F.max_pool2d(x, 2).relu()
        return found
