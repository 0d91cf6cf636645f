"""Finding a picture's code by optimisation: from the encoder's guess, or from the average code."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.networks.embedders import Embedder
from polystyle.model.networks.generator import Generator
from polystyle.model.networks.vgg import Vgg
from polystyle.model.ops import augment, hardware
from polystyle.model.ops.pixels import resize
from polystyle.model.training.loop import Report, backward, seed_for
from polystyle.model.training.optimizers import Optimizers, warm_then_fall
from polystyle.model.training.perceptual import PerceptualLoss

REFINING_STEPS, REFINING_RATE, FEATURE_WEIGHT = 60, 0.08, 0.1
RATE, PRIOR_WEIGHT, SAMPLES, VIEWS = 0.01, 0.01, 20_000, 8


def refine(
    generator: Generator, vgg: Vgg, picture: Tensor, w_plus: Tensor, detail: Mapping[int, Tensor]
) -> Tensor:
    """The best code that was met near `w_plus`, for a picture [1, 3, size, size] in -1..1."""
    hardware.keep_freed_memory()
    spread = generator.usual_codes(256)[:, 0].std(0)
    (wanted,) = vgg(resize(picture, 64), ["relu3_1"])
    change, best, lowest = torch.zeros_like(w_plus, requires_grad=True), w_plus, float("inf")
    optimizer = Optimizers(torch.optim.Adam([change], REFINING_RATE, (0.8, 0.99)))
    for step in range(REFINING_STEPS):
        code = w_plus + spread * change
        drawn = generator(code, detail)
        (found,) = vgg(resize(drawn, 64), ["relu3_1"])
        loss = (drawn - picture).square().mean().sqrt()
        loss = loss + FEATURE_WEIGHT * (found - wanted).abs().mean() / wanted.mean()
        if loss < lowest:
            best, lowest = code.detach(), loss.item()
        loss.backward()
        optimizer.step(warm_then_fall(step, REFINING_STEPS))
    return best


def optimise(generator: Generator, vgg: Vgg, picture: Tensor, steps: int, report: Report) -> Tensor:
    """II2S (Zhu et al., 2020): a W+ code that is kept among the likely ones."""
    usual = generator.usual_codes(SAMPLES)
    straightened = F.leaky_relu(usual[:, 0], 5)  # undoes the mapping network's last bend
    variances, axes = torch.linalg.eigh(torch.cov(straightened.T))
    centre, whiten = straightened.mean(0), axes * (variances + 1e-3 * variances.mean()).rsqrt()
    perceptual = PerceptualLoss(vgg, picture)

    def losses(w_plus: Tensor) -> dict[str, Tensor]:
        oddness = ((F.leaky_relu(w_plus, 5) - centre) @ whiten).square().mean()
        return {"pixels": perceptual(generator(w_plus)), "prior": PRIOR_WEIGHT * oddness}

    return _descend(usual.mean(0, keepdim=True), losses, steps, report)


def search(
    generator: Generator, vgg: Vgg, embed: Embedder, picture: Tensor, steps: int, report: Report
) -> Tensor:
    """OneshotCLIP's search: one W whose picture shows what this one does, however it is held."""
    average, rows = (
        generator.usual_codes(SAMPLES)[:, :1].mean(0, keepdim=True),
        generator.spec.w_rows,
    )
    perceptual, wanted = PerceptualLoss(vgg, picture), embed(picture)

    def losses(w: Tensor) -> dict[str, Tensor]:
        drawn = generator(w.expand(-1, rows, -1))
        views = augment.distort(resize(drawn, perceptual.side).expand(VIEWS, -1, -1, -1))
        return {
            "embedding": 1 - (embed(views) * wanted).sum(2).mean(),
            "pixels": perceptual(drawn),
            "prior": PRIOR_WEIGHT * (w - average).square().mean(),
        }

    return _descend(average, losses, steps, report).repeat(1, rows, 1)


def _descend(
    start: Tensor, losses: Callable[[Tensor], dict[str, Tensor]], steps: int, report: Report
) -> Tensor:
    hardware.keep_freed_memory()
    code = start.clone().requires_grad_()
    optimizer = Optimizers(torch.optim.Adam([code], RATE))
    for step in range(steps):
        torch.manual_seed(seed_for("inversion", step))
        report(step + 1, steps, backward(losses(code), f"step {step + 1} of an inversion"))
        optimizer.step()
    return code.detach()
