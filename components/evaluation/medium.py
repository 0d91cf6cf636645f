"""How far a drawing has gone from its photo towards the reference."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.components.config.settings import EvaluateSettings
from polystyle.components.evaluation.metric import Metric, StyleTargets, Values
from polystyle.model.metrics.likeness import shared_dino
from polystyle.model.weights import fetch, records
from polystyle.model.weights.records import Weights


class MediumMetric(Metric[Tensor]):
    name = "medium_dinov2"

    def __init__(self, faces: Tensor, weights: Sequence[Weights], device: torch.device) -> None:
        self.dino = shared_dino(fetch.fetch(weights[0]), device)
        super().__init__(faces, weights, device)

    @staticmethod
    def choose_weights(settings: EvaluateSettings) -> list[Weights]:
        return [fetch.first_available([records.DINOV2])[0]]

    @property
    def protocols(self) -> dict[str, str]:
        return {
            self.name: "How far DINOv2-small's summary of a result has gone from its input (0) to the "
            "reference (1). A copy of the reference would score 1, so read it with the likeness."
        }

    def describe(self, pixels: Tensor) -> list[Tensor]:
        return [*self.features(lambda pictures: F.normalize(self.dino(pictures)[:, 0]), pixels)]

    def compare(self, found: Sequence[Tensor], targets: StyleTargets) -> Values:
        photos, (reference,) = torch.stack(self.of_faces), self.of_reference(targets)
        way = reference - photos.mean(0)
        return {self.name: ((torch.stack([*found]) - photos) @ way / (way @ way + 1e-9)).tolist()}
