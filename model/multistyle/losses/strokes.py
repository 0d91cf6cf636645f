"""A loss that keeps looking for whatever still tells a drawing from its reference."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.multistyle.losses.unpaired import (
    CELL,
    StyleFeatures,
    TrainingSample,
    UnpairedTerm,
    near_part,
    points_of,
)

COUNT, NEAR_WEIGHT = 64, 1.5


class Strokes(UnpairedTerm):
    def __init__(self, reference: StyleFeatures) -> None:
        self.far, self.near = (
            [cells.half() for cells in _cells(taps)] for taps in (reference.far, reference.near)
        )
        self.probes = [Probes(points_of(cells)) for cells in self.far + self.near]
        self.probe_weights = [p for one in self.probes for p in (one.directions, one.thresholds)]

    def __call__(self, drawn: TrainingSample) -> Tensor:
        # The near view meets the same part of the reference, so that hair learns from hair.
        same_part = [
            near_part(drawn.targets.half.of(cells), drawn.corner, CELL) for cells in self.near
        ]
        found = _cells(drawn.far) + _cells(drawn.near)
        pairs = zip(self.probes, found, self.far + same_part, strict=True)
        gaps = torch.stack([probes.gap(points_of(a), points_of(b)) for probes, a, b in pairs])
        return gaps[: len(self.far)].sum() + NEAR_WEIGHT * gaps[len(self.far) :].sum()


class Probes:
    """Directions in a feature space, along which two sets of points must agree.

    The directions climb the loss that the generator descends. Random ones, as in a sliced
    Wasserstein distance, mostly measure colour and contrast, and leave a tinted photograph.
    """

    def __init__(self, reference: Tensor) -> None:
        """`reference` [points, C] sets the origin and each channel's unit."""
        variance, self.origin = torch.var_mean(reference.float(), 0)
        self.unit = (variance + 0.3 * variance.mean() + 1e-4).rsqrt()
        self.directions = torch.randn(COUNT, len(variance)).to(reference.device).requires_grad_()
        self.thresholds = torch.zeros(COUNT, device=reference.device, requires_grad=True)

    def gap(self, found: Tensor, wanted: Tensor) -> Tensor:
        """How differently two sets of points [points, C] pass each direction's threshold."""
        weight = F.normalize(self.directions) * self.unit
        bias = self.thresholds - (weight * self.origin).sum(1)
        a, b = (
            F.linear(points, weight, bias).float() for points in (found, wanted.to(found.dtype))
        )
        spread = (a.square().mean(0) + b.square().mean(0) + 0.1).sqrt()
        return ((a.relu().mean(0) - b.relu().mean(0)).abs() / spread).mean()


def _cells(taps: Sequence[Tensor]) -> list[Tensor]:
    """Each tap at the positions of the deepest, which is plenty and keeps a style's memory small."""
    cells = []
    for maps in taps:  # sliced with the channels last, or the gradient would lose that layout
        n = maps.shape[-1] // taps[-1].shape[-1]
        cells.append(maps.permute(0, 2, 3, 1)[:, n // 2 :: n, n // 2 :: n].permute(0, 3, 1, 2))
    return cells
