"""What the trainings that have a critic share."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

R1_EVERY = 16  # steps; the penalty then counts for them all


def fooling_loss(critic: nn.Module, judge: Callable[[], Tensor]) -> Tensor:
    """The generator's loss, from the logits that `judge` gives. The critic gets no gradient."""
    critic.requires_grad_(False)
    loss = F.softplus(-judge().float()).mean()
    critic.requires_grad_(True)
    return loss


def r1_penalty(logits: Tensor, real: Tensor, weight: float) -> Tensor:
    """On the slope of the logits at real pictures [B, 3, H, W], which must require a gradient."""
    (slope,) = torch.autograd.grad(logits.sum(), real, create_graph=True)
    return weight / 2 * R1_EVERY * slope.square().sum((1, 2, 3)).mean()
