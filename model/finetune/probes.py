"""A loss that keeps looking for whatever still tells a drawing from its reference."""

import torch
from torch import Tensor
from torch.nn import functional as F

COUNT = 64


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
