"""Turning trained networks into a prior, with the pool of pictures that it carries."""

import hashlib
from typing import Any

import torch
from torch import Tensor

from polystyle.model.backbone import Architecture, Backbone
from polystyle.model.ops import augment, colour
from polystyle.model.ops.pixels import resize, to_bytes, to_signed
from polystyle.model.pretraining.prior.centring import add_centring
from polystyle.model.pretraining.prior.objective import PriorNetworks
from polystyle.model.pretraining.prior.schedule import Schedule
from polystyle.model.prior import Prior, PriorCard
from polystyle.model.training.loop import Report, seed_for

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
    networks: PriorNetworks,
    pixels: Tensor,
    card: PriorCard,
    schedule: Schedule,
    seed: int,
    report: Report,
) -> Prior:
    networks.half().float().eval().requires_grad_(False)  # so that it is stored as float16
    architecture = Architecture(
        networks.generator.spec, networks.encoder.width, None, networks.detail.width
    )
    backbone = Backbone(architecture, networks.generator, networks.encoder, networks.detail)
    pool = draw_pool(backbone, pixels, seed)
    centred = add_centring(backbone, pixels, schedule, seed, report).half().float()
    return Prior(card, centred, networks.critic.discriminator, pool)


def draw_pool(backbone: Backbone, pixels: Tensor, seed: int) -> Tensor:
    return draw_blends(backbone, pixels, min(POOL_SIZE, len(pixels)), seed_for(seed, "pool"))


@torch.no_grad()
def draw_blends(backbone: Backbone, pixels: Tensor, count: int, seed: int) -> Tensor:
    """New faces, uint8: the hair of one picture, the eyes of a second, the nose and mouth of a third.

    Samples from random z are too soft to stand in for photographs, and an average of faces is too.
    The three are neighbours in pose and light, so that they join without a seam.
    """
    device = backbone.generator.device
    patterns = torch.cat(
        [colour.split(resize(to_signed(part), 32))[0] for part in pixels.split(64)]
    )
    layouts = (patterns * augment.oval(patterns, 0.62, 0.75)).flatten(1)
    anchors = torch.randperm(len(pixels), generator=torch.Generator().manual_seed(seed))[:count]
    blends = []
    for trio in torch.cdist(layouts[anchors], layouts).topk(3, largest=False).indices:
        w_plus, detail = backbone.encode(to_signed(pixels[trio].to(device)))
        joined = {row: (maps * _regions(maps)).sum(0, keepdim=True) for row, maps in detail.items()}
        blends.append(to_bytes(backbone.generator(w_plus.mean(0, keepdim=True), joined)).cpu())
    return torch.cat(blends)


def _regions(like: Tensor) -> Tensor:
    """Masks [3, 1, H, W] that sum to one: the surroundings, the upper face and the lower face."""
    face = augment.oval(like, 0.46, 0.58, 0.25)
    lower = (
        (torch.linspace(-1, 1, like.shape[-1], device=like.device)[:, None] - 0.06) / 0.14
    ).clamp(0, 1)
    return torch.stack([1 - face, face * (1 - lower), face * lower])[:, None]
