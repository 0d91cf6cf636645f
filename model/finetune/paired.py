"""The paper's loss: a reference's mixed code must draw the reference."""

from itertools import islice

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.finetune.recipe import Recipe
from polystyle.model.networks.discriminator import Discriminator
from polystyle.model.networks.vgg import Vgg

DISCRIMINATOR_STAGES = (1, 3, 4, 5)
BANDWIDTH = 0.5


def paired_losses(
    drawn: Tensor, reference: Tensor, discriminator: Discriminator, vgg: Vgg, recipe: Recipe
) -> dict[str, Tensor]:
    """The weighted terms, for two pictures [1, 3, size, size] in -1..1."""
    terms = discriminator_terms(discriminator, drawn, reference, relative=recipe.detail)
    losses = {"discriminator": recipe.discriminator_weight * terms.mean()}
    if recipe.contextual_weight:
        size = min(recipe.contextual_size, drawn.shape[-1])
        small = (F.interpolate(x, size, mode="area") for x in (drawn, reference))
        (found,), (wanted,) = (vgg(x, ["relu3_1"]) for x in small)
        losses["contextual"] = recipe.contextual_weight * contextual(found[0], wanted[0])
    return losses


def discriminator_terms(
    discriminator: Discriminator, drawn: Tensor, reference: Tensor, relative: bool = False
) -> Tensor:
    """The mean absolute difference at each of the paper's stages that this discriminator has.

    `relative` divides each by the spread of the reference's features. Beside other losses, its
    weight then means the same for any prior, and for a faint drawing as for a bold one.
    """
    pairs = zip(discriminator.stages(drawn), discriminator.stages(reference), strict=True)
    terms = []
    for stage, (found, wanted) in enumerate(islice(pairs, max(DISCRIMINATOR_STAGES) + 1)):
        if stage in DISCRIMINATOR_STAGES:
            term = (found - wanted).abs().mean(dtype=torch.float32)
            if relative:
                term = term / ((wanted - wanted.mean((2, 3), keepdim=True)).abs().mean() + 1e-3)
            terms.append(term)
    return torch.stack(terms)


def contextual(found: Tensor, wanted: Tensor) -> Tensor:
    """Mechrez et al.'s loss between two feature maps [C, H, W], which need not be in register."""
    with torch.autocast(found.device.type, enabled=False):
        found, wanted = found.flatten(1).T.float(), wanted.flatten(1).T.float()  # [positions, C]
        mean = wanted.mean(0)
        distances = (1 - F.normalize(found - mean) @ F.normalize(wanted - mean).T).clamp(min=0)
        relative = distances / (distances.min(1, keepdim=True).values + 1e-5)
        # Without the floor most weights are denormal numbers, on which processors crawl.
        affinity = ((1 - relative) / BANDWIDTH).clamp(min=-30).softmax(1)
        return -(affinity.max(0).values.mean() + 1e-5).log()
