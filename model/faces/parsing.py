"""What the face network says of a picture, made ready for use."""

from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.faces import proportions
from polystyle.model.faces.face_network import FaceNetwork
from polystyle.model.faces.mesh import GLASSES, POINTS, channels
from polystyle.model.ops.maps import blur, ramp, summed
from polystyle.model.ops.pixels import resize


class Parsed(NamedTuple):
    parts: Tensor  # [B, parts + 1, 128, 128] in 0..1
    mesh: Tensor  # [B, points, 3]
    traits: Tensor  # [B, 2]: how far the mesh can be trusted, and the skin's depth, each in 0..1

    def share(self, *names: str) -> Tensor:
        """[B, 1, 128, 128]."""
        own = [self.parts[:, n : n + 1] for n in channels(*names)]
        return sum(own[1:], own[0])

    def mirrored(self) -> "Parsed":
        return Parsed(self.parts.flip(3), proportions.mirrored(self.mesh), self.traits)


def parse(network: FaceNetwork, pictures: Tensor) -> Parsed:
    """Aligned pictures [B, 3, size, size] in -1..1."""
    prediction = network(pictures)
    logits, glasses = prediction.parts.split([GLASSES, 1], 1)
    # ONNX Runtime's own softmax over channels is several times slower.
    odds = (logits - logits.amax(1, keepdim=True)).clamp(min=-30.0).exp()
    parts = torch.cat([odds / summed(odds), glasses.sigmoid()], 1)
    inner = prediction.doubt[:, len(POINTS["oval"]) :].mean(1)
    trust = ramp(prediction.face, -1, 2) * ramp(inner, 0.06, 0.03)
    return Parsed(parts, prediction.mesh, torch.stack([trust, prediction.skin.clamp(0, 1)], 1))


def along_edges(maps: Tensor, pictures: Tensor) -> Tensor:
    """Soft maps at the size of their pictures (0..1), with their edges moved to the pictures' own.

    It is a guided filter, on each colour in turn.
    """
    guide, size = resize(pictures, maps.shape[-1]), pictures.shape[-1]
    mean, level = blur(guide, 2), blur(maps, 2)
    variance = (blur(guide * guide, 2) - mean * mean).sum(1, keepdim=True) + 0.002
    total = resize(level, size)
    for n in range(3):
        slope = (blur(maps * guide[:, n : n + 1], 2) - level * mean[:, n : n + 1]) / variance
        total = total + resize(slope, size) * (
            pictures[:, n : n + 1] - resize(mean[:, n : n + 1], size)
        )
    return total.clamp(0.0, 1.0)


def outline(parsed: Parsed, pictures: Tensor) -> Tensor:
    """[B, 1, size, size] for pictures in -1..1: 1 on the person. It errs inwards, so that no halo shows."""
    return ramp(
        along_edges(ramp(parsed.share("background"), 0.85, 0.15), (pictures + 1) / 2), 0.3, 0.8
    )


def yaw(mesh: Tensor) -> Tensor:
    """[B]: the nose tip's distance to the right of the face's middle, in face widths."""
    right, left, tip = (
        mesh[:, n, 0] for n in (POINTS["oval"][4], POINTS["oval"][14], POINTS["tip"][0])
    )
    return (tip - (left + right) / 2) / (right - left).clamp(min=0.2)


def polygon(points: Tensor, side: int) -> Tensor:
    """[side, side] in 0..1: the share of each pixel that lies within these points [n, 2 or 3]."""
    fine = np.zeros((4 * side,) * 2, np.uint8)
    corners = ((points[:, :2] + 1) * 2 * side - 0.5) * 16
    cv2.fillPoly(fine, [corners.round().int().numpy()], (255,), shift=4)
    return torch.from_numpy(cv2.resize(fine, (side, side), interpolation=cv2.INTER_AREA)) / 255


def follow_edges(logits: Tensor, pictures: Tensor) -> Tensor:
    """Logits [1, parts, H, W] to shares, where each pixel takes the votes of neighbours of like colour."""

    def around(maps: Tensor) -> Tensor:
        patches = F.unfold(F.pad(maps, (4,) * 4, "replicate"), 5, dilation=2)
        return patches.view(*maps.shape[:2], -1, *maps.shape[2:])

    gaps = (around(pictures) - pictures[:, :, None]).square().mean(1, keepdim=True)
    say, shares = (-gaps / (0.3 * pictures.std() + 1e-4) ** 2).softmax(2), logits.softmax(1)
    # Each part's colours in this picture, as a histogram along the picture's own axes of colour.
    colours = pictures[0].flatten(1) - pictures[0].mean((1, 2))[:, None]
    variances, axes = torch.linalg.eigh(colours.cov())
    levels = (axes.T @ colours / (variances[:, None] + 1e-3).sqrt() * 2.5 + 8).clamp(0, 15).long()
    bins = (levels[0] * 16 + levels[1]) * 16 + levels[2]
    for _ in range(4):
        counts = shares.new_zeros(shares.shape[1], 16**3).index_add(1, bins, shares[0].flatten(1))
        counts = counts + F.avg_pool3d(counts.view(-1, 16, 16, 16), 3, 1, 1).flatten(1)
        usual = (counts / (counts.sum(1, keepdim=True) + 100) + 2e-4).log()[:, bins].view_as(logits)
        shares = (0.7 * logits + 0.6 * usual + 3 * (say * around(shares)).sum(2)).softmax(1)
    return shares
