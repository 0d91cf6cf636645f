"""One set of faces, on which any model's styles can be drawn and scored.

A new metric is one file here and one row in `METRICS`.
"""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any, cast

import torch
from torch import Tensor

from polystyle.components.config.settings import EvaluateSettings
from polystyle.components.evaluation.likeness import LikenessMetric
from polystyle.components.evaluation.medium import MediumMetric
from polystyle.components.evaluation.metric import Metric, StyleTargets, Values
from polystyle.components.evaluation.scores import StyleScores
from polystyle.components.evaluation.set_distance import SetDistance
from polystyle.components.evaluation.sifid import SifidMetric
from polystyle.components.media.stacks import read_stack
from polystyle.components.system.threads import map_in_threads
from polystyle.model.metrics.skin import skin_lightness
from polystyle.model.ops.pixels import resize, to_bytes, to_signed
from polystyle.model.stylizer import Encoded, Stylizer
from polystyle.model.weights.records import Weights

KEPT_FACES = 64  # whose encodings serve every style. Each takes about 8 MB
METRICS: list[type[Metric[Any]]] = [
    SifidMetric,
    LikenessMetric,
    MediumMetric,
    SetDistance,
]


def choose_weights(
    settings: EvaluateSettings, with_targets: bool
) -> dict[type[Metric[Any]], list[Weights]]:
    """For each metric that applies."""
    kinds = [kind for kind in METRICS if with_targets or not kind.needs_targets]
    return {kind: kind.choose_weights(settings) for kind in kinds}


class Evaluator:
    def __init__(
        self,
        faces: Iterable[Path],
        settings: EvaluateSettings,
        device: torch.device,
        with_targets: bool = False,
    ) -> None:
        self.faces, self.device = read_stack(faces), device
        self.model: Stylizer | None = None
        self.encoded = dict[int, Encoded]()
        chosen = choose_weights(settings, with_targets)
        made = {kind: kind(self.faces, weights, device) for kind, weights in chosen.items()}
        self.metrics = list(made.values())
        # The two that a review goes by.
        self.sifid, self.likeness = (
            cast(SifidMetric, made[SifidMetric]),
            cast(LikenessMetric, made[LikenessMetric]),
        )

    def draw(self, stylizer: Stylizer, name: str) -> Tensor:
        """The finished drawings, uint8 at the model's own size."""
        if stylizer is not self.model:
            self.model, self.encoded = stylizer, {}
        style = stylizer.mixture({stylizer.names.index(name): 1})

        def draw(number: int) -> Tensor:
            given = resize(
                to_signed(self.faces[number, None].to(self.device)), stylizer.backbone.size
            )
            encoded = self.encoded.get(number) or stylizer.encoded(given)._replace(parsed=None)
            if number < KEPT_FACES * 256**2 // given.shape[-1] ** 2:
                self.encoded[number] = encoded
            return to_bytes(stylizer.picture(encoded, style)).cpu()

        return torch.cat(map_in_threads(draw, range(len(self.faces)), self.device))

    def score(self, name: str, drawn: Tensor, targets: StyleTargets) -> StyleScores:
        """With the same scores for each face's own photo, and for the next face's."""
        drawn = torch.cat(
            [to_bytes(resize(to_signed(one), self.faces.shape[-1])) for one in drawn.split(1)]
        )
        values, unstyled, stranger = Values(), Values(), Values()
        for one in self.metrics:
            values |= one.measure(drawn, targets)
            unstyled |= one.compare(one.of_faces, targets)
            if len(drawn) > 1:
                stranger |= one.compare([*one.of_faces[1:], one.of_faces[0]], targets)
        return StyleScores(
            name,
            _means(values),
            values[self.likeness.name],
            _means(unstyled),
            _means(stranger),
            [*map(skin_lightness, drawn)],
        )

    def description(self) -> dict[str, Any]:
        used = dict.fromkeys(record.licence for one in self.metrics for record in one.weights)
        return {
            "sifid": self.sifid.names[192],
            "likeness": self.likeness.name,
            "protocols": {key: text for one in self.metrics for key, text in one.protocols.items()},
            "licences": [*map(asdict, used)],
        }


def _means(values: Values) -> dict[str, float]:
    return {name: fmean(own) for name, own in values.items()}
