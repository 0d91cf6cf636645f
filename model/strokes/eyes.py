"""Laying the reference's eyes in whole, as patches would break them up."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.faces.mesh import POINTS
from polystyle.model.faces.parsing import yaw
from polystyle.model.ops.maps import (
    blur,
    constant,
    from_hue,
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
from polystyle.model.strokes.pose import Pose
from polystyle.model.strokes.reference import SIZE
from polystyle.model.strokes.source import StrokeSource
from polystyle.model.strokes.tones import Colours

# For each eye: its outer corner, over the lid to the inner one and back, and then its iris.
_EYES = [[*POINTS[f"{side} eye"], POINTS[f"{side} iris"][0]] for side in ("left", "right")]
ROWS, COLUMNS = slice(160, 320), slice(112, 400)  # where the eyes of an aligned drawing lie
OUTER, TOP, INNER, BOTTOM, IRIS = 0, 2, 4, 6, 8


def laid_in(
    drawn: Tensor, source: StrokeSource, pose: Pose, colours: Colours, share: Tensor
) -> Tensor:
    """They take most of the person's shape of eye, and their gaze and colour.

    If either of the person's is shut or hidden, or behind glasses, both are left as they were drawn.
    """
    reference, palette, parts = source.reference, source.palette, pose.parts
    own, theirs = (
        torch.stack([one[:, eye] for eye in _EYES], 1) for one in (pose.mesh, reference.mesh)
    )
    middle, their_middle = (one[:, :, :IRIS].mean(2, keepdim=True) for one in (own, theirs))
    like_theirs = middle + (theirs - their_middle) * _width(own) / _width(theirs)
    lids = mix(own, like_theirs, mix(0.25, 0.55, reference.traits["caricature"]))
    wanted = torch.cat([lids[:, :, :IRIS], own[:, :, IRIS:]], 2)
    fine, half, coarse = (_window(places(SIZE // step, drawn), step) for step in (1, 2, 4))
    moves = spread_out(wanted.flatten(1, 2), (theirs - wanted).flatten(1, 2), 0.16, coarse)
    grey, at = sampled(reference.light, fine + scaled(moves, fine)), half + scaled(moves, half)
    hues = scaled(hue(sampled(reference.picture, at)), grey)
    around = scaled(sampled(blur(reference.maps["eyes"], 1.5), at), grey) * constant(
        _fading(), grey
    )

    # A statue's and a cartoon's eyes are much of its look, so they are always taken, and in full.
    whole = reference.traits["sculpture"].maximum(reference.traits["caricature"])
    spectacles = mean_in(reference.maps["barred"], reference.maps["eyes"]) * (1 - whole)
    hidden = mean_in(parts.glasses + parts.cover + parts.hair, parts.eyes).maximum(spectacles)
    share = share * pose.alike * _are_clear(source, theirs).maximum(whole)
    share = ramp(share * ramp(_opening(own), 0.15, 0.19) * ramp(hidden, 0.4, 0.2), 0.3, 0.5)
    share = share * ramp(yaw(reference.mesh), 0.38, 0.3)[:, None, None, None] * mix(0.9, 1, whole)

    # The skin around them becomes the person's. Their whites dim with it, or they would glare.
    skin, inside = palette.means["skin"], ramp(around, 0.35, 0.7)
    gain = (colours.skin.level + 0.03) / (luma(skin) + 0.03)
    gain = mix(gain, mix(gain.clamp(max=1.0), 1, 0.45 * palette.flat), inside)
    iris = ramp(grey / (luma(skin) + 0.01), 0.75, 0.55) * inside * colours.own * palette.colourful
    own_iris = mean_in(pose.photo, parts.eyes.square() * (-10 * luma(pose.photo)).exp())
    gain = gain * mix(1, (luma(own_iris) / 0.25).clamp(0.6, 1.0), iris)
    tint = mix(hues * mix(colours.skin.hue / hue(skin), 1, inside), hue(own_iris + 0.05), iris)
    change = from_hue((grey + 0.03) * gain - 0.03, tint) - _window(drawn, 1)
    rims = (COLUMNS.start, SIZE - COLUMNS.stop, ROWS.start, SIZE - ROWS.stop)
    return drawn + F.pad(change * (share * ramp(around, 0.02, 0.25)), rims)


def _window(maps: Tensor, step: int) -> Tensor:
    """Of maps that are this many times smaller than the drawing."""
    rows, columns = (slice(one.start // step, one.stop // step) for one in (ROWS, COLUMNS))
    return maps[..., rows, columns]


def _fading() -> NDArray[np.float32]:
    """So that the window's edge would not show, if an eye were on it."""
    lines = (np.arange(one.stop - one.start, dtype=np.float32) for one in (ROWS, COLUMNS))
    return np.outer(*((np.minimum(line, line[::-1]) / 12).clip(max=1) for line in lines))


def _width(eyes: Tensor) -> Tensor:
    return (eyes[:, :, OUTER, None, :1] - eyes[:, :, INNER, None, :1]).abs() + 1e-3


def _opening(eyes: Tensor) -> Tensor:
    """[B, 1, 1, 1]: the narrower eye's height over its width."""
    heights = eyes[:, :, BOTTOM, None, 1:] - eyes[:, :, TOP, None, 1:]
    return (heights / _width(eyes)).amin(1, keepdim=True)


def _are_clear(source: StrokeSource, eyes: Tensor) -> Tensor:
    """A reference's eyes that are shut, blank or in shadow would be holes in another face."""
    within = source.reference.maps["eyes"]
    grey = source.coarse[:, :1] / (luma(source.palette.means["skin"]) + 0.01)
    whites = mean_in(
        grey, within.square() * ramp(within, 0.7, 0.9) * (6 * grey).clamp(max=9.0).exp()
    )
    # In one colour, whites are often shaded over, and the eye still reads.
    whites = whites + 0.3 * (1 - source.palette.colourful)
    lit = ramp(whites, 0.8, 0.95) * ramp(mean_in(grey, within**4), 0.4, 0.5)
    pupils = mean_in(grey, within.square() * (-6 * grey).exp())
    return lit * ramp(pupils, 0.8, 0.7) * ramp(_opening(eyes), 0.2, 0.26)
