"""Which weights the `likeness` recipe trains, and how fast."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from polystyle.model.backbone import Backbone
from polystyle.model.finetune.learners import Learner
from polystyle.model.finetune.recipe import Recipe
from polystyle.model.finetune.unpaired import Look
from polystyle.model.optimizers import Muon, Optimizers

PROBE_RATE = 0.015
# As shares of the adapter rate.
MIX_SHARE = 0.12
VECTOR_SHARES = {
    "bias": 0.5,
    "gain": 0.5,
    "shift": 1.0,
    "grain": 0.5,
    "rgb": 0.5,
    "glaze": 0.5,
    "gate": 0.3,
    "place": 0.5,
    "figure": 0.5,
    "thread": 0.5,
    "weave": 0.6,
}


def build_optimizers(backbone: Backbone, learners: Sequence[Learner], recipe: Recipe) -> Optimizers:
    """With a generator rate, unfreezes the generator's convolutions above the detail path."""
    kinds: dict[str, list[Tensor]] = defaultdict(list)
    for learner in learners:
        for key, value in learner.free.items():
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


def build_search(looks: Sequence[Look]) -> Optimizers:
    """The probes climb the loss that all else descends."""
    searched = [parameter for look in looks for parameter in look.searched]
    return Optimizers(
        torch.optim.Adam(searched, PROBE_RATE, (0.5, 0.99), maximize=True, fused=True)
    )
