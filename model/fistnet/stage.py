"""What each of FISTNet's trainings is given, and what the loop asks of it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from polystyle.model.fistnet.identity import IdentityEmbedding
from polystyle.model.fistnet.recipe import Fusion
from polystyle.model.networks.vgg import Vgg
from polystyle.model.ops import augment, hardware
from polystyle.model.ops.pixels import to_signed
from polystyle.model.prior import Prior
from polystyle.model.training.checkpoints import Checkpointer, History
from polystyle.model.training.loop import Report, backward, seed_for, train_steps
from polystyle.model.training.optimizers import Optimizers

Terms = dict[str, Tensor]


@dataclass(frozen=True)
class TrainingContext:
    prior: Prior
    style_set: Tensor  # uint8 [N, 3, size, size]
    recipe: Fusion
    seed: int
    vgg: Vgg
    identity: IdentityEmbedding

    @property
    def device(self) -> torch.device:
        return self.prior.backbone.generator.device

    def any_of(self, pixels: Tensor, count: int = 1) -> Tensor:
        """Some of these uint8 pictures, in -1..1 and perhaps mirrored."""
        chosen = pixels[torch.randint(len(pixels), (count,))]
        return augment.mirror(to_signed(chosen.to(self.device)))

    @torch.no_grad()
    def photo(self) -> Tensor:
        """A face to train on, [1, 3, size, size]: the pool's in another light, or a sample."""
        if not len(self.prior.pool):
            generator = self.prior.backbone.generator
            return generator(generator.random_codes(1)).clamp(-1, 1)
        face = self.any_of(self.prior.pool)
        return augment.sometimes(0.6, augment.relight(augment.vary_surroundings(face, 0.6)), face)


class Stage(ABC):
    name: str
    steps: int
    optimizers: dict[str, Optimizers]

    def __init__(self, context: TrainingContext) -> None:
        self.context, self.recipe, self.batch = context, context.recipe, context.recipe.batch
        torch.manual_seed(seed_for(context.seed, self.name))

    @abstractmethod
    def losses(self, step: int, count: int) -> Iterator[Terms]:
        """The weighted terms for `count` pictures, in turns: at 1024 px they would not fit together."""

    def update(self, step: int) -> None:
        for optimizer in self.optimizers.values():
            optimizer.step()

    def finish(self) -> None:  # noqa: B027
        """Called once, after the last step."""

    def train(self, report: Report, checkpoint: Path | None) -> History:
        checkpointer = Checkpointer(checkpoint, self.optimizers)
        train_steps(checkpointer, self.steps, self._take_step, report)
        self.finish()
        return checkpointer.history

    def _take_step(self, step: int) -> dict[str, float]:
        torch.manual_seed(seed_for(self.context.seed, self.name, step))
        small = self.context.device.type == "cuda" or self.context.prior.card.size <= 256
        at_once, means = 4 if small and not self.recipe.detail else 1, Counter[str]()
        for count in map(len, torch.arange(self.batch).split(at_once)):
            turns = self.losses(step, count)
            while terms := self._next(turns):
                shares = {name: term * count / self.batch for name, term in terms.items()}
                means.update(backward(shares, f"step {step + 1} of the {self.name} stage"))
        self.update(step)
        return dict(means)

    def _next(self, turns: Iterator[Terms]) -> Terms:
        with hardware.autocast(self.context.device, self.recipe.precision):
            return next(turns, {})
