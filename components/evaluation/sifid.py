"""How near each drawing's textures are to the reference's."""

from collections.abc import Sequence

import torch
from torch import Tensor

from polystyle.components.config.settings import EvaluateSettings
from polystyle.components.evaluation.metric import Metric, StyleTargets, Values
from polystyle.model.metrics import inception
from polystyle.model.metrics.distances import Gaussian, frechet
from polystyle.model.ops.pixels import to_signed
from polystyle.model.weights import fetch, records
from polystyle.model.weights.records import Weights

Textures = dict[int, Gaussian]  # by the number of features


class SifidMetric(Metric[Textures]):
    def __init__(self, faces: Tensor, weights: Sequence[Weights], device: torch.device) -> None:
        self.network = inception.Sifid(fetch.fetch(weights[0])).to(device)
        self.names = {count: f"sifid_{count}_at_{faces.shape[-1]}px" for count in (64, 192)}
        super().__init__(faces, weights, device)

    @staticmethod
    def choose_weights(settings: EvaluateSettings) -> list[Weights]:
        return [fetch.first_available([records.INCEPTION_STEM])[0]]

    @property
    def protocols(self) -> dict[str, str]:
        size = self.faces.shape[-1]
        return {
            name: f"SIFID to the reference on {count} Inception v3 features, at {size} px. Lower is closer."
            for count, name in self.names.items()
        }

    def compare(self, found: Sequence[Textures], targets: StyleTargets) -> Values:
        (wanted,) = self.of_reference(targets)
        return {
            name: [frechet(one[count], wanted[count]) for one in found]
            for count, name in self.names.items()
        }

    def describe(self, pixels: Tensor) -> list[Textures]:
        return [self.network(to_signed(picture.to(self.device))) for picture in pixels]
