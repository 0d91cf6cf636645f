"""Drawing all of a picture, around its faces."""

from PIL import Image
from torch import Tensor

from polystyle.components.drawing.portraits import Portrait
from polystyle.model import larger
from polystyle.model.ops.maps import scaled
from polystyle.model.ops.pixels import batch_of
from polystyle.model.strokes import enlarging
from polystyle.model.strokes.source import source_for
from polystyle.model.styles import controls
from polystyle.model.stylizer import Mixture

# Long sides, in multiples of the prior's size. Between them, strokes are as large as on the face.
SMALLEST, LARGEST = 2.5, 5
OWN_SHADE = 0.4  # with no face to take its light from, a pale style would bleach a dark scene
MAX_PIXELS = 1_800_000  # of the pass that adds finer strokes


class Scene:
    def __init__(self, picture: Image.Image, anchor: Portrait, head: float, faceless: bool) -> None:
        """The scene takes its light from `anchor`, and its strokes suit a `head` of this many pixels."""
        self.anchor, size, own = anchor, anchor.stylizer.backbone.size, max(picture.size)
        room = own * min(1, (MAX_PIXELS / picture.width / picture.height) ** 0.5)
        first = min(max(own * size / head, SMALLEST * size), LARGEST * size)
        first = min(first, max(room, SMALLEST * size))
        self.photos, self.faceless = [], faceless
        for long_side in [first, room] if room > 1.3 * first and not anchor.strokes else [first]:
            shape = [max(size // 4, round(side * long_side / own)) for side in picture.size]
            resized = picture.resize((shape[0], shape[1]), Image.Resampling.LANCZOS, reducing_gap=3)
            self.photos.append(batch_of(resized).to(anchor.face.device))

    def draw(self, style: Mixture, offsets: dict[int, Tensor]) -> Tensor:
        """[1, 3, H, W] in -1..1, at a size that it can afford. A video hands its `offsets` on, by width."""
        anchor, given = self.anchor, self.anchor.controls
        drawn, *finer = (
            larger.draw_larger(
                anchor.stylizer, style.weights, anchor.face, photo, given["likeness"], scene=True
            )
            for photo in self.photos
        )
        drawn = larger.with_finer_strokes(drawn, *finer) if finer else drawn
        if self.faceless:
            drawn = controls.with_own_shade(drawn, self.photos[-1], OWN_SHADE)
        own, width = given["keep_colour"], drawn.shape[-1]
        if style.references:  # up to a half, it is only skin and hair that keep their own
            source, own = source_for(style.references, drawn.device), (2 * own - 1).clamp(min=0)
            drawn, offsets[width] = enlarging.scene(source, drawn, offsets.get(width))
        if own:
            drawn = controls.in_own_colours(drawn, scaled(self.photos[-1], drawn), own)
        return drawn.clamp(-1, 1)
