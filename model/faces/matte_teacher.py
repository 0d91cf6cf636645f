"""Outlines to learn from, with no labels given: DINOv2, and a head fitted to where things usually lie."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model import augment
from polystyle.model.faces import matte
from polystyle.model.networks.dino import PATCH, Dino
from polystyle.model.pixels import resize, to_signed
from polystyle.model.training import Report

PATCHES, FITTED_ON, STEPS, RESTRAINT = 24, 120, 60, 0.3


def label(pixels: Tensor, dino: Dino, report: Report) -> Tensor:
    """Aligned faces, uint8 [N, 3, size, size], to their outlines [N, 1, 128, 128]."""
    torch.manual_seed(0)
    features = []
    for face in pixels[:FITTED_ON]:
        # The features also tell where a patch lies, which a rolled picture makes useless.
        roll = torch.randint(dino.patches, (2,)) - dino.patches // 2
        seen = F.interpolate(augment.relight(to_signed(face[None])), dino.size, mode="bilinear")
        found = dino(seen.roll((PATCH * roll).tolist(), (2, 3)))
        features.append(found.roll((-roll).tolist(), (2, 3)))
    head, outlines = _fit_head(torch.cat(features)), []
    for done, one in enumerate(pixels, 1):
        face = to_signed(one[None])
        outlines.append(matte.outline(head(dino(face)), resize(face, matte.WORKING_SIZE)))
        report(done, len(pixels), {})
    return torch.cat(outlines)


def _fit_head(features: Tensor) -> nn.Conv2d:
    line = (torch.arange(features.shape[-1]) + 0.5) * 2 / features.shape[-1] - 1
    y, x = torch.meshgrid(line, line.abs(), indexing="ij")
    face = augment.oval(features, 0.42, 0.55) > 0.5
    hair = (x < 0.45) & (y > -0.78) & (y < -0.5)
    ears = (x > 0.45) & (x < 0.6) & (y > -0.45) & (y < 0.3)
    locks = (x > 0.3) & (x < 0.55) & (y > 0.45)
    body = (y > 0.88) & (x < 0.6)
    background = ((x > 0.9) & (y < 0.3)) | ((x - y > 1.62) & (x > 0.7))
    # Each region's patches, their label and their weight.
    points, head = features.permute(0, 2, 3, 1), nn.Conv2d(features.shape[1], 1, 1)
    person = [(face, 0.1), (hair, 0.25), (ears, 0.35), (locks, 0.2), (body, 0.15)]
    regions = [(points[:, where], 1, weight) for where, weight in person]
    regions.append((points[:, background], -1, 1))
    for parameter in head.parameters():
        nn.init.zeros_(parameter)
    optimizer = torch.optim.LBFGS(head.parameters(), max_iter=STEPS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        total = RESTRAINT * head.weight.square().sum()
        for seen, sign, weight in regions:
            right = (sign * F.linear(seen, head.weight.flatten(1), head.bias)).sigmoid()
            # Long hair fills many a corner, so no one patch may count for much.
            total = total - weight * (0.1 + right).log().mean()
        total.backward()
        return total

    optimizer.step(loss)
    return head.requires_grad_(False)
