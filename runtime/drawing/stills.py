"""Drawing one picture: its aligned face, or every face in place."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

from PIL import Image

from ..errors import PictureError
from ..faces import framing
from ..faces.frame import Frame
from ..media import pictures
from ..networks import Array
from ..request import SIZE, DrawingRequest
from . import pasting
from .motion import Smoothing
from .portraits import Drawer as Drawer
from .portraits import Portrait
from .scenes import Matches, Scene
from .styles import Style, uses_strokes

Face = dict[str, Any]  # as callers are told of one: its `number`, its head's `box`, and `drawn`
DOWN = 0.3  # a crop's middle moves down by this share of its change, for the chin or the shoulders


class VideoState:
    """What a video carries from frame to frame."""

    def __init__(self, usual_head: float | None) -> None:
        self.usual_head = usual_head  # so that the scene's strokes keep their size
        self.portraits, self.matches = dict[Hashable, Portrait](), Matches()
        self.smoothing = defaultdict[Hashable, Smoothing](Smoothing)


class Still:
    def __init__(
        self, drawer: Drawer, picture: Image.Image, frames: dict[int, Frame], chosen: Sequence[int],
        request: DrawingRequest, note: str | None = None, video: VideoState | None = None,
    ) -> None:  # fmt: skip
        """`frames` holds all the faces by number, and `chosen` names those to draw."""
        self.faces, self.note, ratio = faces_of(frames, chosen, picture.size), note, 1.0
        if request.whole and request.size:
            ratio, picture = request.size / max(picture.size), _resized(picture, request.size)
            frames = {number: frame.scaled(ratio) for number, frame in frames.items()}
        self.picture, self.frames, self.request, self.video = picture, frames, request, video
        card = drawer.networks.card
        self.size = request.size or (SIZE if uses_strokes(card, request) else card.size)

        def portrait(
            name: Hashable, frame: Frame, wanted: float, own: DrawingRequest = request
        ) -> Portrait:
            made = Portrait(
                drawer, picture, frame, own, wanted, video.portraits.get(name) if video else None
            )
            if video:
                video.portraits[name], made.remembers = made, True
            return made

        far_to_near = sorted(chosen, key=lambda number: frames[number].side)
        self.portraits = {
            n: portrait(
                n, frames[n], frames[n].side / 1.3 if request.whole else self.size / request.crop
            )
            for n in far_to_near
        }
        self.scene, self.around = None, None
        if request.crop > 1:
            wide = frames[chosen[0]].moved(1j * DOWN * (request.crop - 1), request.crop)
            self.around = portrait("around", wide, self.size, replace(request, edit={}))
        if request.scene:
            nearest, whole = [*self.portraits.values()][-1:], framing.whole(picture)
            anchor = nearest[0] if nearest else Portrait(drawer, picture, whole, request)
            head = video.usual_head * ratio if video and video.usual_head else anchor.frame.side
            self.scene = Scene(picture, anchor, head, not nearest)
        if video:  # those who have left the picture
            shown = {*self.portraits, "around"}
            video.portraits = {name: one for name, one in video.portraits.items() if name in shown}

    def drop_the_picture(self) -> None:
        """Unless it is drawn into. A phone's photo takes as much memory as drawing it does."""
        if not self.request.whole:
            for portrait in filter(None, [*self.portraits.values(), self.around]):
                portrait.drop_the_picture()
            del self.picture

    def encoded(self, style: Style) -> bytes:
        return pictures.encoded(self.draw(style), self.request.suffix)

    def draw(self, style: Style) -> Image.Image:
        return self._in_place(style) if self.request.whole else self._face(style)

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
        if crop < 1:
            left, top = (picture.width * (1 - crop) / 2 * share for share in (1, 1 + DOWN))
            box = (left, top, left + crop * picture.width, top + crop * picture.width)
            picture = picture.resize((self.size, self.size), Image.Resampling.LANCZOS, box)
        picture = framing.without_bars(picture) if portrait.card.letterbox else picture
        return _cleared(_resized(picture, self.size))

    def _in_place(self, style: Style) -> Image.Image:
        # All is drawn before the picture is copied, as a large one leaves no room for both.
        scene, behind, layers = None, style.of_the_background, {}
        if self.scene and behind is not None:
            scene = self.scene.draw(behind, self.video.matches if self.video else {})
            if self.video:
                (scene,) = self.video.smoothing["scene"].steadied(self.scene.photos[-1], scene)
        for number, portrait in self.portraits.items():
            drawn = portrait.draw(style)
            layers[number] = self._steadied(
                number, portrait, drawn.pixels, portrait.outline(style, drawn)
            )
        result = self.picture.copy()
        alpha = Image.new("L", result.size) if self.request.transparent else None
        if scene is not None:
            pasting.paste_scene(result, Image.fromarray(scene))
        for number, (pixels, outline) in layers.items():
            where = (
                self.frames[number],
                [frame for other, frame in self.frames.items() if other != number],
            )
            pasting.paste_face(result, Image.fromarray(pixels), outline, *where)
            if alpha:
                pasting.paste_face(alpha, Image.new("L", pixels.shape[:2], 255), outline, *where)
        pasting.fade_to(result, self.picture, self.request.strength)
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


def faces_of(frames: dict[int, Frame], chosen: Sequence[int], size: tuple[int, int]) -> list[Face]:
    def box(frame: Frame) -> list[int]:
        corners = (frame.quad + 0.5).clip(0, size)
        return [round(one) for one in (*corners.min(0), *corners.max(0))]

    return [{"number": n, "box": box(frame), "drawn": n in chosen} for n, frame in frames.items()]


def describe(faces: Sequence[Face]) -> str:
    """For people. Places are left, top, right and bottom, in pixels."""
    drawn = sum(face["drawn"] for face in faces)
    each = (
        f"face {one['number']} at {tuple(one['box'])}{'' if one['drawn'] else ', not drawn'}"
        for one in faces
    )
    counts = f"{len(faces)} face{'s' * (len(faces) != 1)} found, {drawn} drawn"
    return f"{counts}: {'; '.join(each)}." if faces else f"{counts}."


def choose(
    frames: dict[int, Frame], request: DrawingRequest, min_size: int
) -> tuple[list[int], str | None]:
    """The numbers of the faces that may be drawn, and a note on those that are too small."""
    if request.face and request.face not in frames:
        raise PictureError(f"there is no face {request.face}: it has {len(frames)}.")
    asked = [request.face] if request.face else list(frames)
    small = [number for number in asked if request.whole and frames[number].side < min_size]
    if not small:
        return asked, None
    places = ((n, frames[n].centre, frames[n].side) for n in small)
    named = ", ".join(f"face {n} at ({c.real:.0f}, {c.imag:.0f}), {s:.0f} px" for n, c, s in places)
    note = (
        f"{len(small)} of {len(frames)} faces are under {min_size} px across the head, too small to "
        f"draw well: {named}. Use a larger copy, or lower validate.min_size."
    )
    if small == asked and not request.scene:
        raise PictureError(note)
    return [number for number in asked if number not in small], note
