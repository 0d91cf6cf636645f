"""A reference made ready to paint from. None of this depends on the sitter."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from polystyle.model.pixels import resize
from polystyle.model.strokes import search
from polystyle.model.strokes.maps import (
    blur,
    blur_within,
    border_of,
    constant,
    hue,
    luma,
    mean_in,
    places,
    ramp,
    spread_in,
)
from polystyle.model.strokes.reference import Shares, Unpacked, row_of, unpack
from polystyle.model.strokes.search import SIDE

_LEVELS = np.linspace(0, 1, 7, dtype=np.float32)[:, None, None]  # of a palette's curve


class Palette(NamedTuple):
    """Colours are [B, 3, 1, 1] and the rest [B, 1, 1, 1], all in 0..1."""

    means: dict[str, Tensor]  # each part's colour
    spreads: dict[str, Tensor]  # of each part's luma
    darkest: Tensor  # luma
    lightest: Tensor  # the colour of the face's lights
    colourful: Tensor  # 0 if its hues follow from its luma, as a drawing's or a statue's do
    curve: Tensor  # [B, 3, steps, 1]: its usual hue at each level of luma
    flat: Tensor  # 1 if it is made of even areas of colour, as a cartoon or a woodblock print is
    outlined: Tensor  # 1 if lines run round those
    on_paper: Tensor  # 1 if it is in one colour on a light ground


class Source(NamedTuple):
    reference: Unpacked
    grey: Tensor  # [B, 1, SIDE, SIDE]
    parts: Tensor  # [B, 3, SIDE, SIDE]: where it has flesh that may be copied, hair and clothes
    palette: Palette
    levels: list[search.Level]


@lru_cache(16)  # each takes about 25 MB
def source_for(shares: Shares, device: torch.device) -> Source:
    with torch.inference_mode(False), torch.no_grad():  # so that it serves any later caller
        return source_of(row_of(shares).to(device))


def source_of(rows: Tensor) -> Source:
    reference = unpack(rows)
    picture, maps = (
        resize(reference.picture, SIDE),
        {k: resize(v, SIDE) for k, v in reference.maps.items()},
    )
    grey, here = blur(luma(picture), 0.6), places(SIDE, rows)
    levels = search.levels_of(picture, guides_of(grey, maps, here + 0 * grey))
    palette = _palette(picture, maps, reference, here[:, 1:])
    flesh = (maps["skin"] + maps["lips"] + maps["eyes"]).clamp(max=1.0) * (1 - maps["barred"])
    return Source(
        reference,
        grey,
        torch.cat(
            [
                flesh,
                maps["hair"],
                (maps["person"] - flesh - maps["hair"] - maps["barred"]).clamp(min=0.0),
            ],
            1,
        ),
        palette,
        levels,
    )


def guides_of(grey: Tensor, maps: Mapping[str, Tensor], at: Tensor) -> dict[str, Tensor]:
    """What the search compares, for a reference and a drawing alike. `at` is each place on the reference."""
    person = maps["person"]
    shade = blur_within(grey, person + 0.01, 5)
    return {
        **maps, "u": at[:, :1] / 2, "v": at[:, 1:] / 2, "person": blur(person, 1), "near": blur(person, 7),
        "shade": shade * person, "lines": (grey - shade) * person,
    }  # fmt: skip


def _nearness(grey: Tensor) -> Tensor:
    return (1 - (grey - constant(_LEVELS, grey)).abs() * (len(_LEVELS) - 1)).clamp(min=0.0)


def hue_at(curve: Tensor, grey: Tensor) -> Tensor:
    """The hue that a palette's curve has at each pixel's luma."""
    return (curve[..., 0] @ _nearness(grey.clamp(0.0, 1.0)).flatten(2)).unflatten(2, grey.shape[2:])


def _palette(
    picture: Tensor, maps: Mapping[str, Tensor], reference: Unpacked, down: Tensor
) -> Palette:
    grey, allowed = luma(picture), 1 - maps["barred"]
    person, flesh = maps["person"] * allowed, maps["skin"] + maps["lips"] + maps["eyes"]
    clothes = (maps["person"] - flesh - maps["hair"]).clamp(min=0) * ramp(down, 0.2, 0.5)
    parts = {"skin": maps["skin"], "hair": maps["hair"], "lips": maps["lips"], "clothes": clothes}
    # A part that it lacks takes after the whole figure.
    within = {name: one * one * allowed + 0.003 * person for name, one in parts.items()}
    means = {name: mean_in(picture, one) for name, one in (within | {"person": person}).items()}
    spreads = {name: spread_in(grey, one) for name, one in (within | {"person": person}).items()}
    level = (grey - luma(means["person"])) / spreads["person"]
    near = (_nearness(grey) + 1e-4 * (-8 * (grey - constant(_LEVELS, grey)).abs()).exp()) * (
        person + 1e-5
    )
    curve = (hue(picture).flatten(2) @ near.flatten(2).mT / near.sum((2, 3))[:, None])[..., None]
    off_the_curve = (hue(picture) - hue_at(curve, grey)) * (grey + 0.03)
    variety = mean_in(off_the_curve.square().sum(1, keepdim=True), person).sqrt()
    paper = reference.backdrop.mean((2, 3), keepdim=True)
    bare = ramp((paper - means["skin"]).square().sum(1, keepdim=True).sqrt(), 0.16, 0.1) * ramp(
        luma(paper), 0.6, 0.7
    )
    painted = 1 - reference.traits["sculpture"]
    colourful = painted * ramp(variety - 0.025 * bare, 0.016, 0.028)
    around = blur(grey, 1.5)
    evenness = mean_in((-(grey - around).abs() / 0.004).exp(), within["skin"])
    flat = colourful * ramp(evenness, 0.33, 0.42)
    ink = mean_in(
        (around - grey - 0.03).clamp(min=0.0),
        border_of(blur(maps["person"], 2)) + border_of(blur(flesh, 2)),
    )
    return Palette(
        means, spreads, mean_in(grey, person * (-3 * level).clamp(max=12).exp()),
        mean_in(picture, (flesh * allowed + 0.003 * person) * (4 * level).clamp(max=12).exp()),
        colourful, curve, flat, flat * ramp(ink, 0.012, 0.03), painted * (1 - colourful) * ramp(luma(paper), 0.25, 0.4),
    )  # fmt: skip
