"""Other people's networks that a training or an inversion learns through: which, and opening them."""

from collections.abc import Sequence
from logging import getLogger

import torch

from polystyle.model import prior as priors
from polystyle.model.multistyle.recipe import Recipe
from polystyle.model.networks.embedders import Clip, DinoSummary, Embedder
from polystyle.model.networks.vgg import Vgg
from polystyle.model.weights import fetch, records
from polystyle.model.weights.records import Weights
from polystyle.runtime.errors import WeightsUnavailable

log = getLogger(__name__)


def for_training(prior: str, recipe: Recipe, image_encoder: str) -> list[Weights]:
    """VGG first. They are on this machine when it returns."""
    if not recipe.paired:
        return [records.VGG16, *image_encoders(image_encoder, recipe.recipe == "mind-the-gap")]
    if recipe.vgg != "auto":
        choices = [records.ALL[recipe.vgg]]
    else:  # VGG19 as in the paper, or VGG16 with a prior of our own, which was trained against it
        choices = [records.VGG19, records.VGG16][priors.describe(prior).has_detail :]
    wanted = [choices, *[[records.ARCFACE]] * bool(recipe.identity_weight)]
    return [fetch.first_available(some)[0] for some in wanted]


def image_encoders(choice: str, both_clips: bool) -> list[Weights]:
    fetch.fetch(records.VGG16)  # whatever uses an image encoder uses this too
    clips = [records.CLIP_B32, records.CLIP_B16][: 1 + both_clips]
    if choice != "dinov2":
        try:
            return [fetch.first_available([clip])[0] for clip in clips]
        except WeightsUnavailable:
            if choice == "clip":
                raise
            log.warning("CLIP could not be downloaded; DINOv2-small stands in for it.")
    return [fetch.first_available([records.DINOV2])[0]]


def embedder(chosen: Sequence[Weights], device: torch.device) -> Embedder | None:
    """Of the image encoders among `chosen`."""
    kinds = {records.CLIP_B32: Clip, records.CLIP_B16: Clip, records.DINOV2: DinoSummary}
    encoders = [kinds[one](fetch.fetch(one)) for one in chosen if one in kinds]
    return Embedder(encoders).to(device) if encoders else None


def vgg(record: Weights, device: torch.device) -> Vgg:
    return Vgg.read(fetch.fetch(record)).to(device)
