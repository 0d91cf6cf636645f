"""Making photographs look like art, and making pictures of nothing, to train the refiner."""

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.ops.augment import field, sometimes, uniform


def soften(pictures: Tensor, shrink: float) -> Tensor:
    small = F.interpolate(pictures, scale_factor=1 / shrink, mode="bilinear", antialias=True)
    return F.interpolate(small, pictures.shape[2:], mode="bilinear")


def clutter(like: Tensor) -> Tensor:
    """Overlapping patches of colour at several sizes."""
    x = 0.4 * field(like, 2) + 0.15 * field(like, 2, 3)
    for cells in (3, 5, 9, 18):
        paint = uniform(x, -0.9, 0.9) + uniform(x, -0.25, 0.25, 3) + 0.2 * field(x, 3)
        x = torch.lerp(x, paint, (8 * (field(x, cells) - uniform(x, 0.2, 2.2))).clamp(0, 1))
    return x.clamp(-1, 1)


def hatching(like: Tensor) -> Tensor:
    line = torch.arange(like.shape[-1], device=like.device)
    phase = uniform(like, -1.8, 1.8) * line + uniform(like, -1.8, 1.8) * line[:, None]
    return (phase + 3 * field(like, 6)).sin()


def imitate_art(pictures: Tensor) -> Tensor:
    """Each picture gets some of: line work, flat tones, relief, strange colours, marks."""
    x, grey = pictures, pictures.mean(1, keepdim=True)
    lines = 1 + ((grey - soften(grey, 5)) * uniform(x, 5, 16) + uniform(x, 0, 0.4)).clamp(-2, 0)
    levels = uniform(x, 1, 3.5)
    x = sometimes(0.25, (soften(x, 2) * levels).round() / levels, x)
    x = sometimes(0.35, torch.lerp(x, lines, uniform(x, 0.5, 1)), x)
    # Stone and metal have no dark eyes or lips, only light from one side.
    relief = sum(uniform(x, -2.5, 2.5) * (grey - grey.roll(2, axis)) for axis in (2, 3))
    x = sometimes(0.15, (relief + 0.3 * grey).expand_as(x), x)
    x = sometimes(0.4, x.mean(1, keepdim=True) * uniform(x, 0.7, 1.2, 3), x)
    x = sometimes(0.15, x[:, torch.randperm(3)], x)
    spread = x.std((1, 2, 3), keepdim=True)
    x = sometimes(0.3, x + hatching(x) * spread * uniform(x, 0, 0.6), x)
    x = sometimes(0.5, x + field(x, 36) * spread * uniform(x, 0, 0.4), x)
    x = sometimes(0.3, x + clutter(x) * spread * uniform(x, 0, 1.2), x)
    return x.clamp(-1.5, 1.5)
