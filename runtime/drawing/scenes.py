"""Drawing all of a picture, around its faces."""

import numpy as np
from PIL import Image

from ..networks import SCENE_TILE, Array, Shares
from . import colours, enlarging
from .arrays import batch_of, pixels_of, scaled
from .portraits import Portrait
from .styles import Mixture

# Long sides, in multiples of the prior's size. Between them, strokes are as large as on the face.
SMALLEST, LARGEST = 2.5, 5
OWN_SHADE = 0.4  # with no face to take its light from, a pale style would bleach a dark scene
MAX_PIXELS = 1_800_000  # of the pass that adds finer strokes
OVERLAP = 24  # the least by which tiles do
Matches = dict[tuple[int, int], Array]  # by a tile's corner. A video hands them on


class Scene:
    def __init__(self, picture: Image.Image, anchor: Portrait, head: float, faceless: bool) -> None:
        """The scene takes its light from `anchor`, and its strokes suit a `head` of this many pixels."""
        self.anchor, size, own = anchor, anchor.card.size, max(picture.size)
        room = own * min(1, (MAX_PIXELS / picture.width / picture.height) ** 0.5)
        first = min(max(own * size / head, SMALLEST * size), LARGEST * size)
        first = min(first, max(room, SMALLEST * size))
        self.photos, self.faceless = list[Array](), faceless
        for long_side in [first, room] if room > 1.3 * first and not anchor.strokes else [first]:
            shape = [max(size // 4, round(side * long_side / own)) for side in picture.size]
            resized = picture.resize((shape[0], shape[1]), Image.Resampling.LANCZOS, reducing_gap=3)
            self.photos.append(np.asarray(resized))

    def draw(self, style: Mixture, matches: Matches) -> Array:
        """Pixels, at a size that it can afford."""
        anchor, photos = self.anchor, [*map(batch_of, self.photos)]
        face, likeness = (anchor.key or anchor).encoded, anchor.controls["likeness"]
        drawn, *finer = (
            enlarging.larger_draft(
                anchor.networks, face, photo, style.weights, likeness, scene=True
            )
            for photo in photos
        )
        drawn = enlarging.with_finer_strokes(drawn, *finer) if finer else drawn
        if self.faceless:
            drawn = colours.with_own_shade(drawn, photos[-1], OWN_SHADE)
        own = anchor.controls["keep_colour"]
        if anchor.strokes:  # up to a half, it is only skin and hair that keep their own
            drawn, own = self._painted(drawn, style.shares, matches), max(0, 2 * own - 1)
        return pixels_of(
            colours.in_own_colours(drawn, scaled(photos[-1], drawn), own) if own else drawn
        )

    def _painted(self, draft: Array, shares: Shares, matches: Matches) -> Array:
        """At twice the size, tile by tile."""
        height, width = draft.shape[2:]
        lacking = [(0, max(0, SCENE_TILE - side)) for side in (height, width)]
        draft = np.pad(draft, [(0, 0), (0, 0), *lacking], "symmetric")
        total = np.zeros((4, 2 * draft.shape[2], 2 * draft.shape[3]), np.float32)
        line = np.arange(2 * SCENE_TILE, dtype=np.float32)
        # Steep, so that few pixels are a mean of two tiles' strokes.
        fade = (np.minimum(line, line[::-1]) / SCENE_TILE + 0.02) ** 8
        for top in _corners(draft.shape[2]):
            for left in _corners(draft.shape[3]):
                tile = np.ascontiguousarray(
                    draft[..., top : top + SCENE_TILE, left : left + SCENE_TILE]
                )
                painted, matches[top, left] = self.anchor.networks.paint_scene(
                    tile, shares, matches.get((top, left))
                )
                place = total[:, 2 * top :, 2 * left :][:, : 2 * SCENE_TILE, : 2 * SCENE_TILE]
                place[3] += (share := np.outer(fade, fade))
                place[:3] += painted[0] * share
        return (total[:3] / total[3])[None, :, : 2 * height, : 2 * width]


def _corners(length: int) -> list[int]:
    count = -(-(length - OVERLAP) // (SCENE_TILE - OVERLAP))
    return [round(one) for one in np.linspace(0, length - SCENE_TILE, count)]
