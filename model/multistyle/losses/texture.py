"""A drawing must have the reference's Gram matrices, and its colours."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.multistyle.losses.unpaired import (
    StyleFeatures,
    TrainingSample,
    UnpairedTerm,
    points_of,
)

GRAM_WEIGHTS, NEAR_GRAM_WEIGHT = (0.3, 0.6, 4.0), 0.25
COLOUR_WEIGHTS = (0.9, 0.6)  # on the person, and on the background


class Texture(UnpairedTerm):
    def __init__(self, reference: StyleFeatures) -> None:
        self.colours, self.person = reference.afar, reference.person
        self.far, self.near = ([*map(gram, taps)] for taps in (reference.far, reference.near))

    def __call__(self, drawn: TrainingSample) -> Tensor:
        colours = _colour_distance((drawn.afar, self.colours), (drawn.targets.person, self.person))
        far, near = gram_distance(drawn.far, self.far), gram_distance(drawn.near, self.near)
        return colours + far + NEAR_GRAM_WEIGHT * near


def gram(maps: Tensor) -> Tensor:
    points = points_of(maps)
    # Both factors have the same gradient, so one is worked out and doubled.
    found = (points.T @ points.detach()).float() / len(points)
    return 2 * found - found.detach()


def gram_distance(taps: Sequence[Tensor], wanted: Sequence[Tensor]) -> Tensor:
    terms = zip(GRAM_WEIGHTS, taps, wanted, strict=True)
    return torch.stack([k * (gram(maps) - own).norm() / own.norm() for k, maps, own in terms]).sum()


def _colour_distance(pictures: Sequence[Tensor], persons: Sequence[Tensor]) -> Tensor:
    """Sliced Wasserstein distances between a drawing's colours and a reference's.

    The person meets the person, and the background the background.
    """
    device, terms = pictures[0].device, []
    with torch.autocast(device.type, enabled=False):
        directions = F.normalize(torch.randn(24, 3, device=device))
        directions = directions / (pictures[1].std((0, 2, 3)).mean() + 0.02)
        for weight, regions in zip(
            COLOUR_WEIGHTS, (persons, [1 - one for one in persons]), strict=True
        ):
            chosen = (
                torch.multinomial(one.flatten().square() + 1e-4, 512, True) for one in regions
            )
            a, b = (
                (directions @ x[0].flatten(1)[:, where]).sort().values
                for x, where in zip(pictures, chosen, strict=True)
            )
            terms.append(weight * (F.mse_loss(a, b) + 1e-6).sqrt())
    return torch.stack(terms).sum()
