"""Drawing all of a picture, around its faces."""

import cv2
import numpy as np
from PIL import Image

from ...networks import Array
from ...request import SIZE
from .. import colours, enlarging
from ..arrays import batch_of, pixels_of, resized, scaled
from ..portraits import Portrait
from ..styles import Mixture
from .brushwork import Brush
from .palettes import Palette, evenly_lit

# Long sides, in multiples of a face's drawing. Between them, strokes are as large as on the face.
SMALLEST, LARGEST = 2.5, 5
OWN_SHADE = 0.4  # with no face to take its light from, a pale style would bleach a dark scene
MAX_PIXELS = 1_800_000  # of the pass that adds finer strokes


class Scene:
    def __init__(self, picture: Image.Image, anchor: Portrait, head: float, faceless: bool) -> None:
        """The scene takes its light from `anchor`, and its strokes suit a `head` of this many pixels."""
        self.anchor, size, own = anchor, anchor.card.size, max(picture.size)
        room = own * min(1, (MAX_PIXELS / picture.width / picture.height) ** 0.5)
        first = min(max(own * size / head, SMALLEST * size), LARGEST * size)
        first = min(first, max(room, SMALLEST * size))
        self.photos, self.faceless = list[Array](), faceless
        self.brushed, sides = anchor.card.faces, [first, *[room] * (room > 1.3 * first)]
        if self.brushed:
            sides = [max(SMALLEST * SIZE, min(own * SIZE / head, own, LARGEST * SIZE))]
        for long_side in sides:
            shape = [max(size // 4, round(side * long_side / own)) for side in picture.size]
            resized = picture.resize((shape[0], shape[1]), Image.Resampling.LANCZOS, reducing_gap=3)
            self.photos.append(np.asarray(resized))

    def draw(self, style: Mixture) -> Array:
        """Pixels, at a size that it can afford."""
        anchor = self.anchor
        own = anchor.controls["keep_colour"]
        if anchor.strokes:  # up to a half, it is only skin and hair that keep their own
            own = max(0, 2 * own - 1)
        drawn = self._in_strokes(style) if self.brushed else self._drafted(style)
        if own:
            drawn = colours.in_own_colours(drawn, scaled(batch_of(self.photos[-1]), drawn), own)
        return pixels_of(drawn)

    def _drafted(self, style: Mixture) -> Array:
        """Only by a generator that knows other things than faces."""
        anchor, photos = self.anchor, [*map(batch_of, self.photos)]
        face, likeness = anchor.encoded, anchor.controls["likeness"]
        drawn, *finer = (
            enlarging.larger_draft(
                anchor.networks, face, photo, style.weights, likeness, scene=True
            )
            for photo in photos
        )
        drawn = enlarging.with_finer_strokes(drawn, *finer) if finer else drawn
        return colours.with_own_shade(drawn, photos[-1], OWN_SHADE) if self.faceless else drawn

    def _in_strokes(self, style: Mixture) -> Array:
        anchor = self.anchor
        if anchor.strokes:
            streams = [anchor.networks.reference(index) for index, _ in style.shares]
            artwork, backdrop = (
                enlarging.mixed(list(one), style.shares, SIZE) for one in zip(*streams, strict=True)
            )
        else:  # the draft stands in for the artwork
            artwork = backdrop = resized(
                pixels_of(anchor.networks.draft(anchor.encoded, style.weights, 1)),
                SIZE,
                cv2.INTER_CUBIC,
            )
        palette, photo = Palette(artwork), self.photos[0]
        under = palette.applied_to(cv2.bilateralFilter(evenly_lit(photo), 7, 22, 3))
        return batch_of(
            Brush(artwork, backdrop, palette.colourful).painted(
                under, self.anchor.controls["likeness"]
            )
        )
