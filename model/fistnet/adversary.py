"""The discriminator's side of FISTNet's trainings.

An adversary gives the generator's loss, and its own. Neither gives the other side a gradient.
"""

from collections.abc import Iterator
from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.networks.discriminator import Discriminator
from polystyle.model.networks.vgg import Vgg
from polystyle.model.ops import augment
from polystyle.model.training.adversarial import R1_EVERY, fooling_loss, r1_penalty
from polystyle.model.training.optimizers import Optimizers

R1_WEIGHT = 10.0
AUGMENT_TARGET, AUGMENT_PICTURES = 0.6, 100_000  # as many as take the chance from 0 to 1
PATCH_TAPS, PATCH_WIDTH = ("relu2_1", "relu3_1"), 64


class WholeAdversary:
    """The prior's discriminator, with R1 and adaptive augmentation."""

    def __init__(self, discriminator: Discriminator) -> None:
        self.network = deepcopy(discriminator).requires_grad_()
        adam = torch.optim.Adam(self.network.parameters(), 0.00188, (0.0, 0.991))
        self.chance = torch.zeros((), device=adam.param_groups[0]["params"][0].device)
        adam.add_param_group({"params": [self.chance]})  # so that a checkpoint holds it
        self.optimizers = Optimizers(adam)

    def fooling(self, drawn: Tensor) -> Tensor:
        return fooling_loss(self.network, lambda: self._logits(drawn))

    def own_losses(self, drawn: Tensor, real: Tensor, step: int) -> Iterator[dict[str, Tensor]]:
        yield {"critic": F.softplus(self._logits(drawn.detach())).mean()}
        real = augment.for_a_critic(real, float(self.chance)).requires_grad_(step % R1_EVERY == 0)
        logits = self.network(real).float()
        own = {"critic": F.softplus(-logits).mean()}
        if real.requires_grad:
            own["r1"] = r1_penalty(logits, real, R1_WEIGHT)
        # Its sureness of the real pictures shows how far it has learned them by heart.
        excess = logits.detach().sign().sum() - AUGMENT_TARGET * len(real)
        self.chance.add_(excess / (1 - AUGMENT_TARGET) / AUGMENT_PICTURES).clamp_(0, 1)
        yield own

    def _logits(self, pictures: Tensor) -> Tensor:
        return self.network(augment.for_a_critic(pictures, float(self.chance))).float()


class PatchAdversary:
    """Small heads that judge each place of VGG's maps. They learn in a hundredth of the pictures."""

    def __init__(self, vgg: Vgg, sample: Tensor) -> None:
        self.vgg, found = vgg, vgg(sample, PATCH_TAPS)
        self.units = [_unit(maps) for maps in found]
        self.heads = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(len(unit), PATCH_WIDTH, 2, 2),
                *(part for _ in range(2) for part in _layer()),
                nn.LeakyReLU(0.2),
                nn.Conv2d(PATCH_WIDTH, 1, 1),
            )
            for unit in self.units
        ).to(sample.device)
        adam = torch.optim.Adam(self.heads.parameters(), 1e-3, (0.0, 0.99), fused=True)
        self.optimizers = Optimizers(adam)

    def features(self, pictures: Tensor) -> list[Tensor]:
        taps = zip(self.vgg(pictures, PATCH_TAPS), self.units, strict=True)
        return [maps / unit for maps, unit in taps]

    def losses(self, found: list[Tensor], wanted: list[Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        fooling = fooling_loss(self.heads, lambda: self._logits(found))
        misses = (1 - self._logits(wanted), 1 + self._logits([maps.detach() for maps in found]))
        return fooling, {"critic": misses[0].relu().mean() + misses[1].relu().mean()}

    def _logits(self, taps: list[Tensor]) -> Tensor:
        heads = zip(self.heads, taps, strict=True)
        return torch.cat([head(maps).float().flatten() for head, maps in heads])


def _layer() -> tuple[nn.Module, nn.Module]:
    return nn.LeakyReLU(0.2), nn.Conv2d(PATCH_WIDTH, PATCH_WIDTH, 3, 2, 1)


def _unit(maps: Tensor) -> Tensor:
    spread = maps.float().std((0, 2, 3))
    return (spread + spread.mean())[:, None, None]
