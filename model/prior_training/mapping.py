"""Fitting the mapping network, so that random z gives codes like those of real pictures."""

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.networks.generator import Generator
from polystyle.model.optimizers import Optimizers, warm_then_fall

BATCH = 512


def fit_mapping(generator: Generator, codes: Tensor, steps: int) -> None:
    """Matches the distribution of `codes` [N, w_dim] by sliced Wasserstein distance."""
    mean = codes.mean(0)
    variances, axes = torch.linalg.eigh(torch.cov(codes.T))
    # Half whitened: weak directions then count, without being drowned in sampling noise.
    whiten = axes * (variances.clamp(min=0) + 0.01 * variances.mean()).pow(-0.25)
    whiten /= ((codes - mean) @ whiten).std()
    targets = (codes - mean) @ whiten
    optimizer = Optimizers(torch.optim.Adam(generator.style.parameters(), 1.5, betas=(0.9, 0.99)))
    for step in range(steps):
        drawn = (generator.style(torch.randn(BATCH, len(mean), device=mean.device)) - mean) @ whiten
        real = targets[torch.randint(len(targets), (BATCH,))]
        directions = F.normalize(torch.randn(128, len(mean), device=mean.device), dim=1)
        sliced = F.mse_loss(
            (directions @ drawn.T).sort().values, (directions @ real.T).sort().values
        )
        (sliced + 5 * F.mse_loss(torch.cov(drawn.T), torch.cov(targets.T))).backward()
        optimizer.step(warm_then_fall(step, steps))
