"""Keeping a portrait to what its photo shows."""

import cmath
import math

import cv2
import numpy as np
from PIL import Image

from ..faces import alignment
from ..faces.frame import Frame
from ..networks import Array
from .arrays import places, resized

SIDE = 128  # of the masks
WHOLE = Frame(0j, 1 + 0j)  # a view of a drawing is a frame in -1..1 across it
FACE = 0.1j  # the middle of the features, which a view keeps near its own
MOST_TILT = math.radians(20)  # that a view may leave the face with
SLIVER = 0.002  # a share of a drawing that nobody would notice


def beyond(size: tuple[int, int], frame: Frame) -> Array | None:
    """A mask of what lies past the edges of a photo of this size, or None if nothing does."""
    points = frame.centre + frame.axis * (places(SIDE) @ [1, 1j]) + (0.5 + 0.5j)
    past = np.max([-points.real, -points.imag, points.real - size[0], points.imag - size[1]], 0)
    mask: Array = (0.5 + past * SIDE / frame.side).clip(0, 1).astype(np.float32)
    return mask if mask.mean() > SLIVER else None


def view_without(barred: Array, frame: Frame) -> Frame:
    """The best square that leaves out this mask: large, near the face, and upright or as the photo lies."""
    if (barred := resized(barred, SIDE)).mean() <= SLIVER:
        return WHOLE
    free, best = (barred < 0.3).astype(np.uint8), []
    tilt = (cmath.phase(frame.axis) + math.pi / 4) % (math.pi / 2) - math.pi / 4
    for share in (0, 0.5, 1) if abs(tilt) < MOST_TILT else (0,):
        turn, middle = cmath.rect(1, -share * tilt), (SIDE - 1) / 2 * (1 + 1j)
        turned = alignment.warp(
            free, Frame(middle, turn * SIDE / 2), SIDE, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT
        )
        reach = cv2.distanceTransform(np.pad(turned, 1), cv2.DIST_C, 3)[1:-1, 1:-1]
        halves, centres = (reach - 1.5).clip(min=1) * (2 / SIDE), (places(SIDE) @ [1, 1j]) * turn
        worth = halves - 0.4 * abs(centres - FACE) - 0.01 * share
        best.append(
            (worth.max(), Frame(centres.flat[worth.argmax()], turn * halves.flat[worth.argmax()]))
        )
    return max(best, key=lambda pair: pair[0])[1]


def viewed(picture: Image.Image, view: Frame, size: int) -> Image.Image:
    if view == WHOLE and picture.width == size:
        return picture
    half = picture.width / 2
    if not view.axis.imag:
        low, high = (
            half * (1 + 1j + view.centre + side * view.axis * (1 + 1j)) for side in (-1, 1)
        )
        box = np.clip([low.real, low.imag, high.real, high.imag], 0, picture.width)
        return picture.resize((size, size), Image.Resampling.LANCZOS, tuple(box), reducing_gap=3)
    frame = Frame(half * (1 + 1j + view.centre) - 0.5 - 0.5j, half * view.axis)
    return alignment.cut_plainly(picture, frame, size)
