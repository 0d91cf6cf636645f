"""Laying a cartoon's eyes in whole. Patches would break them up, and the sitter's own are a photo's."""

import torch
from torch import Tensor

from polystyle.model.faces.mesh import POINTS
from polystyle.model.strokes.maps import (
    blur,
    hue,
    luma,
    mean_in,
    mix,
    places,
    ramp,
    sampled,
    scaled,
    spread_out,
)
from polystyle.model.strokes.P import p
from polystyle.model.strokes.reference import SIZE
from polystyle.model.strokes.sitter import Parts
from polystyle.model.strokes.source import Source
from polystyle.model.strokes.tones import Plan

# For each eye: its outer corner, over the lid to the inner one and back, and then its iris.
_EYES = [[*POINTS[f"{side} eye"], POINTS[f"{side} iris"][0]] for side in ("left", "right")]


def laid_in(
    drawn: Tensor,
    photo: Tensor,
    source: Source,
    mesh: Tensor,
    parts: Parts,
    plan: Plan,
    share: Tensor,
) -> Tensor:
    """They take half of the sitter's shape of eye, and their gaze and colour.

    If either eye is shut or hidden, or behind glasses, both are left as they were drawn.
    """
    reference = source.reference
    own, theirs = (torch.stack([one[:, eye] for eye in _EYES], 1) for one in (mesh, reference.mesh))
    middles = [one[:, :, :8].mean(2, keepdim=True) for one in (own, theirs)]
    widths = [(one[:, :, :1, :1] - one[:, :, 4:5, :1]).abs() + 1e-3 for one in (own, theirs)]
    wanted = mix(
        own, middles[0] + (theirs - middles[1]) * widths[0] / widths[1], p("eyeshape", 0.55)
    )
    at = spread_out(wanted.flatten(1, 2), (theirs - wanted).flatten(1, 2), 0.16, 128)
    maps = torch.cat([reference.picture, scaled(blur(reference.maps["eyes"], 1.5), drawn)], 1)
    laid, around = sampled(maps, places(SIZE, drawn) + scaled(at, drawn)).split([3, 1], 1)

    left, right = ramp((own[:, :, 6:7, 1:] - own[:, :, 2:3, 1:]) / widths[0], 0.15, 0.19).split(
        1, 1
    )
    hidden = mean_in(parts.glasses + parts.cover + parts.hair, parts.eyes)
    share = ramp(share * left * right * ramp(hidden, 0.4, 0.2), 0.3, 0.5)
    # The reference's skin stays behind: only what differs from it is laid in.
    skin, grey = source.palette.means["skin"], luma(laid)
    inside = ramp(around, 0.35, 0.7)
    unlike_skin = ramp((laid - skin).square().sum(1, keepdim=True).sqrt(), 0.12, 0.3)
    iris = hue(mean_in(photo, parts.eyes.square() * (-12 * luma(photo)).exp()))
    tint = mix(1, iris, ramp(grey, 0.8, 0.5))
    coloured = (grey * (1 - 0.4 * plan.deepened) + 0.03) * mix(hue(laid), tint, plan.own) - 0.03
    bare = (plan.skin.level + 0.03) * plan.skin.hue - 0.03
    return mix(
        drawn, mix(bare, coloured, unlike_skin.maximum(inside)), share * ramp(around, 0.01, 0.15)
    )
