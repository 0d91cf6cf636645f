"""Optimising a code, from the encoder's guess, until it draws its picture more closely."""

from collections.abc import Mapping

import torch
from torch import Tensor

from polystyle.model import hardware
from polystyle.model.networks.generator import Generator
from polystyle.model.networks.vgg import Vgg
from polystyle.model.optimizers import Optimizers, warm_then_fall
from polystyle.model.pixels import resize

STEPS, RATE, FEATURE_WEIGHT = 60, 0.08, 0.1


def refine(
    generator: Generator, vgg: Vgg, picture: Tensor, w_plus: Tensor, detail: Mapping[int, Tensor]
) -> Tensor:
    """The best code that was met, for a picture [1, 3, size, size] in -1..1."""
    hardware.keep_freed_memory()
    z = torch.randn(256, generator.spec.w_dim, generator=torch.Generator().manual_seed(0))
    spread = generator.map(z.to(w_plus.device))[:, 0].std(0)
    (wanted,) = vgg(resize(picture, 64), ["relu3_1"])
    change, best, lowest = torch.zeros_like(w_plus, requires_grad=True), w_plus, float("inf")
    optimizer = Optimizers(torch.optim.Adam([change], RATE, (0.8, 0.99)))
    for step in range(STEPS):
        code = w_plus + spread * change
        drawn = generator(code, detail)
        (found,) = vgg(resize(drawn, 64), ["relu3_1"])
        loss = (drawn - picture).square().mean().sqrt()
        loss = loss + FEATURE_WEIGHT * (found - wanted).abs().mean() / wanted.mean()
        if loss < lowest:
            best, lowest = code.detach(), loss.item()
        loss.backward()
        optimizer.step(warm_then_fall(step, STEPS))
    return best
