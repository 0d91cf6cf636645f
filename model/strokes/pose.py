"""Posing a face for one reference: in its proportions, facing its way, and matched to it place by place."""

from typing import NamedTuple

import torch
from torch import Tensor

from polystyle.model.faces import proportions
from polystyle.model.faces.parsing import yaw
from polystyle.model.ops.maps import (
    blur,
    luma,
    mean_in,
    mix,
    places,
    ramp,
    reduced,
    sampled,
    scaled,
    spread_out,
)
from polystyle.model.strokes.content import ContentMaps, Parts
from polystyle.model.strokes.search import CELLS, SIDE
from polystyle.model.strokes.source import StrokeSource

EXAGGERATION = 0.7  # the most of a reference's proportions that a face can take and stay itself
TURNED, HYSTERESIS = 0.03, 0.1  # in face widths of yaw


class Pose(NamedTuple):
    """Maps are [B, C, SIDE, SIDE], in 0..1 unless they are places. Single values are [B, 1, 1, 1]."""

    photo: Tensor
    draft: Tensor  # its luma
    parts: Parts
    mesh: Tensor
    depth: Tensor  # from 0 for light skin to 1 for deep
    edges: Tensor  # about 1 on the face's stronger lines
    shaped: Tensor  # where each place lies in the photo, before any mirroring
    mirrored: Tensor  # true or false
    at: Tensor  # where each place lies on the reference
    lighting: Tensor  # the reference's luma there
    skin_on_skin: Tensor  # where both have skin there, as far as they are `alike`
    rest_on_rest: Tensor  # where both have hair, or both clothes
    alike: Tensor  # 1 if both meshes can be trusted, and are turned as far
    unsure: Tensor  # 1 where the meshes say nothing


def posed(
    source: StrokeSource,
    content: ContentMaps,
    draft: Tensor,
    shape: Tensor,
    strength: Tensor,
    was_mirrored: Tensor | float,
) -> Pose:
    """Up to a half, `shape` passes on only a cartoon's proportions.

    `was_mirrored` is 1 or -1 if a video's last frame was or was not, and otherwise 0.
    """
    reference, here = source.reference, places(SIDE, draft)
    seen, rating = content.traits[:, :, None, None].split(1, 1)
    amount = mix(reference.traits["caricature"] * ramp(shape, 0, 0.5), 1, ramp(shape, 0.5, 1))
    amount = EXAGGERATION * amount * seen * strength
    shifts = proportions.shifts(content.mesh, reference.moves) * amount[:, 0]
    mesh = content.mesh + shifts
    coarse = places(SIDE // 4, draft)
    shaped = here - scaled(spread_out(mesh, shifts, 0.12, coarse), here)

    # References face right. It is the photo that is mirrored, so that a source needs no work.
    own_yaw, their_yaw = (yaw(one)[:, None, None, None] for one in (mesh, reference.mesh))
    mirrored = -own_yaw * ramp(their_yaw, 0.03, 0.08) > TURNED - HYSTERESIS * was_mirrored
    maps = sampled(torch.cat([draft, content.maps], 1), flipped(shaped, mirrored))
    mesh = torch.where(mirrored[:, 0], proportions.mirrored(mesh), mesh)
    photo, parts = maps[:, 1:4], Parts(*maps[:, 4:].split(1, 1))

    trust = seen * reference.traits["trust"]
    at = here + trust * scaled(spread_out(mesh, reference.mesh - mesh, 0.15, coarse), here)
    alike = trust * (-((torch.where(mirrored, -own_yaw, own_yaw) - their_yaw) / 0.4).square()).exp()
    there = scaled(sampled(source.coarse, reduced(at, CELLS)), at)
    lighting, flesh, hair, clothes = there.split(1, 1)
    grey = luma(photo)
    return Pose(
        photo, maps[:, :1], parts, mesh, _depth(rating, grey, parts), _edges(grey, parts), shaped,
        mirrored, at, lighting, alike * parts.skin * flesh * (1 - parts.cover),
        parts.hair * hair + parts.clothes * clothes, alike, (1 - trust).maximum(blur(parts.cover, 2)),
    )  # fmt: skip


def flipped(maps: Tensor, mirrored: Tensor) -> Tensor:
    return torch.where(mirrored, maps.flip(3), maps)


def _depth(rating: Tensor, grey: Tensor, parts: Parts) -> Tensor:
    """A photo's lightness is largely its lighting, so it counts for less than the face network's rating."""
    lit = mean_in(grey, (parts.face * parts.skin * (1 - parts.glasses)).square() * grey)
    return mix(ramp(rating, 0.15, 0.8), ramp(lit, 0.68, 0.38).square(), 0.25)


def _edges(grey: Tensor, parts: Parts) -> Tensor:
    edges = blur((grey - blur(grey, 2.5)).square(), 1.5).sqrt()
    edges = (edges / (1.7 * mean_in(edges, parts.face) + 1e-3)).clamp(max=1.3)
    return edges * blur(parts.face, 3).maximum(parts.skin)
