"""One face of a picture, made ready once, and drawn in any style under the request's controls."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from ..faces import alignment, framing
from ..faces.frame import Frame
from ..networks import Array, Encoded, Networks, Painting, Shares
from ..request import LARGEST, SIZE, DrawingRequest
from . import arrays, colours, edges, enlarging, face_shape, motion, regions
from .arrays import batch_of, blend, moved, pixels_of, resized
from .styles import Mixture, Style, uses_strokes

LARGEST_DRAFT = 1024  # the side at which the generator draws a face, however large it is wanted


class Drawer(NamedTuple):
    networks: Networks
    fine_strokes: enlarging.FineStrokes


class Drawn(NamedTuple):
    pixels: Array
    moves: Array | None = None  # from the drawing's proportions to the photo's, if they differ
    figure: Array | None = None  # a mask of the person as they were painted
    mirrored: bool = False  # whether the reference was turned round


class Portrait:
    def __init__(
        self, drawer: Drawer, picture: Image.Image, frame: Frame, request: DrawingRequest,
        wanted: float = 0, last: "Portrait | None" = None, remembers: bool = False,
    ) -> None:  # fmt: skip
        """In a video it `remembers` what it has drawn, and is given the `last` frame's."""
        self.drawer, self.networks, self.card = drawer, drawer.networks, drawer.networks.card
        self.picture, self.frame, self.request = picture, frame, request
        self.strokes = uses_strokes(self.card, request)
        self.draw_at(wanted)
        self.beyond = (
            edges.beyond(picture.size, frame) if self.card.faces and not request.whole else None
        )
        # With regions, each style would move the face its own way.
        self.controls = (replace(request, shape=0) if request.regions else request).controls(
            self.strokes
        )
        if request.whole:  # it is the paste that fades, so that the photo keeps its own sharpness
            self.controls |= {"strength": 1.0, "shape": self.controls["shape"] * request.strength}
        self.masks = dict[int | str, Array]()
        # Only a video's are kept: the latest painting in each style, and a key frame's drawings.
        self.paintings, self.drawn = dict(last.paintings) if last else {}, dict[Shares, Drawn]()
        self.key, self.motion, self.remembers = None, None, remembers
        # The key before the last one serves again after a blink, or a frame that is spoilt.
        keys = [last.key or last, *last.spare] if last else []
        keys = [one for one in keys if one.side == self.side]
        for key in keys if self.strokes and not request.edit else ():
            if (moves := motion.between(key.glimpse, self.glimpse, key.person)) is not None:
                self.key, self.motion = key, moves
                break
        if last:
            last.spare = []
        self.spare = [one for one in keys if one is not self.key][:1]

    paintings: dict[Shares, Painting]
    key: "Portrait | None"  # an earlier frame's, whose drawings only need to be moved
    spare: list["Portrait"]
    motion: Array | None

    def draw_at(self, wanted: float) -> None:
        """At least so many pixels across, if the model can. Call it before drawing."""
        side = usual = SIZE if self.strokes else self.card.size
        while side < min(
            wanted, LARGEST if self.strokes else LARGEST_DRAFT * self.card.uses_detail
        ):
            side *= 2
        self.side, self.enlarged = side, side > usual

    @property
    def on_a_backdrop(self) -> bool:
        """Whether all around the person is the reference's own, so that it can go on past the photo."""
        request, controls = self.request, self.controls
        plain = not (request.regions or request.keep_background) and controls["strength"] == 1
        return self.strokes and plain and controls["keep_colour"] <= 0.5

    def view(self) -> Frame:
        """The part of the drawing to show. Past the photo's edge there is nothing to draw from."""
        if self.beyond is None:
            return edges.WHOLE
        if not (self.on_a_backdrop or self.request.transparent):
            return edges.view_without(self.beyond, self.frame)
        near = (4 * arrays.blur(resized(self.person, edges.SIDE), 2)).clip(max=1)
        return edges.view_without(self.beyond * near, self.frame)

    @cached_property
    def glimpse(self) -> Array:
        """The photo, quickly and in grey, for a video's frames to be compared by."""
        return np.asarray(alignment.cut_plainly(self.picture, self.frame, motion.SIDE).convert("L"))

    @cached_property
    def _cuts(self) -> tuple[Array, Array | None, object]:
        """The face as a batch; after an edit, its larger copy too, and what is added to its code."""
        face = batch_of(framing.cut_for(self.card, self.picture, self.frame, mirrored=False))
        if not self.request.edit:
            return face, None, 0
        larger = [] if (own := self._larger_cut()) is None else [batch_of(own)]
        (face, *copies), shift = self.networks.edited(
            [face, *larger], self.request.edit, self.strokes
        )
        return face, pixels_of(copies[0]) if copies else None, shift

    def _larger_cut(self) -> Array | None:
        if self.side > self.card.size and (self.enlarged or self.frame.side > 1.2 * self.card.size):
            return np.asarray(alignment.cut_plainly(self.picture, self.frame, self.side))
        return None

    def forget(self) -> None:
        """Frees what can be worked out again."""
        for name in ("_cuts", "encoded", "photo", "_fine_features"):
            vars(self).pop(name, None)

    def drop_the_picture(self) -> None:
        """Cuts out all that a drawing with no mask files will need of it."""
        request, _ = self.request, self._cuts
        shown = request.regions or request.keep_background or request.strength < 1
        if shown or self.enlarged or not self.strokes:
            _ = self.photo
        del self.picture

    @cached_property
    def encoded(self) -> Encoded:
        return self.networks.encode(self._cuts[0], self.strokes, self._cuts[2])

    @cached_property
    def photo(self) -> Array:
        """Its pixels, at the drawing's size."""
        if (larger := self._cuts[1] if self.request.edit else self._larger_cut()) is not None:
            return resized(larger, self.side)
        pixels = pixels_of(self._cuts[0])
        while len(pixels) < self.side:
            pixels = arrays.doubled(pixels)
        return resized(pixels, self.side)

    @cached_property
    def person(self) -> Array:
        """A mask of them in the photo."""
        if self.key:
            return moved(self.key.person, self.motion)
        if not self.card.faces:
            bar = self.card.size // 8 * self.card.letterbox
            return np.pad(
                np.ones((self.card.size - 2 * bar, self.card.size), np.float32),
                ((bar, bar), (0, 0)),
            )
        outline = self.networks.outline(self.encoded)[0, 0]
        return (
            resized(regions.in_one_piece(outline), self.card.size) if self.card.matting else outline
        )

    def mask(self, region: regions.Region) -> Array:
        """With soft edges."""
        if (name := region if isinstance(region, str) else id(region)) not in self.masks:
            if not isinstance(region, str):
                found = regions.softened(
                    regions.cut(region, self.picture.size, self.frame, self.card.size)
                )
            elif self.key:
                found = moved(self.key.mask(region), self.motion)
            else:
                found = regions.softened(self.networks.region(self.encoded, region)[0, 0])
            self.masks[name] = found
        return self.masks[name]

    def draw(self, style: Style) -> Drawn:
        """Its side is a power of two."""
        drawn = Drawn(self.photo) if style.bare else self._in(style.mixture)
        for region, mixture in style.patches:
            patch = self._in(mixture).pixels if mixture else self.photo
            drawn = Drawn(blend(drawn.pixels, patch, self.mask(region)))
        return drawn

    def cutout(self, drawn: Drawn) -> Array:
        """A mask of the person in a drawing, which takes in none of its backdrop."""
        if drawn.figure is None:
            mask = moved(self.person, drawn.moves)
        else:
            mask = arrays.ramp(resized(arrays.blur(drawn.figure, 1.2), self.side), 0.4, 0.62)
        return mask if self.beyond is None else mask * (1 - resized(self.beyond, len(mask)))

    def _in(self, style: Mixture) -> Drawn:
        kept = self.request.keep_background and not self.request.whole
        share = self.controls["strength"] * (self.person if kept else np.ones((1, 1), np.float32))
        if not self.strokes:
            return self._drafted(style, share)
        drawn = self._painted(style)
        if self.beyond is not None and self.on_a_backdrop:
            streams = [self.networks.reference(index)[1] for index, _ in style.shares]
            backdrop = enlarging.mixed(streams, style.shares, self.side)
            backdrop = cv2.flip(backdrop, 1) if drawn.mirrored else backdrop
            drawn = drawn._replace(pixels=blend(drawn.pixels, backdrop, self.beyond))
        if share.min() < 1:
            share = moved(share, drawn.moves) if kept else share
            return drawn._replace(pixels=blend(moved(self.photo, drawn.moves), drawn.pixels, share))
        return drawn

    def _painted(self, style: Mixture) -> Drawn:
        if self.key:
            pixels, moves, figure, mirrored = self.key._painted(style)
            assert figure is not None
            return Drawn(
                moved(pixels, self.motion, cv2.INTER_CUBIC),
                moves,
                moved(figure, self.motion),
                mirrored,
            )
        if style.shares in self.drawn:
            return self.drawn[style.shares]
        draft = self.networks.draft(self.encoded, style.weights, self.controls["likeness"])
        earlier = self.paintings.get(style.shares)
        painting = self.networks.paint(self.encoded, draft, style.shares, self.controls, earlier)
        shifts = painting.shaped[0].transpose(1, 2, 0) - arrays.places(painting.shaped.shape[-1])
        pixels, moves = pixels_of(painting.picture), shifts if np.abs(shifts).max() > 1e-5 else None
        if self.enlarged:
            features = cv2.cvtColor(moved(self._fine_features, moves), cv2.COLOR_GRAY2RGB)
            pixels = self.drawer.fine_strokes.enlarged(pixels, painting, style.shares, features)
        drawn = Drawn(pixels, moves, painting.person[0, 0], painting.mirrored.item())
        if self.remembers:
            self.paintings[style.shares], self.drawn[style.shares] = painting, drawn
        return drawn

    @cached_property
    def _fine_features(self) -> Array:
        return enlarging.finer(cv2.cvtColor(self.photo, cv2.COLOR_RGB2GRAY), SIZE * 3 // 4, 0.7)

    def _drafted(self, style: Mixture, share: Array) -> Drawn:
        """Without strokes. `share` is a mask of where the drawing shows."""
        likeness, own_colours = self.controls["likeness"], self.controls["keep_colour"]
        drawn = self.networks.draft(self.encoded, style.weights, likeness)
        if self.enlarged or likeness > 1 or own_colours or share.min() < 1:
            photo = batch_of(self.photo)
            if self.enlarged:
                finer = enlarging.larger_draft(
                    self.networks, self.encoded, photo, style.weights, likeness, scene=False
                )
                drawn = enlarging.with_finer_strokes(drawn, finer)
            if likeness > 1:
                line = np.linspace(-1, 1, self.side, dtype=np.float32)
                face = colours.oval(line, line[:, None], *colours.FACE_OVAL)
                drawn = colours.with_own_features(drawn, photo, face * (likeness - 1))
            drawn = colours.in_own_colours(drawn, photo, own_colours) if own_colours else drawn
            drawn = photo + resized(share, self.side) * (drawn.clip(-1, 1) - photo)
        moves = None
        if amount := self.controls["shape"] * self.controls["strength"]:
            moves = face_shape.moves_for(
                amount * style.weights[0, slice(*self.card.places["shape"])]
            )
        return Drawn(moved(pixels_of(drawn), moves, cv2.INTER_CUBIC), moves)
