"""Strokes for a scene."""

from torch import Tensor

from polystyle.model.ops.maps import blur, doubled, luma, reduced, scaled
from polystyle.model.strokes import patches, reference, search
from polystyle.model.strokes.descriptors import ALL_TERMS
from polystyle.model.strokes.source import StrokeSource, guides_of

PARTS = {"person": 0.3, "lips": 0.3, "eyes": 0.5, "barred": 0.6}
TONES = {"y": 1.2, "cb": 2, "cr": 2, "shade": 0.6, "lines": 1.6}


def paint_tile(
    source: StrokeSource, draft: Tensor, earlier: Tensor | None
) -> tuple[Tensor, Tensor]:
    """A draft [B, 3, SIDE, SIDE] in -1..1 at twice its size, in the reference's strokes; and the matches.

    Nothing in a scene is like a part of a face, so the draft keeps its colours and its larger shapes.
    """
    draft = (draft + 1) / 2
    grey = blur(luma(draft), 0.6)
    maps = dict.fromkeys(reference.MAPS, 0 * grey) | {"person": 1 + 0 * grey}
    nothing = 0 * reduced(grey, search.CELLS)
    weights = {name: nothing + PARTS.get(name, 0) for name in ALL_TERMS.maps}
    weights |= {name: nothing + weight * source.contrast for name, weight in TONES.items()}
    matches = search.search(source.keys, guides_of(grey, maps, 0 * draft[:, :2]), weights, earlier)
    laid = patches.laid(source.table, matches)
    paint = laid.light + scaled(laid.colours - luma(laid.colours), laid.light)
    gap = doubled(draft) - paint
    drawn = paint + 0.25 * gap + 0.3 * blur(gap, 2) + 0.4 * blur(gap, 8)
    return (2 * drawn - 1).clamp(-1, 1), matches
