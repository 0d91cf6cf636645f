"""What the face network says of a picture, made ready for use."""

from typing import NamedTuple

import torch
from torch import Tensor

from polystyle.model.faces import proportions
from polystyle.model.faces.mesh import GLASSES, POINTS, channels
from polystyle.model.networks.face_network import FaceNetwork
from polystyle.model.pixels import resize
from polystyle.model.strokes.maps import blur, ramp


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
    reading = network(pictures)
    parts = torch.cat(
        [reading.parts[:, :GLASSES].softmax(1), reading.parts[:, GLASSES:].sigmoid()], 1
    )
    inner = reading.doubt[:, len(POINTS["oval"]) :].mean(1)
    trust = ramp(reading.face, -1, 2) * ramp(inner, 0.06, 0.03)
    return Parsed(parts, reading.mesh, torch.stack([trust, reading.skin.clamp(0, 1)], 1))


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
