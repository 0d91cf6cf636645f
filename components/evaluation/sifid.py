"""How near each drawing's textures are to the reference's."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from polystyle.components.config.settings import EvaluateSettings
from polystyle.components.evaluation.metric import Metric, StyleTargets, Values
from polystyle.components.system.threads import map_in_threads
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
            name: map_in_threads(
                partial(frechet, b=wanted[count]), (one[count] for one in found), self.device
            )
            for count, name in self.names.items()
        }

    def describe(self, pixels: Tensor) -> list[Textures]:
        return map_in_threads(
            lambda one: self.network(to_signed(one.to(self.device))), pixels, self.device
        )
