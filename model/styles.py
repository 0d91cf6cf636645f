"""A style's own weights, and how they change a code.

The paper's Style Transformation Network (STN) is one square matrix for each S row width. The
`likeness` recipe adds a bias for each row and an adapter for each layer.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from polystyle.model.networks.generator import Generator
from polystyle.model.networks.modulated import Adapter, ToRGB

StyleWeights = Mapping[str, Tensor]


@dataclass(frozen=True)
class StyleLayout:
    first_row: int  # S rows below this one are left alone
    adapters: bool

    def neutral(self, generator: Generator) -> dict[str, Tensor]:
        """One style's weights, set so that they change nothing."""
        weights = {}
        for row, layer in list(enumerate(generator.layers))[self.first_row :]:
            outputs, inputs = layer.conv.weight.shape[1:3]
            weights[f"stn.{inputs}"] = torch.eye(inputs)
            if self.adapters:
                rgb = isinstance(layer, ToRGB)
                weights[f"bias.{row}"] = torch.zeros(inputs)
                weights[f"mix.{row}"] = torch.zeros(outputs, inputs if rgb else outputs)
                weights[f"shift.{row}"] = torch.zeros(outputs)
                if not rgb:
                    weights[f"grain.{row}"] = torch.zeros(outputs)
        return weights

    def apply(
        self, weights: StyleWeights, s: Sequence[Tensor]
    ) -> tuple[list[Tensor], dict[int, Adapter]]:
        """Transforms S rows. Every weight has a leading axis of one style a sample, as `s` has."""
        styled, adapters = list(s), {}
        with torch.autocast(s[0].device.type, enabled=False):
            for row in range(self.first_row, len(s)):
                matrix = weights[f"stn.{s[row].shape[1]}"]
                styled[row] = (matrix @ s[row].float()[:, :, None])[:, :, 0]
                if self.adapters:
                    styled[row] = styled[row] + weights[f"bias.{row}"]
                    mix, shift = weights[f"mix.{row}"], weights[f"shift.{row}"]
                    adapters[row] = Adapter(mix, shift, weights.get(f"grain.{row}"))
        return styled, adapters
