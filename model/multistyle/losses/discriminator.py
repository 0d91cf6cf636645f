"""The paper's main loss: the frozen discriminator must see the drawing as it sees the reference."""

from itertools import islice

import torch
from torch import Tensor

from polystyle.model.multistyle.losses.paired import PairedTerm
from polystyle.model.networks.discriminator import Discriminator

DISCRIMINATOR_STAGES = (1, 3, 4, 5)


class DiscriminatorStages(PairedTerm):
    def describe(self, picture: Tensor) -> list[Tensor]:
        return stages_of(self.task.prior.discriminator, picture)

    def distance(self, found: list[Tensor], wanted: list[Tensor]) -> Tensor:
        return stage_terms(found, wanted, relative=self.task.recipe.detail).mean()


def stages_of(discriminator: Discriminator, picture: Tensor) -> list[Tensor]:
    """Those of the paper's stages that this discriminator has."""
    stages = islice(discriminator.stages(picture), max(DISCRIMINATOR_STAGES) + 1)
    return [maps for stage, maps in enumerate(stages) if stage in DISCRIMINATOR_STAGES]


def stage_terms(found: list[Tensor], wanted: list[Tensor], relative: bool = False) -> Tensor:
    """The mean absolute difference at each stage.

    `relative` divides each by the spread of the reference's features. Beside other losses, its
    weight then means the same for any prior, and for a faint drawing as for a bold one.
    """
    terms = []
    for own, theirs in zip(found, wanted, strict=True):
        gaps = (own - theirs).permute(0, 2, 3, 1).flatten().float()
        with torch.autocast(gaps.device.type, enabled=False):
            term = gaps @ gaps.detach().sign() / len(gaps)  # its gradient takes one pass, not three
        if relative:
            term = term / ((theirs - theirs.mean((2, 3), keepdim=True)).abs().mean() + 1e-3)
        terms.append(term)
    return torch.stack(terms)
