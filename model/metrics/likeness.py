"""Likeness scorers. Each maps aligned faces to unit vectors, whose dot product is the score."""

from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from threading import Lock

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.faces.arcface import ArcFace
from polystyle.model.networks.dino import Dino
from polystyle.model.weights import inert_pickles

KEPT_BATCHES = 128


def read_arcface(path: Path) -> ArcFace:
    network = ArcFace()
    network.load_state_dict(inert_pickles.load_torch(path))
    return network.eval()


class DinoTokens:
    """DINOv2-small's tokens [B, 1 + 256, 384]. Two metrics read them, so the latest pictures' are kept."""

    def __init__(self, path: Path, device: torch.device) -> None:
        self.dino, self.kept = Dino(path, patches=16).to(device), dict[bytes, Tensor]()
        self.lock = Lock()

    def __call__(self, pictures: Tensor) -> Tensor:
        key = blake2b(pictures.cpu().numpy().tobytes()).digest()
        if (tokens := self.kept.get(key)) is None:
            tokens = self.dino.quick_tokens(pictures)
            with self.lock:
                self.kept = dict([*self.kept.items()][1 - KEPT_BATCHES :]) | {key: tokens}
        return tokens


shared_dino = lru_cache(1)(DinoTokens)


class SelfSimilarity:
    """Which parts of a picture DINOv2-small finds alike: its structure, whatever its style."""

    def __init__(self, path: Path, device: torch.device) -> None:
        self.dino = shared_dino(path, device)

    def __call__(self, pictures: Tensor) -> Tensor:
        """Pictures in -1..1 to [B, 256 * 256]; a dot product is a Pearson correlation."""
        patches = self.dino(pictures)[:, 1:]
        patches = F.normalize(patches - patches.mean(1, keepdim=True), dim=2)
        similarities = (patches @ patches.mT).flatten(1)
        return F.normalize(similarities - similarities.mean(1, keepdim=True))
