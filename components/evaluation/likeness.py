"""How like its own face each drawing is, and how like the others."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from polystyle.components.config.settings import EvaluateSettings
from polystyle.components.evaluation.metric import Metric, StyleTargets, Values
from polystyle.model.metrics.likeness import SelfSimilarity, read_arcface
from polystyle.model.weights import fetch, records
from polystyle.model.weights.records import Weights

KINDS: dict[
    Weights, tuple[Callable[[Path, torch.device], Callable[[Tensor], Tensor]], str, str]
] = {
    records.ARCFACE: (
        lambda path, device: read_arcface(path).to(device),
        "likeness_arcface",
        "Cosine of ArcFace embeddings",
    ),
    records.DINOV2: (
        SelfSimilarity,
        "likeness_dinov2_selfsim",
        "Correlation of DINOv2-small patch self-similarities",
    ),
}


class LikenessMetric(Metric[Tensor]):
    def __init__(self, faces: Tensor, weights: Sequence[Weights], device: torch.device) -> None:
        read, self.name, self.method = KINDS[weights[0]]
        self.network: Callable[[Tensor], Tensor] = read(fetch.fetch(weights[0]), device)
        super().__init__(faces, weights, device)

    @staticmethod
    def choose_weights(settings: EvaluateSettings) -> list[Weights]:
        # ArcFace's terms are unclear, so it is used only by those who have it or ask for it.
        arcface = settings.likeness == "arcface" or (
            settings.likeness == "auto" and fetch.find(records.ARCFACE)
        )
        return [fetch.first_available([records.ARCFACE if arcface else records.DINOV2])[0]]

    @property
    def protocols(self) -> dict[str, str]:
        return {
            self.name: f"{self.method}, between a result and its input. Higher is more alike.",
            f"{self.name}_stranger": "The same between a result and the other inputs: the floor.",
        }

    def describe(self, pixels: Tensor) -> list[Tensor]:
        return [*self.features(self.network, pixels)]

    def compare(self, found: Sequence[Tensor], targets: StyleTargets) -> Values:
        alike = torch.stack([*found]) @ torch.stack(self.of_faces).T
        values = {self.name: alike.diagonal().tolist()}
        if len(found) > 1:
            others = alike[~torch.eye(len(found), dtype=torch.bool)]
            values[f"{self.name}_stranger"] = [float(others.mean())]
        return values
