"""Distances between two sets of feature vectors, in float64."""

from typing import NamedTuple

import torch
from torch import Tensor


class Gaussian(NamedTuple):
    mean: Tensor  # [D]
    factor: Tensor  # [at most D, D]; factor.T @ factor is the unbiased covariance

    @classmethod
    def fit(cls, samples: Tensor) -> "Gaussian":
        """From `samples` [N, D], N being at least 2."""
        samples = samples.cpu().double()
        mean = samples.mean(0)
        factor = (samples - mean) / (len(samples) - 1) ** 0.5
        if len(samples) > len(mean):
            variances, axes = torch.linalg.eigh(factor.T @ factor)
            factor = (axes * variances.clamp(min=0).sqrt()).T
        return cls(mean, factor)


def frechet(a: Gaussian, b: Gaussian) -> float:
    # The trace of the covariances' root product is this nuclear norm, exact even when singular.
    overlap = torch.linalg.svdvals(a.factor @ b.factor.T).sum()
    spread = a.factor.square().sum() + b.factor.square().sum() - 2 * overlap
    return max(0.0, float((a.mean - b.mean).square().sum() + spread))


def kernel_distance(a: Tensor, b: Tensor) -> float:
    """KID: the unbiased squared MMD of [N, D] and [M, D] under the cubic kernel, on all pairs."""

    def mean_kernel(x: Tensor, y: Tensor, same: bool) -> Tensor:
        kernel = (x.cpu().double() @ y.cpu().double().T / x.shape[1] + 1) ** 3
        return (kernel.sum() - same * kernel.trace()) / (len(x) * (len(y) - same))

    return float(mean_kernel(a, a, True) + mean_kernel(b, b, True) - 2 * mean_kernel(a, b, False))
