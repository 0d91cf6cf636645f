"""A reference made ready to paint from. None of this depends on the person."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from polystyle.model.ops.maps import blur, blur_within, luma, places, reduced, scaled
from polystyle.model.strokes import patches, search
from polystyle.model.strokes.palette import Palette, palette_of
from polystyle.model.strokes.patches import Patches
from polystyle.model.strokes.reference import Shares, Unpacked, row_of, unpack
from polystyle.model.strokes.search import CELLS, SIDE


class StrokeSource(NamedTuple):
    reference: Unpacked
    coarse: Tensor  # [B, 4, CELLS, CELLS]: its luma, then its flesh, hair and clothes
    palette: Palette
    keys: list[Tensor]  # for each level of the search
    table: Tensor  # of its paint

    @property
    def contrast(self) -> Tensor:
        """[B, 1, 1, 1]: what differences of tone count for, so that faint chalk is searched as ink is."""
        return (0.17 / self.palette.spreads["person"].clamp(min=0.09)).square()


@lru_cache(16)  # each takes about 20 MB
def source_for(shares: Shares, device: torch.device) -> StrokeSource:
    with torch.inference_mode(False), torch.no_grad():  # so that it serves any later caller
        return source_of(row_of(shares).to(device))


def source_of(rows: Tensor) -> StrokeSource:
    reference = unpack(rows)
    picture, small = reference.picture, reference.maps
    allowed = 1 - small["barred"]
    flesh = (small["skin"] + small["lips"] + small["eyes"]).clamp(max=1.0) * allowed
    clothes = (small["person"] - flesh - small["hair"] - small["barred"]).clamp(min=0.0)
    parts, grey = torch.cat([flesh, small["hair"] * allowed, clothes], 1), blur(luma(picture), 0.6)
    maps = {name: scaled(one, grey) for name, one in small.items()}
    return StrokeSource(
        reference,
        torch.cat([reduced(grey, CELLS), parts], 1),
        palette_of(picture, maps, reference),
        search.keys_of(picture, guides_of(grey, maps, places(SIDE, rows) + 0 * grey)),
        patches.table_of(Patches(reference.light, picture, scaled(parts, grey))),
    )


def guides_of(grey: Tensor, maps: Mapping[str, Tensor], at: Tensor) -> dict[str, Tensor]:
    """What the search compares, in a reference and a drawing alike. `at` is each place on the reference."""
    person = maps["person"]
    shade = blur_within(grey, person + 0.01, 5)
    tones = {"shade": shade * person, "lines": (grey - shade) * person}
    outline = {"person": blur(person, 1), "near": blur(person, 7)}
    return {**maps, **tones, **outline, "u": at[:, :1] / 2, "v": at[:, 1:] / 2}
