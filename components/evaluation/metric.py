"""What the evaluator asks of a metric."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from polystyle.components.config.settings import EvaluateSettings
from polystyle.components.media.stacks import read_stack
from polystyle.components.system.threads import map_in_threads
from polystyle.model.ops.pixels import to_signed
from polystyle.model.weights.records import Weights

BATCH = 2
Values = dict[str, list[float]]  # by name: one for each face, or one for them all


class StyleTargets(NamedTuple):
    """What a style's drawings should resemble. All are aligned pictures."""

    reference: Path
    target_set: Sequence[Path] = ()


class Metric[Described](ABC):
    needs_targets = False

    def __init__(self, faces: Tensor, weights: Sequence[Weights], device: torch.device) -> None:
        """`faces` are the inputs, uint8 [N, 3, size, size]."""
        self.faces, self.weights, self.device = faces, weights, device
        self.of_faces = self.describe(faces)
        self.last: tuple[StyleTargets | None, list[Described]] = (None, [])

    @staticmethod
    def choose_weights(settings: EvaluateSettings) -> list[Weights]:
        """They are on this machine when it returns."""
        return []

    @property
    @abstractmethod
    def protocols(self) -> dict[str, str]:
        """What each of its values means, by name."""

    @abstractmethod
    def describe(self, pixels: Tensor) -> list[Described]:
        """All that it needs of each picture, uint8 [N, 3, size, size]."""

    @abstractmethod
    def compare(self, found: Sequence[Described], targets: StyleTargets) -> Values:
        """`found` describes one picture for each of the faces."""

    def measure(self, drawn: Tensor, targets: StyleTargets) -> Values:
        return self.compare(self.describe(drawn), targets)

    def of_reference(self, targets: StyleTargets) -> list[Described]:
        if targets is not self.last[0]:
            self.last = (targets, self.describe(read_stack([targets.reference])))
        return self.last[1]

    def features(self, network: Callable[[Tensor], Tensor], pixels: Tensor) -> Tensor:
        def describe(batch: Tensor) -> Tensor:
            return network(to_signed(batch.to(self.device))).cpu()

        return torch.cat(map_in_threads(describe, pixels.split(BATCH), self.device))
