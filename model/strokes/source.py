"""A reference made ready to paint from. None of this depends on the person."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from polystyle.model.ops.maps import blur, blur_within, luma, places
from polystyle.model.ops.pixels import resize
from polystyle.model.strokes import search
from polystyle.model.strokes.palette import Palette, palette_of
from polystyle.model.strokes.reference import Shares, Unpacked, row_of, unpack
from polystyle.model.strokes.search import SIDE


class StrokeSource(NamedTuple):
    reference: Unpacked
    grey: Tensor  # [B, 1, SIDE, SIDE]
    parts: Tensor  # [B, 3, SIDE, SIDE]: its flesh, hair and clothes, where they may be copied
    palette: Palette
    levels: list[search.Level]

    @property
    def contrast(self) -> Tensor:
        """[B, 1, 1, 1]: what differences of tone count for, so that faint chalk is searched as ink is."""
        return (0.17 / self.palette.spreads["person"].clamp(min=0.09)).square()


@lru_cache(16)  # each takes about 25 MB
def source_for(shares: Shares, device: torch.device) -> StrokeSource:
    with torch.inference_mode(False), torch.no_grad():  # so that it serves any later caller
        return source_of(row_of(shares).to(device))


def source_of(rows: Tensor) -> StrokeSource:
    reference = unpack(rows)
    picture = resize(reference.picture, SIDE)
    maps = {name: resize(one, SIDE) for name, one in reference.maps.items()}
    grey, allowed = blur(luma(picture), 0.6), 1 - maps["barred"]
    flesh = (maps["skin"] + maps["lips"] + maps["eyes"]).clamp(max=1.0) * allowed
    clothes = (maps["person"] - flesh - maps["hair"] - maps["barred"]).clamp(min=0.0)
    parts = torch.cat([flesh, maps["hair"] * allowed, clothes], 1)
    levels = search.levels_of(picture, guides_of(grey, maps, places(SIDE, rows) + 0 * grey))
    return StrokeSource(reference, grey, parts, palette_of(picture, maps, reference), levels)


def guides_of(grey: Tensor, maps: Mapping[str, Tensor], at: Tensor) -> dict[str, Tensor]:
    """What the search compares, in a reference and a drawing alike. `at` is each place on the reference."""
    person = maps["person"]
    shade = blur_within(grey, person + 0.01, 5)
    tones = {"shade": shade * person, "lines": (grey - shade) * person}
    outline = {"person": blur(person, 1), "near": blur(person, 7)}
    return {**maps, **tones, **outline, "u": at[:, :1] / 2, "v": at[:, 1:] / 2}
