"""FID and KID: how near a style's drawings, as a set, are to a set of targets."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from polystyle.components.config.settings import EvaluateSettings
from polystyle.components.evaluation.metric import Metric, StyleTargets, Values
from polystyle.components.media.stacks import read_stack
from polystyle.model.metrics.distances import Gaussian, frechet, kernel_distance
from polystyle.model.metrics.inception import FidFeatures
from polystyle.model.weights import fetch, records
from polystyle.model.weights.records import Weights

CHOICES = {
    "auto": [records.FID_INCEPTION, records.INCEPTION],
    "standard": [records.FID_INCEPTION],
    "imagenet": [records.INCEPTION],
}


class SetDistance(Metric[Tensor]):
    needs_targets = True

    def __init__(self, faces: Tensor, weights: Sequence[Weights], device: torch.device) -> None:
        self.standard, self.known = weights[0] is records.FID_INCEPTION, dict[Path, Tensor]()
        read = FidFeatures.standard if self.standard else FidFeatures.imagenet
        self.network = read(fetch.fetch(weights[0])).to(device)
        self.fid, self.kid = (n if self.standard else f"{n}_torchvision" for n in ("fid", "kid"))
        super().__init__(faces, weights, device)

    @staticmethod
    def choose_weights(settings: EvaluateSettings) -> list[Weights]:
        return [fetch.first_available(CHOICES[settings.fid_weights])[0]]

    @property
    def protocols(self) -> dict[str, str]:
        unusual = "torchvision's weights, unlike published figures"
        weights = "pytorch-fid's weights" if self.standard else unusual
        return {
            self.fid: f"FID to the target set, with {weights}. Counts must match.",
            self.kid: f"KID to the target set over all pairs, with {weights}.",
        }

    def describe(self, pixels: Tensor) -> list[Tensor]:
        return [*self.features(self.network, pixels)]

    def compare(self, described: Sequence[Tensor], targets: StyleTargets) -> Values:
        if len(described) < 2 or len(targets.target_set) < 2:
            return {}
        for file in set(targets.target_set) - self.known.keys():
            self.known[file] = self.features(self.network, read_stack([file]))
        wanted = torch.cat([self.known[file] for file in targets.target_set])
        found = torch.stack([*described])
        return {
            self.fid: [frechet(Gaussian.fit(found), Gaussian.fit(wanted))],
            self.kid: [kernel_distance(found, wanted)],
        }
