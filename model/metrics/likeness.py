"""Likeness scorers. Each maps aligned faces to unit vectors, whose dot product is the score."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.networks.arcface import ArcFace
from polystyle.model.networks.dino import Dino


def read_arcface(path: Path) -> ArcFace:
    network = ArcFace()
    network.load_state_dict(torch.load(path, "cpu", weights_only=True))
    return network.eval()


class SelfSimilarity(nn.Module):
    """Which parts of a picture DINOv2-small finds alike: its structure, whatever its style."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.dino = Dino(path, patches=16)

    def forward(self, pictures: Tensor) -> Tensor:
        """Pictures in -1..1 to [B, 256 * 256]; a dot product is a Pearson correlation."""
        patches = self.dino(pictures).flatten(2).mT  # [B, 256, 384]
        patches = F.normalize(patches - patches.mean(1, keepdim=True), dim=2)
        similarities = (patches @ patches.mT).flatten(1)
        return F.normalize(similarities - similarities.mean(1, keepdim=True))
