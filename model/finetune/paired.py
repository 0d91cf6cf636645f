"""The paper's losses: a reference's mixed code must draw the reference."""

from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.finetune.contextual import contextual
from polystyle.model.finetune.task import Task
from polystyle.model.networks.arcface import ArcFace
from polystyle.model.networks.discriminator import Discriminator
from polystyle.model.pixels import grey

DISCRIMINATOR_STAGES = (1, 3, 4, 5)
KEPT_BYTES = 500_000_000  # of references' features. Any more are computed afresh at each step


class Wanted(NamedTuple):
    stages: list[Tensor]
    features: list[Tensor]  # VGG's, if the contextual loss is on


class PairedLoss:
    def __init__(self, task: Task) -> None:
        self.task, self.recipe, self.room = task, task.recipe, KEPT_BYTES
        self.known: dict[int, Wanted] = {}

    def __call__(
        self, drawn: Tensor, wanted: Wanted, for_context: Tensor | None = None
    ) -> dict[str, Tensor]:
        """The weighted terms, for a picture [1, 3, H, W] in -1..1, or a part of one."""
        found = stages_of(self.task.prior.discriminator, drawn)
        terms = stage_terms(found, wanted.stages, relative=self.recipe.detail)
        losses = {"discriminator": self.recipe.discriminator_weight * terms.mean()}
        features = self._features(drawn if for_context is None else for_context)
        for own, theirs in zip(features, wanted.features, strict=True):
            losses["contextual"] = self.recipe.contextual_weight * contextual(own[0], theirs[0])
        return losses

    def wanted(self, reference: Tensor) -> Wanted:
        return Wanted(
            stages_of(self.task.prior.discriminator, reference), self._features(reference)
        )

    def kept(self, picture: int) -> Wanted:
        if picture in self.known:
            return self.known[picture]
        wanted = self.wanted(self.task.references.signed(picture))
        self.room -= sum(maps.nbytes for part in wanted for maps in part)
        if self.room > 0:
            self.known[picture] = wanted
        return wanted

    def _features(self, picture: Tensor) -> list[Tensor]:
        if not self.recipe.contextual_weight:
            return []
        scale = min(1, self.recipe.contextual_size / self.task.prior.backbone.size)
        shape = [round(scale * side) for side in picture.shape[2:]]
        return self.task.vgg(F.interpolate(picture, shape, mode="area"), ["relu3_1"])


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


def identity_distance(arcface: ArcFace, drawn: Tensor, person: Tensor) -> Tensor:
    """In grey, so that a style's colours cost nothing."""
    return 1 - (arcface(grey(drawn)) * arcface(grey(person))).sum(1).mean()
