"""Which weights the `likeness` recipe trains, and how fast."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from polystyle.model.backbone import Backbone
from polystyle.model.multistyle.likeness.parameters import StyleParameters
from polystyle.model.multistyle.losses.totals import UnpairedLoss
from polystyle.model.multistyle.recipe import Recipe
from polystyle.model.styles.detail_styles import (
    COLOUR_MLP,
    PERSON_GAIN,
    TILE,
    TILE_GAIN,
)
from polystyle.model.training.optimizers import Muon, Optimizers

PROBE_RATE = 0.015
# As shares of the adapter rate.
MIX_SHARE = 0.12
VECTOR_SHARES = {
    "bias": 0.5,
    "gain": 0.5,
    "shift": 1.0,
    "grain": 0.5,
    "rgb": 0.5,
    COLOUR_MLP: 0.5,
    "gate": 0.3,
    "place": 0.5,
    PERSON_GAIN: 0.5,
    TILE_GAIN: 0.5,
    TILE: 0.6,
}


def build_optimizers(
    backbone: Backbone, style_parameters: Sequence[StyleParameters], recipe: Recipe
) -> Optimizers:
    """With a generator rate, unfreezes the generator's convolutions above the detail path."""
    kinds: dict[str, list[Tensor]] = defaultdict(list)
    for parameters in style_parameters:
        for key, value in parameters.free.items():
            kinds[key.partition(".")[0]].append(value)
    stns = {"params": kinds["stn"], "lr": recipe.stn_rate}

    matrices = [{"params": kinds["mix"], "lr": MIX_SHARE * recipe.adapter_rate}]
    for weight in backbone.styled_convolutions().values() if recipe.generator_rate else ():
        rate = recipe.generator_rate * float(weight.detach().std())
        matrices.append({"params": [weight.requires_grad_()], "lr": rate})
    vectors = [
        {"params": kinds[k], "lr": share * recipe.adapter_rate}
        for k, share in VECTOR_SHARES.items()
    ]
    adam = torch.optim.Adam([stns, *vectors], betas=(0.8, 0.99), fused=True)
    return Optimizers(Muon(matrices, recipe.adapter_rate, momentum=0.8), adam)


def probe_optimizer(unpaired: Sequence[UnpairedLoss]) -> Optimizers:
    """The probes climb the loss that all else descends."""
    probe_weights = [parameter for unpaired in unpaired for parameter in unpaired.probe_weights]
    return Optimizers(
        torch.optim.Adam(probe_weights, PROBE_RATE, (0.5, 0.99), maximize=True, fused=True)
    )
