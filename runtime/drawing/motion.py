"""What a video carries from one frame to the next, to save time and to take out flicker."""

from collections import deque

import cv2
import numpy as np

from ..networks import Array
from .arrays import blur, moved, resized

SIDE = 256  # at which a face's frames are compared
# A key frame serves while nothing has moved further than this many pixels, and no change beyond that
# motion exceeds this many levels of 255.
FURTHEST, UNEXPLAINED, RIM = 5, 9, 12
# The most of the last drawing that stays, and the change in the photo, in levels, that ends it.
MEMORY, MOVEMENT = 0.7, 6.4


def between(key: Array, now: Array, person: Array) -> Array | None:
    """The moves that take a key frame's grey face to this one, or None if it must be drawn afresh."""
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST).calc(now, key, np.empty(0))
    around = (4 * blur(resized(person, SIDE), 3)).clip(max=1)  # the backdrop stays where it is
    moves = blur(flow, 3) * (around * (2 / SIDE))[..., None]
    change = np.abs(blur(moved(key.astype(np.float32), moves) - now, 1.5)) * resized(person, SIDE)
    change = change[RIM:-RIM, RIM:-RIM]  # at the rim, new things come into view
    return (
        moves if change.max() < UNEXPLAINED and np.abs(moves).max() < FURTHEST * 2 / SIDE else None
    )


class Smoothing:
    """Carries one part's drawing over to the next frame, wherever the photo under it has not changed."""

    def __init__(self) -> None:
        self.recent = deque[tuple[Array, list[Array]]](maxlen=2)

    def steadied(self, photo: Array, *drawn: Array) -> list[Array]:
        """`drawn` are pixels or masks, of any size."""
        shown = list(drawn)
        usable = [
            pair
            for pair in self.recent
            if (pair[0].shape, pair[1][0].shape) == (photo.shape, drawn[0].shape)
        ]
        if usable:  # the frame before the last, if the last was an odd one
            before, last = min(usable[::-1], key=lambda pair: cv2.norm(photo, pair[0], cv2.NORM_L2))
            change = cv2.blur(np.atleast_3d(cv2.absdiff(photo, before)).mean(2, np.float32), (7, 7))
            stays = MEMORY * np.exp(-np.square(change / MOVEMENT))
            for index, (now, then) in enumerate(zip(drawn, last, strict=True)):
                share = cv2.resize(stays, now.shape[1::-1])
                shown[index] = cv2.blendLinear(now, then, 1 - share, share)
        self.recent.append((photo, shown))
        return shown
