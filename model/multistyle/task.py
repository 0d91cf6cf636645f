"""What a training is given, and what the loop asks of a method."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor

from polystyle.model.faces.arcface import ArcFace
from polystyle.model.multistyle.mixing import MixingSet
from polystyle.model.multistyle.recipe import Recipe
from polystyle.model.networks.embedders import Embedder
from polystyle.model.networks.vgg import Vgg
from polystyle.model.ops.pixels import to_signed
from polystyle.model.prior import Prior
from polystyle.model.stylizer import Stylizer
from polystyle.model.training.optimizers import Optimizers


@dataclass(frozen=True)
class References:
    pixels: Tensor  # uint8 [pictures, 3, size, size]
    owners: list[int]  # each picture's style
    mixing: MixingSet  # with a code for each picture

    @property
    def styles(self) -> int:
        return max(self.owners) + 1

    def of(self, style: int) -> list[int]:
        return [picture for picture, owner in enumerate(self.owners) if owner == style]

    def any_of(self, style: int) -> int:
        own = self.of(style)
        return own[int(torch.randint(len(own), ()))]

    def only(self, styles: range) -> "References":
        own = [picture for picture, owner in enumerate(self.owners) if owner in styles]
        owners = [styles.index(self.owners[picture]) for picture in own]
        return References(self.pixels[own], owners, self.mixing.only(own))

    def signed(self, *pictures: int) -> Tensor:
        """In -1..1, on the device that trains."""
        return to_signed(self.pixels[list(pictures)].to(self.mixing.codes.device))


@dataclass(frozen=True)
class Task:
    prior: Prior
    references: References
    recipe: Recipe
    seed: int
    vgg: Vgg
    arcface: ArcFace | None = None  # for the identity loss
    embedder: Embedder | None = None  # for the recipes that are not paired
    base: Stylizer | None = None  # a model to add to, whose generator stays as it is


class Method(ABC):
    optimizers: dict[str, Optimizers]

    def __init__(self, task: Task) -> None:
        self.task, self.references, self.recipe = task, task.references, task.recipe
        self.backbone = task.base.backbone if task.base else task.prior.backbone
        self.generator, self.device = self.backbone.generator, self.backbone.generator.device

    @abstractmethod
    def losses(self, style: int, step: int, group: list[int]) -> dict[str, Tensor]:
        """The weighted terms of one style's training sample. `group` is the styles that share the update."""

    @abstractmethod
    def learned(self) -> dict[str, Tensor]:
        """The styles' weights, stacked."""

    def parameters_of(self, styles: list[int]) -> list[Tensor]:
        """All that these styles' losses can give a gradient."""
        return [parameter for one in self.optimizers.values() for parameter in one.parameters]

    def update(self, step: int) -> None:
        for optimizer in self.optimizers.values():
            optimizer.step()


def stacked(styles: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    return {key: torch.cat([one[key] for one in styles]).detach() for key in styles[0]}
