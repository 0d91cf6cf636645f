"""The SeFa offset: how far a code may move along the generator's strongest directions."""

import torch
from torch import Tensor

from polystyle.model.fistnet.identity import IdentityEmbedding
from polystyle.model.latent import directions
from polystyle.model.networks.generator import Generator
from polystyle.model.ops import augment

FIRST_ROW = 7  # earlier rows hold the pose
STEPS, RATE, SEGMENTATION_WEIGHT = 10, 0.05, 0.2
SAMPLES = 3


def search(generator: Generator, identity: IdentityEmbedding, codes: Tensor, count: int) -> Tensor:
    """[w_rows, w_dim]: the mean of what the search gives the first few of these W+ codes."""
    if not count:
        return torch.zeros_like(codes[0])
    axes = directions.sefa(generator, slice(min(FIRST_ROW, generator.spec.w_rows - 3), None))
    axes = axes[:count] / axes[0, -1].norm()
    found = [_strengths(generator, identity, code, axes) for code in codes[:SAMPLES].split(1)]
    return torch.tensordot(torch.stack(found).mean(0), axes, 1)


@torch.enable_grad()
def _strengths(
    generator: Generator, identity: IdentityEmbedding, code: Tensor, axes: Tensor
) -> Tensor:
    with torch.no_grad():
        before = generator(code)
        person, face = identity(before), augment.oval(before, 0.5, 0.65)
    strengths = torch.ones(len(axes), device=code.device, requires_grad=True)  # 0 has no gradient
    adam = torch.optim.Adam([strengths], RATE)
    for _ in range(STEPS):
        after = generator(code + torch.tensordot(strengths, axes, 1))
        lost, changed = (identity(after) - person).square(), (face * (after - before)).square()
        # The second term rewards change, or the offset would shrink to nothing.
        (strengths.grad,) = torch.autograd.grad(
            lost.sum() - SEGMENTATION_WEIGHT * changed.mean(), strengths
        )
        adam.step()
    return strengths.detach()
