"""Turning trained networks into a prior, with the pool of pictures that it carries."""

import hashlib
from typing import Any

import torch
from torch import Tensor

from polystyle.model.backbone import Architecture, Backbone
from polystyle.model.pretraining.prior import rescaling
from polystyle.model.pretraining.prior.blends import draw_blends
from polystyle.model.pretraining.prior.mapping import base_codes, fit_mapping
from polystyle.model.pretraining.prior.objective import PriorNetworks
from polystyle.model.pretraining.prior.schedule import Schedule
from polystyle.model.prior import Prior, PriorCard
from polystyle.model.training.loop import seed_for

POOL_SIZE = 200


def origin_of(pixels: Tensor, schedule: dict[str, Any], seed: int) -> dict[str, Any]:
    return {
        "command": "polystyle prior train",
        "pictures": len(pixels),
        "pixels_sha256": hashlib.sha256(pixels.contiguous().numpy().data).hexdigest(),
        "seed": seed,
        "schedule": schedule,
    }


def assemble(
    networks: PriorNetworks, pixels: Tensor, card: PriorCard, schedule: Schedule, seed: int
) -> Prior:
    generator, encoder = networks.eval().generator, networks.encoder
    architecture = Architecture(generator.spec, encoder.width, None, networks.detail.width)
    backbone = Backbone(architecture, generator, encoder, networks.detail)
    torch.manual_seed(seed_for(seed, "codes"))
    rescaling.place_codes(generator, encoder, base_codes(encoder, pixels))
    fit_mapping(generator, base_codes(encoder, pixels, relit=0.3), schedule.mapping_steps)
    rescaling.suit_the_papers_rates(backbone)
    networks.requires_grad_(False).half().float()  # so that it is stored as float16
    return Prior(card, backbone, networks.critic.discriminator, draw_pool(backbone, pixels, seed))


def draw_pool(backbone: Backbone, pixels: Tensor, seed: int) -> Tensor:
    return draw_blends(backbone, pixels, min(POOL_SIZE, len(pixels)), seed_for(seed, "pool"))
