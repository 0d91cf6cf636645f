"""Inception v3 as SIFID and FID use it."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file
from timm.models.inception_v3 import InceptionV3
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.io.tensor_files import group
from polystyle.model.metrics.distances import Gaussian
from polystyle.model.weights import inert_pickles


def _load(weights: Mapping[str, Tensor]) -> InceptionV3:
    network = InceptionV3(num_classes=0)
    network.load_state_dict(
        {k: v for k, v in weights.items() if not k.startswith(("fc.", "AuxLogits."))}
    )
    return network.eval()


class Sifid(nn.Module):
    """Single-image FID: each position of an early feature map is one sample."""

    def __init__(self, imagenet_weights: Path) -> None:
        super().__init__()
        net, stored = InceptionV3(num_classes=0).eval(), load_file(imagenet_weights)
        for name, layer in net.named_children():
            if name.startswith("Conv2d_"):  # the file may hold no others
                layer.load_state_dict(group(stored, name))
        self.to_64 = nn.Sequential(net.Conv2d_1a_3x3, net.Conv2d_2a_3x3, net.Conv2d_2b_3x3)
        self.to_192 = nn.Sequential(net.Pool1, net.Conv2d_3b_1x1, net.Conv2d_4a_3x3)

    def forward(self, picture: Tensor) -> dict[int, Gaussian]:
        """One picture [3, H, W] in -1..1, not resized, to its statistics by feature count."""
        early = self.to_64(picture[None].contiguous(memory_format=torch.channels_last))
        return {x.shape[1]: Gaussian.fit(x[0].flatten(1).T) for x in (early, self.to_192(early))}


class _RepooledBranch(nn.Module):
    """A block's pooling branch, redone with the pooling of the original TensorFlow graph."""

    def __init__(self, block: nn.Module, pool: nn.Module) -> None:
        super().__init__()
        self.branch, self.pool = block.get_submodule("branch_pool"), pool
        block.register_forward_pre_hook(self._remember)

    def _remember(self, block: nn.Module, inputs: tuple[Tensor]) -> None:
        (self.block_input,) = inputs

    def forward(self, pooled_otherwise: Tensor) -> Tensor:
        return self.branch(self.pool(self.block_input))


class FidFeatures(nn.Module):
    def __init__(self, network: InceptionV3) -> None:
        super().__init__()
        self.network = network

    @classmethod
    def standard(cls, path: Path) -> "FidFeatures":
        """pytorch-fid's weights and pooling, with which published figures are made."""
        network = _load(inert_pickles.load_torch(path))
        for name, block in network.named_children():
            if hasattr(block, "branch_pool"):
                average = nn.AvgPool2d(3, 1, 1, count_include_pad=False)
                pool = nn.MaxPool2d(3, 1, 1) if name == "Mixed_7c" else average
                block.branch_pool = _RepooledBranch(block, pool)
        return cls(network)

    @classmethod
    def imagenet(cls, path: Path) -> "FidFeatures":
        """torchvision's weights: figures from them are not comparable with published ones."""
        return cls(_load(load_file(path)))

    def forward(self, pictures: Tensor) -> Tensor:
        """Pictures in -1..1 to [B, 2048]."""
        return self.network(F.interpolate(pictures, size=(299, 299), mode="bilinear"))
