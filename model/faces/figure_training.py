"""Training the small figure network on a large one's outlines."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model import augment, hardware
from polystyle.model.faces.imitation import clutter, imitate_art
from polystyle.model.networks.figure import INPUT_SIZE, OUTPUT_SIZE, Figure
from polystyle.model.optimizers import Optimizers, warm_then_fall
from polystyle.model.pixels import resize, to_signed
from polystyle.model.training import Report, backward, seed_for

PICTURES, STEPS, BATCH, ARTWORKS, RATE = 400, 1000, 10, 2, 3e-3


def train_figure(
    pixels: Tensor, outlines: Tensor, resnet18: Mapping[str, Tensor], length: float, report: Report
) -> Figure:
    """Trains on aligned faces (uint8 [N, 3, size, size]) and their outlines, from ImageNet weights."""
    hardware.keep_freed_memory()
    torch.manual_seed(0)
    figure = Figure().to(memory_format=torch.channels_last)
    figure.load_state_dict(resnet18, strict=False)
    groups = [
        {"params": [p], "lr": RATE / 5 if name in resnet18 else RATE}
        for name, p in figure.named_parameters()
    ]
    optimizer = Optimizers(torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True))
    layers = torch.cat([resize(to_signed(pixels), INPUT_SIZE), outlines], 1)
    for step in range(steps := max(1, round(length * STEPS))):
        torch.manual_seed(seed_for(0, "figure", step))
        seen, wanted = _examples(layers)
        with hardware.autocast(seen.device):
            logits = figure(seen).float()
        loss = F.binary_cross_entropy_with_logits(logits, resize(wanted, OUTPUT_SIZE))
        values = backward({"outline": loss}, f"step {step} of the figure network")
        optimizer.step(warm_then_fall(step, steps, fall=0.8))
        report(step + 1, steps, values)
    return figure.eval()


def _examples(layers: Tensor) -> tuple[Tensor, Tensor]:
    """Synthetic faces stand before a blur, so half of them are given a busy or a plain ground."""
    chosen = augment.jiggle(augment.mirror(layers[torch.randint(len(layers), (BATCH,))]), 0.06)
    seen, person = augment.relight(chosen[:, :3]), chosen[:, 3:].clamp(0, 1)
    plain = augment.uniform(seen, -0.9, 0.9) + 0.15 * augment.field(seen, 2, 3)
    ground = augment.sometimes(0.65, clutter(seen), plain.clamp(-1, 1))
    seen = augment.sometimes(0.55, torch.lerp(ground, seen, (3 * person - 1.5).clamp(0, 1)), seen)
    seen = augment.sometimes(0.3, augment.vary_surroundings(seen, colour=0.6), seen)
    seen[:ARTWORKS] = imitate_art(seen[:ARTWORKS])
    return seen, person
