"""The metrics of one evaluation, each named after the weights and size that it really uses."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from polystyle.components.support import pictures
from polystyle.components.support.settings import EvaluateSettings
from polystyle.model.metrics.distances import Gaussian, frechet, kernel_distance
from polystyle.model.metrics.inception import FidFeatures, Sifid
from polystyle.model.metrics.likeness import SelfSimilarity, read_arcface
from polystyle.model.pixels import to_signed
from polystyle.model.weights import fetch, records
from polystyle.model.weights.records import Weights

BATCH = 4
FID_CHOICES = {
    "auto": [records.FID_INCEPTION, records.INCEPTION],
    "standard": [records.FID_INCEPTION],
    "imagenet": [records.INCEPTION],
}


class Scorers:
    def __init__(
        self, settings: EvaluateSettings, size: int, with_fid: bool, device: torch.device
    ) -> None:
        chosen = self.choose_weights(settings, with_fid)
        self.records = list(dict.fromkeys(record for record, _ in chosen.values()))
        self.device = device
        self.sifid = Sifid(chosen["sifid"][1]).to(device)
        self.sifid_names = {count: f"sifid_{count}_at_{size}px" for count in (64, 192)}
        self.protocols = {
            name: f"SIFID to the reference on {count} Inception v3 features, at {size} px. Lower is closer."
            for count, name in self.sifid_names.items()
        }

        record, file = chosen["likeness"]
        arcface = record is records.ARCFACE
        self.likeness = (read_arcface(file) if arcface else SelfSimilarity(file)).to(device)
        self.likeness_name = "likeness_arcface" if arcface else "likeness_dinov2_selfsim"
        measure = (
            "Cosine of ArcFace embeddings"
            if arcface
            else "Correlation of DINOv2-small patch self-similarities"
        )
        self.protocols |= {
            self.likeness_name: f"{measure}, between a result and its input. Higher is more alike.",
            f"{self.likeness_name}_stranger": "The same between a result and the other inputs: the floor.",
        }

        if with_fid:
            record, file = chosen["fid"]
            standard = record is records.FID_INCEPTION
            self.fid = (FidFeatures.standard if standard else FidFeatures.imagenet)(file).to(device)
            self.fid_suffix = "" if standard else "_torchvision"
            weights = (
                "pytorch-fid's weights"
                if standard
                else "torchvision's weights, unlike published figures"
            )
            self.protocols |= {
                f"fid{self.fid_suffix}": f"FID to the target set, with {weights}. Counts must match.",
                f"kid{self.fid_suffix}": f"KID to the target set over all pairs, with {weights}.",
            }

    @staticmethod
    def choose_weights(
        settings: EvaluateSettings, with_fid: bool
    ) -> dict[str, tuple[Weights, Path]]:
        # ArcFace's terms are unclear, so it is used only by those who have it or ask for it.
        arcface = settings.likeness == "arcface" or (
            settings.likeness == "auto" and fetch.find(records.ARCFACE)
        )
        wanted = {
            "sifid": [records.INCEPTION],
            "likeness": [records.ARCFACE if arcface else records.DINOV2],
        }
        if with_fid:
            wanted["fid"] = FID_CHOICES[settings.fid_weights]
        return {use: fetch.first_available(choices) for use, choices in wanted.items()}

    def description(self) -> dict[str, Any]:
        """What the scores mean, and which two of them a review goes by."""
        return {
            "sifid": self.sifid_names[192],
            "likeness": self.likeness_name,
            "protocols": self.protocols,
            "licences": [asdict(record.licence) for record in self.records],
        }

    def identify(self, faces: Tensor) -> Tensor:
        return self._features(self.likeness, faces)

    def describe(self, files: Sequence[Path]) -> Tensor:
        """FID features [N, 2048] of aligned picture files."""
        found = [self._features(self.fid, pictures.read_stack([file])) for file in files]
        return torch.cat(found) if found else torch.empty(0, 2048)

    def textures(self, pixels: Tensor) -> list[dict[int, Gaussian]]:
        return [self.sifid(to_signed(picture.to(self.device))) for picture in pixels]

    def distance_to(self, drawn: Tensor, targets: Tensor) -> dict[str, float]:
        """FID and KID between results (uint8) and the features of a target set."""
        if len(drawn) < 2 or len(targets) < 2:
            return {}
        features = self._features(self.fid, drawn)
        return {
            f"fid{self.fid_suffix}": frechet(Gaussian.fit(features), Gaussian.fit(targets)),
            f"kid{self.fid_suffix}": kernel_distance(features, targets),
        }

    def _features(self, network: Callable[[Tensor], Tensor], pixels: Tensor) -> Tensor:
        return torch.cat(
            [network(to_signed(batch.to(self.device))).cpu() for batch in pixels.split(BATCH)]
        )
