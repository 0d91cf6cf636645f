"""A drawn head as a layer for its whole picture."""

from functools import cached_property

import numpy as np
from PIL import Image

from ...faces import alignment
from ...networks import Array
from ..arrays import moved, ramp, resized
from ..portraits import Portrait
from ..styles import Style
from . import blending

OWN_COLOURS = 0.55  # of a face's, unless --photo-colour is given. A hand or an arm is never far off


class Head:
    def __init__(self, portrait: Portrait) -> None:
        self.portrait, request, card = portrait, portrait.request, portrait.card
        # A model with a matting network has it so as not to use the face network.
        self.parsed = card.faces and not card.matting and not request.regions

    @cached_property
    def kept(self) -> Array | float:
        """A mask of what stays as it is: clothes, what covers the face, and a plain backdrop."""
        portrait = self.portrait
        if not portrait.card.faces:
            return 0
        side = len(portrait.person)
        kept = resized(
            blending.plain_backdrop(portrait.picture, portrait.frame, portrait.person), side
        )
        if self.parsed:
            own = np.asarray(
                alignment.cut_plainly(portrait.picture, portrait.frame, blending.COVER_SIDE)
            )
            for mask in (portrait.mask("clothes"), blending.all_of(portrait.mask("cover"), own)):
                kept = np.maximum(kept, resized(ramp(mask, 0.25, 0.7), side))
        return kept

    def layer(self, style: Style, under: Image.Image) -> tuple[Array, Array]:
        """Its pixels, and a mask of what to paste over `under`, which is the picture at any size."""
        portrait, request = self.portrait, self.portrait.request
        drawn = portrait.draw(style)
        pixels, outline = drawn.pixels, portrait.person * (1 - self.kept)
        if drawn.moves is not None:  # where they are in the drawing, or were in the photo
            outline = np.maximum(outline, moved(outline, drawn.moves))
        if style.patches and not request.scene:  # the picture itself is sharper than its cut
            styled = np.full_like(outline, not style.bare)
            for region, mixture in style.patches:
                styled += portrait.mask(region) * (float(mixture is not None) - styled)
            outline = outline * (4 * styled).clip(max=1)
        if portrait.card.faces and not request.regions:
            frame = portrait.frame.scaled(under.width / portrait.picture.width)
            around = np.asarray(alignment.cut_plainly(under, frame, blending.SIDE))
            skin = portrait.mask("skin") if self.parsed else portrait.person
            share = OWN_COLOURS * (request.keep_colour is None and not request.scene)
            pixels = blending.matched(pixels, around, skin, outline, share)
        return pixels, outline
