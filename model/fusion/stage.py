"""What each of FISTNet's trainings is given, and the loop that they share."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from logging import getLogger
from pathlib import Path

import torch
from torch import Tensor

from polystyle.model import augment, hardware
from polystyle.model.finetune.progress import Progress
from polystyle.model.finetune.team import ALONE
from polystyle.model.fusion.identity import Identity
from polystyle.model.fusion.recipe import Fusion
from polystyle.model.networks.vgg import Vgg
from polystyle.model.optimizers import Optimizers
from polystyle.model.pixels import to_signed
from polystyle.model.prior import Prior
from polystyle.model.training import Report, backward, seed_for

log = getLogger(__name__)
Terms = dict[str, Tensor]
History = list[dict[str, float]]  # each step's losses


@dataclass(frozen=True)
class Workshop:
    prior: Prior
    style_set: Tensor  # uint8 [N, 3, size, size]
    recipe: Fusion
    seed: int
    vgg: Vgg
    identity: Identity

    @property
    def device(self) -> torch.device:
        return self.prior.backbone.generator.device

    def any_of(self, pixels: Tensor, count: int = 1) -> Tensor:
        """Some of these uint8 pictures, in -1..1 and perhaps mirrored."""
        chosen = pixels[torch.randint(len(pixels), (count,))]
        return augment.mirror(to_signed(chosen.to(self.device)))

    @torch.no_grad()
    def photo(self) -> Tensor:
        """A face to practise on, [1, 3, size, size]: the pool's in another light, or a sample."""
        if not len(self.prior.pool):
            generator = self.prior.backbone.generator
            return generator(generator.random_codes(1)).clamp(-1, 1)
        face = self.any_of(self.prior.pool)
        return augment.sometimes(0.6, augment.relight(augment.vary_surroundings(face, 0.6)), face)


class Stage(ABC):
    name: str
    steps: int
    optimizers: dict[str, Optimizers]

    def __init__(self, shop: Workshop) -> None:
        self.shop, self.recipe, self.batch = shop, shop.recipe, shop.recipe.batch
        torch.manual_seed(seed_for(shop.seed, self.name))

    @abstractmethod
    def losses(self, step: int, count: int) -> Iterator[Terms]:
        """The weighted terms for `count` pictures, in turns: at 1024 px they would not fit together."""

    def update(self, step: int) -> None:
        for optimizer in self.optimizers.values():
            optimizer.step()

    def finish(self) -> None:  # noqa: B027
        """Called once, after the last step."""

    def train(self, report: Report, checkpoint: Path | None) -> History:
        hardware.keep_freed_memory()
        hardware.make_repeatable()
        progress = Progress(self.optimizers, checkpoint, ALONE)
        if progress.history:
            log.info("Resuming from step %d.", len(progress.history))
        small = self.shop.device.type == "cuda" or self.shop.prior.card.size <= 256
        at_once = 4 if small and not self.recipe.detail else 1
        for step in range(len(progress.history), self.steps):
            torch.manual_seed(seed_for(self.shop.seed, self.name, step))
            means: Counter[str] = Counter()
            for count in map(len, torch.arange(self.batch).split(at_once)):
                turns = self.losses(step, count)
                while terms := self._next(turns):
                    shares = {name: term * count / self.batch for name, term in terms.items()}
                    means.update(backward(shares, f"step {step + 1} of the {self.name} stage"))
            self.update(step)
            progress.record(dict(means), last=step + 1 == self.steps)
            report(step + 1, self.steps, means)
        self.finish()
        return progress.history

    def _next(self, turns: Iterator[Terms]) -> Terms:
        with hardware.autocast(self.shop.device, self.recipe.precision):
            return next(turns, {})
