"""Drawing one picture: its aligned face, or every face in place."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from PIL import Image
from torch import Tensor

from polystyle.components.drawing import pasting
from polystyle.components.drawing.options import Options, Style
from polystyle.components.drawing.portraits import Paintings, Portrait
from polystyle.components.drawing.scenes import Scene
from polystyle.components.media import framing
from polystyle.model.errors import PictureError
from polystyle.model.faces.frame import Frame
from polystyle.model.ops.pixels import to_pillow
from polystyle.model.stylizer import Stylizer


class VideoState:
    """What a video carries from frame to frame, for each face by its number. The scene's is 0."""

    def __init__(self) -> None:
        self.paintings = defaultdict[int, Paintings](dict)
        self.scene_offsets = dict[int, Tensor]()

    def steadied(self, part: int, drawn: Tensor, photo: Tensor) -> Tensor:
        """What to show of a part's drawing."""
        return drawn


class Still:
    @torch.inference_mode()
    def __init__(
        self,
        stylizer: Stylizer,
        picture: Image.Image,
        frames: dict[int, Frame],
        chosen: Sequence[int],
        options: Options,
        usual_head: float | None = None,
    ) -> None:
        """`frames` holds all the faces by number, and `chosen` names those to draw.

        A video gives its `usual_head`, so that the scene's strokes keep their size.
        """
        if options.whole and options.size:
            ratio = options.size / max(picture.size)
            picture = _resized(picture, options.size)
            frames = {number: frame.scaled(ratio) for number, frame in frames.items()}
            usual_head = usual_head and usual_head * ratio
        self.picture, self.frames, self.options = picture, frames, options
        far_to_near = sorted(chosen, key=lambda number: frames[number].side)
        self.portraits = {n: Portrait(stylizer, picture, frames[n], options) for n in far_to_near}
        self.scene = None
        if options.scene:
            nearest = [*self.portraits.values()][-1:]
            middle = nearest or [Portrait(stylizer, picture, framing.whole(picture), options)]
            self.scene = Scene(picture, middle[0], usual_head or middle[0].frame.side, not nearest)

    @torch.inference_mode()
    def draw(self, style: Style, state: VideoState | None = None) -> Image.Image:
        state = state or VideoState()
        if not self.options.whole:
            ((number, portrait),) = self.portraits.items()
            face = portrait.draw(style, state.paintings[number]).picture
            drawn = to_pillow(state.steadied(0, face, portrait.photo)[0])
            drawn = framing.without_bars(drawn) if portrait.stylizer.prior.letterbox else drawn
            return _resized(drawn, self.options.size or drawn.width)
        # All is drawn before the picture is copied, as a large one leaves no room for both.
        scene, behind = None, style.of_the_background
        if self.scene and behind is not None:
            scene = state.steadied(
                0, self.scene.draw(behind, state.scene_offsets), self.scene.photos[-1]
            )
        layers = {
            n: state.steadied(n, one.layer(style, state.paintings[n]), one.photo)
            for n, one in self.portraits.items()
        }
        result = self.picture.copy()
        if scene is not None:
            pasting.paste_scene(result, scene)
        for number, layer in layers.items():
            others = [frame for other, frame in self.frames.items() if other != number]
            pasting.paste_face(result, layer, self.frames[number], others)
        pasting.fade_to(result, self.picture, self.options.strength)
        return result


def _resized(picture: Image.Image, long_side: int) -> Image.Image:
    width, height = (max(1, round(side * long_side / max(picture.size))) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=3)


def choose(
    frames: dict[int, Frame], options: Options, min_size: int
) -> tuple[list[int], str | None]:
    """The numbers of the faces that may be drawn, and a note on those that are too small."""
    if options.face and options.face not in frames:
        raise PictureError(f"there is no face {options.face}: it has {len(frames)}.")
    asked = [options.face] if options.face else list(frames)
    small = [number for number in asked if options.whole and frames[number].side < min_size]
    if not small:
        return asked, None
    places = ((n, frames[n].centre, frames[n].side) for n in small)
    named = ", ".join(f"face {n} at ({c.real:.0f}, {c.imag:.0f}), {s:.0f} px" for n, c, s in places)
    note = (
        f"{len(small)} of {len(frames)} faces are under {min_size} px across the head, too small to "
        f"draw well: {named}. Use a larger copy, or lower validate.min_size."
    )
    if small == asked and not options.scene:
        raise PictureError(note)
    return [number for number in asked if number not in small], note
