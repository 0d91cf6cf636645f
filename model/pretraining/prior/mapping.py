"""Fitting the mapping network, so that random z gives codes like those of real pictures."""

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.networks.compact_encoder import INPUT_SIZE, CompactEncoder
from polystyle.model.networks.generator import Generator
from polystyle.model.networks.layers import GAIN
from polystyle.model.ops import augment
from polystyle.model.ops.pixels import resize, to_signed
from polystyle.model.training.optimizers import Optimizers, warm_then_fall

BATCH = 512


@torch.no_grad()
def base_codes(encoder: CompactEncoder, pixels: Tensor, relit: float = 0) -> Tensor:
    """[N, w_dim], with this share of the pictures in another light."""
    codes = []
    for chunk in pixels.split(64):
        real = augment.mirror(resize(to_signed(chunk.to(encoder.base.bias.device)), INPUT_SIZE))
        real = augment.sometimes(relit, augment.relight(real), real)
        codes.append(encoder.base_and_deltas(real)[0][:, 0])
    return torch.cat(codes)


def fit_mapping(generator: Generator, codes: Tensor, steps: int) -> None:
    """Matches the distribution of `codes` [N, w_dim] by sliced Wasserstein distance."""
    mean = codes.mean(0)
    variances, axes = torch.linalg.eigh(torch.cov(codes.T))
    # Half whitened: weak directions then count, without being drowned in sampling noise.
    whiten = axes * (variances.clamp(min=0) + 0.01 * variances.mean()).pow(-0.25)
    whiten /= ((codes - mean) @ whiten).std()
    targets = (codes - mean) @ whiten
    with torch.no_grad():  # at its rate the bias would take most of the steps to get there
        last = generator.style[-1]
        last.get_parameter("bias").copy_(mean.relu() / GAIN / last.rate)  # type: ignore[operator]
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
