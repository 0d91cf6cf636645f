"""Drawing one picture: its aligned face, or every face in place."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image, ImageChops

from ..errors import PictureError, TooLarge
from ..faces import framing, reports
from ..faces.frame import Frame
from ..media import pictures
from ..networks import Array
from ..request import MOST_FACES, SIZE, DrawingRequest
from . import edges, pasting
from .arrays import resized
from .motion import Smoothing
from .portraits import Drawer as Drawer
from .portraits import Portrait
from .styles import Style, uses_strokes
from .whole.heads import Head
from .whole.scenes import Scene

KEPT_FACES = 6  # in a larger group, what was worked out for each is not kept for the next style
DOWN = 0.3  # a crop's middle moves down by this share of its change, for the chin or the shoulders


class VideoState:
    """What a video carries from frame to frame."""

    def __init__(self, usual_head: float | None) -> None:
        self.usual_head = usual_head  # so that the scene's strokes keep their size
        self.portraits = dict[Hashable, Portrait]()
        self.smoothing = defaultdict[Hashable, Smoothing](Smoothing)


class Still:
    def __init__(
        self, drawer: Drawer, picture: Image.Image, frames: dict[int, Frame], chosen: Sequence[int],
        request: DrawingRequest, video: VideoState | None = None,
    ) -> None:  # fmt: skip
        """`frames` holds all the faces by number, and `chosen` names those to draw."""
        self.faces, ratio = reports.faces_of(frames, chosen, picture.size), 1.0
        if request.whole and request.size:
            ratio, picture = request.size / max(picture.size), _resized(picture, request.size)
            frames = {number: frame.scaled(ratio) for number, frame in frames.items()}
        self.given, picture = (
            picture,
            pictures.over_white(picture),
        )  # the first has any transparency
        self.picture, self.frames, self.request, self.video = picture, frames, request, video
        card = drawer.networks.card
        self.size = request.size or (SIZE if uses_strokes(card, request) else card.size)

        def portrait(
            name: Hashable, frame: Frame, wanted: float, own: DrawingRequest = request
        ) -> Portrait:
            last = video.portraits.get(name) if video else None
            made = Portrait(drawer, picture, frame, own, wanted, last, remembers=bool(video))
            if video:
                video.portraits[name] = made
            return made

        far_to_near = sorted(chosen, key=lambda number: frames[number].side)
        self.portraits = {
            n: portrait(
                n, frames[n], frames[n].side / 1.3 if request.whole else self.size / request.crop
            )
            for n in far_to_near
        }
        self.heads = {number: Head(one) for number, one in self.portraits.items()}
        self.scene, self.around = None, None
        if request.crop > 1 and chosen:
            wide = frames[chosen[0]].moved(1j * DOWN * (request.crop - 1), request.crop)
            self.around = portrait("around", wide, self.size, replace(request, edit={}))
        self.view, self.cut_short = edges.WHOLE, False
        if chosen and not request.whole:
            self._choose_the_view()
        if request.scene:
            nearest, whole = [*self.portraits.values()][-1:], framing.whole(picture)
            anchor = nearest[0] if nearest else Portrait(drawer, picture, whole, request)
            head = video.usual_head * ratio if video and video.usual_head else anchor.frame.side
            self.scene = Scene(picture, anchor, head, not nearest)
        if video:  # those who have left the picture
            shown = {*self.portraits, "around"}
            video.portraits = {name: one for name, one in video.portraits.items() if name in shown}

    def _choose_the_view(self) -> None:
        (portrait,) = self.portraits.values()
        outer, crop = self.around or portrait, min(self.request.crop, 1)
        if not self.video and (view := outer.view()) != edges.WHOLE:  # a video's would jump about
            self.view, self.cut_short = view, True
            for one in {portrait, outer}:
                one.draw_at(
                    0.8 * self.size / abs(view.axis) / (self.request.crop if one is portrait else 1)
                )
        if crop < abs(self.view.axis):
            room, turn = abs(self.view.axis) - crop, self.view.axis / abs(self.view.axis)
            wanted = (1j * DOWN * (1 - crop) - self.view.centre) / turn
            shift = complex(*np.clip([wanted.real, wanted.imag], -room, room))
            self.view = Frame(self.view.centre + shift * turn, crop * turn)

    def drop_the_picture(self) -> None:
        """Unless it is drawn into. A phone's photo takes as much memory as drawing it does."""
        if not self.request.whole:
            for portrait in filter(None, [*self.portraits.values(), self.around]):
                portrait.drop_the_picture()
            del self.picture, self.given

    def encoded(self, style: Style) -> bytes:
        return pictures.encoded(self.draw(style), self.request.suffix)

    def draw(self, style: Style) -> Image.Image:
        if self.request.whole:
            return self._in_place(style)
        if not self.portraits:  # a video's frame with no face in it
            return framing.cut(self.picture, framing.whole(self.picture), self.size)
        return self._face(style)

    def _steadied(self, part: Hashable, portrait: Portrait, *drawn: Array) -> Sequence[Array]:
        return (
            self.video.smoothing[part].steadied(portrait.glimpse, *drawn) if self.video else drawn
        )

    def _face(self, style: Style) -> Image.Image:
        ((number, portrait),) = self.portraits.items()
        drawn, crop = portrait.draw(style), self.request.crop
        picture = Image.fromarray(self._steadied(number, portrait, drawn.pixels)[0])
        if self.around:
            face, around = picture, self.around.draw(style)
            picture = Image.fromarray(self._steadied("around", self.around, around.pixels)[0])
            if self.request.transparent:
                picture.putalpha(pasting.as_grey(self.around.cutout(around), picture.width))
            middle, half = (picture.width - 1) / 2 * (1 + 1j), picture.width / 2 / crop
            frame = Frame(middle - 1j * half * DOWN * (crop - 1), complex(half))
            pasting.paste_face(picture, face, pasting.inner(portrait.cutout(drawn)), frame, [])
        elif self.request.transparent:
            picture.putalpha(pasting.as_grey(portrait.cutout(drawn), picture.width))
        picture = edges.viewed(picture, self.view, self.size)
        return _cleared(framing.without_bars(picture) if portrait.card.letterbox else picture)

    def _in_place(self, style: Style) -> Image.Image:
        # All is drawn before the picture is copied, as a large one leaves no room for both.
        scene, behind, layers = None, style.of_the_background, {}
        if self.scene and behind is not None:
            scene = self.scene.draw(behind)
            if self.video:
                (scene,) = self.video.smoothing["scene"].steadied(self.scene.photos[-1], scene)
        under = self.picture if scene is None else Image.fromarray(scene)
        for number, portrait in self.portraits.items():
            pixels, outline = self._steadied(
                number, portrait, *self.heads[number].layer(style, under)
            )
            layers[number] = (
                resized(pixels, min(len(pixels), max(16, round(portrait.frame.side)))),
                outline,
            )
            if len(self.portraits) > KEPT_FACES:
                portrait.forget()
        result = self.given.convert("RGB")
        alpha = Image.new("L", result.size) if self.request.transparent else None
        if scene is not None:
            pasting.paste_scene(result, under)
        for number, (pixels, outline) in layers.items():
            where = (
                self.frames[number],
                [frame for other, frame in self.frames.items() if other != number],
            )
            pasting.paste_face(result, Image.fromarray(pixels), outline, *where)
            if alpha:
                pasting.paste_face(alpha, Image.new("L", pixels.shape[:2], 255), outline, *where)
        pasting.fade_to(result, self.given, self.request.strength)
        if self.given.mode == "RGBA":
            own = self.given.getchannel("A")
            alpha = ImageChops.multiply(alpha, own) if alpha else own
        if alpha:
            result.putalpha(alpha)
        return _cleared(result)


def _cleared(picture: Image.Image) -> Image.Image:
    """Nothing of the photo stays hidden under what is transparent."""
    if picture.mode == "RGBA":
        picture.paste((0, 0, 0, 0), mask=picture.getchannel("A").point([255] + [0] * 255))
    return picture


def _resized(picture: Image.Image, long_side: int) -> Image.Image:
    width, height = (max(1, round(side * long_side / max(picture.size))) for side in picture.size)
    if (width, height) == picture.size:
        return picture
    return picture.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=3)


def choose(frames: dict[int, Frame], request: DrawingRequest) -> list[int]:
    """The numbers of the faces that may be drawn."""
    if request.face and request.face not in frames:
        raise PictureError(f"there is no face {request.face}: it has {len(frames)}.")
    if request.whole and not request.face and len(frames) > MOST_FACES:
        raise TooLarge(
            f"its {len(frames)} faces are over the limit of {MOST_FACES}. Cut it into parts."
        )
    return [request.face] if request.face else list(frames)
