"""Where a new `likeness` style starts: as the nearest base style, or else as a colour filter."""

import torch
from torch import Tensor

from polystyle.model.backbone import Backbone
from polystyle.model.multistyle.likeness.head_start import MOST_STYLES
from polystyle.model.multistyle.likeness.parameters import FeatureStatistics, StyleParameters
from polystyle.model.multistyle.losses.totals import UnpairedLoss
from polystyle.model.ops.colour import recoloured
from polystyle.model.ops.halves import Half
from polystyle.model.styles.detail_styles import draw_styled
from polystyle.model.stylizer import Stylizer

FACES_FOR_A_BASE_STYLE = 2


class Initialiser:
    @torch.no_grad()
    def __init__(self, backbone: Backbone, faces: Tensor, base: Stylizer | None) -> None:
        self.generator, self.base = backbone.generator, []
        self.encoded = backbone.encode(faces[:FACES_FOR_A_BASE_STYLE] if base else faces)
        self.statistics: dict[int | None, FeatureStatistics] = {}
        if base:
            rows = base.bank[:: 1 + (len(base.bank) - 1) // MOST_STYLES].split(1)
            self.base = [base.named(row) for row in rows]
            w_plus, detail = self.encoded[0][:1], {k: x[:1] for k, x in self.encoded[1].items()}
            s, start = self.generator.to_s(w_plus), base.coarse_features(w_plus)
            self.samples = [
                draw_styled(
                    self.generator, base_style, s, detail, start=start, half=Half.LEFT
                ).clamp(-1, 1)
                for base_style in self.base
            ]

    @torch.no_grad()
    def parameters_for(self, pictures: Tensor, unpaired: UnpairedLoss) -> StyleParameters:
        """It goes by strokes, not colours: those are soon learned."""
        nearest = base_style = None
        if self.base:
            gaps = [unpaired.distance(recoloured(sample, pictures)) for sample in self.samples]
            base_style = self.base[nearest := int(torch.stack(gaps).argmin())]
        if nearest not in self.statistics:
            self.statistics[nearest] = FeatureStatistics(self.generator, *self.encoded, base_style)
        parameters = StyleParameters(self.statistics[nearest], pictures)
        if base_style:
            parameters.start_from(base_style)
        return parameters
