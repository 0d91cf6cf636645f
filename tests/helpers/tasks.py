"""A training on `mini`, without the pipeline around it."""

from dataclasses import replace

import torch

from polystyle.components.training import loss_networks
from polystyle.model import prior
from polystyle.model.bundled_networks import with_face_network
from polystyle.model.multistyle.mixing import MixingSet
from polystyle.model.multistyle.recipe import RECIPES
from polystyle.model.multistyle.task import References, Task
from polystyle.model.ops.pixels import to_signed
from polystyle.model.weights import records


def task_for(pixels, recipe, device="cpu", draws=8, **changes):
    device, chosen = torch.device(device), replace(RECIPES[recipe], **changes)
    mini = prior.load("mini").to(device)
    mini = with_face_network(mini) if chosen.detail else mini
    codes = mini.backbone.encoder(to_signed(pixels.to(device)))
    mixing = MixingSet.make(mini.backbone.generator, codes, draws, 0)
    return Task(
        mini, References(pixels, list(range(len(pixels))), mixing), chosen, 0,
        loss_networks.vgg(records.VGG16, device),
        embedder=loss_networks.embedder([] if chosen.paired else [records.DINOV2], device),
    )  # fmt: skip
