"""The contextual loss of Mechrez et al., between two feature maps that need not be in register."""

from math import gcd

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.multistyle.losses.paired import PairedTerm

BANDWIDTH, EPSILON = 0.5, 1e-5


class Contextual(PairedTerm):
    in_register = False

    def describe(self, picture: Tensor) -> list[Tensor]:
        scale = min(1, self.task.recipe.contextual_size / self.task.prior.backbone.size)
        shape = [round(scale * side) for side in picture.shape[2:]]
        return self.task.vgg(F.interpolate(picture, shape, mode="area"), ["relu3_1"])

    def distance(self, found: list[Tensor], wanted: list[Tensor]) -> Tensor:
        return contextual(found[0][0], wanted[0][0])


def contextual(found: Tensor, wanted: Tensor, bandwidth: float = BANDWIDTH) -> Tensor:
    """Maps [C, H, W] to the loss, which has a gradient for `found` alone."""
    with torch.autocast(found.device.type, enabled=False):
        found, wanted = found.flatten(1).T.float(), wanted.flatten(1).T.float()  # [positions, C]
        mean = wanted.mean(0)
        found, wanted = F.normalize(found - mean), F.normalize(wanted - mean)
        loss, gradient = _loss_and_gradient(found, wanted, bandwidth)
        return loss + (gradient * (found - found.detach())).sum()


@torch.no_grad()
def _loss_and_gradient(found: Tensor, wanted: Tensor, bandwidth: float) -> tuple[Tensor, Tensor]:
    """By hand, as autograd would make a dozen more passes over a table of 16 million pairs."""
    table = found @ wanted.T
    closest, nearest = table.max(1, keepdim=True)
    gaps = (1 - closest).clamp(min=0) + EPSILON
    sharpness = 1 / (bandwidth * gaps)
    # Without the floor most weights are denormal numbers, on which processors crawl.
    table.sub_(closest).mul_(sharpness).clamp_(min=-30).exp_()
    affinity = table.div_(table.sum(1, keepdim=True))
    best, winners = column_maxima(affinity)
    score = best.mean() + EPSILON

    # Only a position that is some other's best match has a gradient.
    rows, places = winners.unique(return_inverse=True)
    pulls = -best / (len(best) * score)
    totals = pulls.new_zeros(len(rows)).index_put_((places,), pulls, accumulate=True)
    towards = found.new_zeros(len(rows), found.shape[1])
    towards.index_put_((places,), pulls[:, None] * wanted, accumulate=True)
    towards = (towards - totals[:, None] * (affinity[rows] @ wanted)) * sharpness[rows]
    through_gap = (towards * found[rows]).sum(1, keepdim=True) / gaps[rows] * (closest[rows] < 1)
    gradient = torch.zeros_like(found)
    gradient[rows] = towards + through_gap * wanted[nearest[rows, 0]]
    return -score.log(), gradient


def column_maxima(table: Tensor) -> tuple[Tensor, Tensor]:
    """`table.max(0)`, which is not vectorised. `amax` is, so it finds the best band of rows first."""
    bands = table.unflatten(0, (-1, height := gcd(len(table), 64)))
    chosen = bands.amax(1).argmax(0)
    best, within = bands[chosen, :, torch.arange(len(chosen), device=table.device)].max(1)
    return best, chosen * height + within
