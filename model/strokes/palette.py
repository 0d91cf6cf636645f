"""A reference's colours, and what kind of medium they show."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from torch import Tensor

from polystyle.model.ops.maps import (
    blur,
    border_of,
    constant,
    hue,
    luma,
    mean_in,
    places,
    ramp,
    spread_in,
    summed,
)
from polystyle.model.strokes.reference import Unpacked

_LEVELS = np.linspace(0, 1, 7, dtype=np.float32)[:, None, None]  # of a palette's curve


class Palette(NamedTuple):
    """Colours are [B, 3, 1, 1] and the rest [B, 1, 1, 1], all in 0..1."""

    means: dict[str, Tensor]  # each part's colour
    spreads: dict[str, Tensor]  # of each part's luma
    darkest: Tensor  # luma
    lightest: Tensor  # the same, of the face
    curve: Tensor  # [B, 3, levels]: its usual hue at each level of luma
    colourful: Tensor  # 0 if its hues follow from its luma, as a drawing's or a statue's do
    on_paper: Tensor  # 1 if it is in one colour on a light ground
    flat: Tensor  # 1 if it is made of even areas of colour, as a cartoon or a woodblock print is
    outlined: Tensor  # 1 if lines run round those

    def hue_at(self, grey: Tensor) -> Tensor:
        return _along(self.curve, grey)


def palette_of(picture: Tensor, maps: Mapping[str, Tensor], reference: Unpacked) -> Palette:
    """`picture` and `maps` are the reference's, at 256 px."""
    grey, allowed = luma(picture), 1 - maps["barred"]
    person, flesh = maps["person"] * allowed, maps["skin"] + maps["lips"] + maps["eyes"]
    below = ramp(places(grey.shape[-1], grey)[:, 1:], 0.2, 0.5)
    parts = {name: maps[name] for name in ("skin", "hair", "lips")}
    parts["clothes"] = (maps["person"] - flesh - maps["hair"]).clamp(min=0.0) * below
    # A part that it lacks takes after the whole figure.
    within = {name: one * one * allowed + 0.003 * person for name, one in parts.items()}
    within["person"] = person
    means = {name: mean_in(picture, one) for name, one in within.items()}
    spreads = {name: spread_in(grey, one) for name, one in within.items()}
    level = (grey - luma(means["person"])) / spreads["person"]
    darkest = mean_in(grey, person * (-3 * level).clamp(max=12.0).exp())
    lightest = mean_in(grey, (flesh * allowed + 0.003 * person) * (4 * level).clamp(max=12.0).exp())

    # A level that it never reaches takes the hue of the nearest that it does.
    reach = 1e-4 * (-8 * (grey - constant(_LEVELS, grey)).abs()).exp()
    near = (_nearness(grey) + reach) * (person + 1e-5)
    curve = hue(picture).flatten(2) @ near.flatten(2).mT / near.sum((2, 3))[:, None]
    variety = mean_in(
        _length((hue(picture) - _along(curve, grey)) * (grey + 0.03)) ** 2, person
    ).sqrt()
    # Where the skin is the bare ground, a second or third chalk does not make it a painting.
    ground = reference.backdrop.mean((2, 3), keepdim=True)
    bare = ramp(_length(ground - means["skin"]), 0.16, 0.1) * ramp(luma(ground), 0.6, 0.7)
    painted = 1 - reference.traits["sculpture"]
    colourful = painted * ramp(variety - 0.025 * bare, 0.016, 0.028)
    on_paper = painted * (1 - colourful) * ramp(luma(ground), 0.25, 0.4)

    flat = colourful * flatness(grey, within["skin"])
    borders = border_of(blur(maps["person"], 2)) + border_of(blur(flesh, 2))
    ink = mean_in((blur(grey, 1.5) - grey - 0.03).clamp(min=0.0), borders)
    outlined = flat * ramp(ink, 0.012, 0.03)
    return Palette(means, spreads, darkest, lightest, curve, colourful, on_paper, flat, outlined)


def flatness(grey: Tensor, skin: Tensor) -> Tensor:
    """[B, 1, 1, 1]: 1 if the skin is even, and not because the picture is blurred. Both are at 256 px."""
    change = (grey - blur(grey, 1.5)).abs()
    edges = (change - 0.03).clamp(min=0.0).mean((2, 3), keepdim=True)
    return ramp(mean_in((-change / 0.004).exp(), skin), 0.33, 0.42) * ramp(edges, 0.001, 0.0025)


def _length(colours: Tensor) -> Tensor:
    return summed(colours.square()).sqrt()


def _nearness(grey: Tensor) -> Tensor:
    return (1 - (grey - constant(_LEVELS, grey)).abs() * (len(_LEVELS) - 1)).clamp(min=0.0)


def _along(curve: Tensor, grey: Tensor) -> Tensor:
    return (curve @ _nearness(grey.clamp(0.0, 1.0)).flatten(2)).unflatten(2, grey.shape[2:])
