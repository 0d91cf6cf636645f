"""Drawings past their usual size."""

from io import BytesIO
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from ..networks import Array, Encoded, Networks, Painting, Shares
from ..request import SIZE
from .arrays import blend, blur, each_plane, ramp, resized, scaled, shifted

MIDDLE = 128  # fine detail is held as pixels around this grey
KEPT_BYTES = 16_000_000


def too_small(head: float, size: int) -> bool:
    """Whether the strokes of a head of so many pixels would look enlarged in a drawing of this size."""
    return size > 1.5 * head


def finer(pixels: Array, side: int, gain: float = 1) -> Array:
    """What they have that a copy of this side would lack."""
    small = np.asarray(Image.fromarray(pixels).resize((side, side), Image.Resampling.BICUBIC))
    return cv2.addWeighted(
        pixels, gain, resized(small, len(pixels), cv2.INTER_CUBIC), -gain, MIDDLE
    )


class _Fine(NamedTuple):
    strokes: Array
    behind: Array  # a mask: where the backdrop is the reference's own background


class FineStrokes:
    """What a large reference has that a usual drawing lacks."""

    def __init__(self, networks: Networks) -> None:
        self.networks, self.kept = networks, dict[tuple[Shares, int], _Fine]()

    def enlarged(self, pixels: Array, painting: Painting, shares: Shares, features: Array) -> Array:
        """At the size of `features`, which is the photo's fine detail in the drawing's proportions."""
        side = len(features)
        strokes = np.full_like(features, MIDDLE)
        if fine := self._of(shares, side):
            own, cells = len(fine.strokes), round(painting.matches.size**0.5)
            found = np.stack(np.divmod(painting.matches.reshape(cells, cells), 2 * cells)[::-1], 2)
            steps = (found - 2 * np.indices((cells, cells)).T) * (own // cells // 2)
            steps = resized(steps.astype(np.int16), own, cv2.INTER_NEAREST)
            figure = shifted(fine.strokes, steps, cv2.INTER_NEAREST)
            behind = blend(np.full_like(figure, MIDDLE), fine.strokes, fine.behind)
            if painting.mirrored.item():
                behind, figure = cv2.flip(behind, 1), cv2.flip(figure, 1)
            strokes = resized(blend(behind, figure, painting.person[0, 0]), side, cv2.INTER_CUBIC)
        strokes = blend(strokes, features, painting.features[0, 0])
        return cv2.addWeighted(
            resized(pixels, side, cv2.INTER_CUBIC), 1, strokes, 1, -MIDDLE, strokes
        )

    def _of(self, shares: Shares, side: int) -> _Fine | None:
        streams = [self.networks.reference(index) for index, _ in shares]
        own = min(side, max(Image.open(BytesIO(picture)).width for picture, _ in streams))
        if own <= SIZE:
            return None
        if (fine := self.kept.get((shares, own))) is None:
            picture = mixed([one for one, _ in streams], shares, own)
            gap = cv2.absdiff(
                resized(picture, SIZE), mixed([one for _, one in streams], shares, SIZE)
            )
            behind = ramp(
                blur(resized(gap, SIZE // 4).mean(2, np.float32) / 127.5, 1.5), 0.07, 0.04
            )
            kept = [
                *self.kept.items(),
                ((shares, own), fine := _Fine(finer(picture, SIZE), behind)),
            ]
            while sum(one.strokes.nbytes for _, one in kept) > KEPT_BYTES:
                kept.pop(0)
            self.kept = dict(kept)
        return fine


def mixed(streams: list[bytes], shares: Shares, side: int) -> Array:
    """The pixels of a blend's references, or of their backdrops."""
    total: Array = np.zeros((side, side, 3), np.uint8)
    held = 0.0
    for stream, (_, share) in zip(streams, shares, strict=True):
        picture = Image.open(BytesIO(stream), formats=["JPEG"]).convert("RGB")
        pixels, held = (
            np.asarray(picture.resize((side, side), Image.Resampling.LANCZOS)),
            held + share,
        )
        total = cv2.addWeighted(total, 1 - share / held, pixels, share / held, 0)
    return total


def larger_draft(
    networks: Networks, face: Encoded, picture: Array, weights: Array, likeness: float, scene: bool
) -> Array:
    """Of a batch of any shape."""
    cell, (height, width) = networks.card.size // 32, picture.shape[2:]
    padded = np.pad(picture, ((0, 0), (0, 0), (0, -height % cell), (0, -width % cell)), "edge")
    return networks.larger(face, padded, weights, likeness, scene)[:, :, :height, :width]


def with_finer_strokes(drawn: Array, larger: Array) -> Array:
    """A draft at the size of a larger one of the same picture, which lends only what is too fine for it.

    A style is learned at one size. Drawn larger, its strokes shrink and it looks like the photograph.
    """
    size, bicubic = (drawn.shape[3], drawn.shape[2]), Image.Resampling.BICUBIC
    reduced = each_plane(
        larger, lambda plane: np.asarray(Image.fromarray(plane).resize(size, bicubic))
    )
    return (larger + scaled(drawn - reduced, larger, cv2.INTER_CUBIC)).clip(-1, 1)
