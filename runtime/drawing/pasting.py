"""Putting drawings back into their picture, with no seam."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from ..faces.frame import Frame
from ..networks import Array
from ..request import SIZE
from .arrays import blur, ramp, resized

BAND = 256  # rows at a time, so that a large picture is not held a second time
# The shares of the frame's half side over which a drawing fades: at the top, the sides, the chest.
FADE_ABOVE, FADE_BESIDE, FADE_BELOW = 0.04, 0.12, 0.25


def as_grey(mask: Array, side: int) -> Image.Image:
    return Image.fromarray((255 * resized(mask, side)).round().clip(0, 255).astype(np.uint8))


def inner(outline: Array) -> Array:
    """A mask that fades out well inside this one."""
    return ramp(blur(resized(outline, 128), 2.5), 0.6, 0.98)


def paste_face(
    picture: Image.Image, drawn: Image.Image, outline: Array, frame: Frame, others: Sequence[Frame]
) -> None:
    """In place. `outline` is a mask, of any size, of what to take of the square drawing."""
    side, near = (
        min(drawn.width, SIZE),
        [one for one in others if abs(one.centre - frame.centre) < one.side + frame.side],
    )
    mask = as_grey(resized(outline, side) * _own_ground(side, frame, near), drawn.width)
    if frame.side < drawn.width:  # the warp would alias
        size = (max(1, round(frame.side)),) * 2
        drawn, mask = (one.resize(size, Image.Resampling.LANCZOS) for one in (drawn, mask))
    left, top = map(int, np.maximum(frame.quad.min(0), 0))
    right, bottom = map(int, np.minimum(frame.quad.max(0) + 2, picture.size))
    step = drawn.width / (2 * frame.axis)
    for row in range(top, bottom if left < right else top, BAND):
        # Pillow's pixels have their centres at halves, and a frame's at whole numbers.
        origin = (complex(left, row) - 0.5 - 0.5j - frame.centre) * step + (
            1 + 1j
        ) * drawn.width / 2
        matrix = (step.real, -step.imag, origin.real, step.imag, step.real, origin.imag)
        band, weights = (
            one.transform(
                (right - left, min(BAND, bottom - row)), Image.Transform.AFFINE, matrix,
                Image.Resampling.BICUBIC,
            )
            for one in (drawn, mask)
        )  # fmt: skip
        picture.paste(band, (left, row), weights)


def paste_scene(picture: Image.Image, drawn: Image.Image) -> None:
    """In place. `drawn` is the whole picture at any size."""
    ratio = drawn.height / picture.height
    for row in range(0, picture.height, BAND):
        size = (picture.width, min(BAND, picture.height - row))
        box = (0, row * ratio, drawn.width, min(drawn.height, (row + size[1]) * ratio))
        picture.paste(drawn.resize(size, Image.Resampling.LANCZOS, box), (0, row))


def fade_to(drawn: Image.Image, photo: Image.Image, strength: float) -> None:
    """In place: keeps this share of the drawing."""
    if strength < 1:
        drawn.paste(
            photo.convert("RGB") if photo.mode == "RGBA" else photo,
            mask=Image.new("L", drawn.size, round(255 * (1 - strength))),
        )


def _own_ground(side: int, frame: Frame, others: Sequence[Frame]) -> Array:
    """[side, side]: falls to 0 at the frame's rim, and where another face is nearer."""
    line = np.linspace(-1, 1, side, dtype=np.float32)
    y, x = line[:, None], line
    shoulders = (x**4 + y.clip(min=0) ** 4) ** 0.25
    fade = FADE_BESIDE + (FADE_BELOW - FADE_BESIDE) * y.clip(min=0)
    share = ((1 - shoulders) / fade).clip(0, 1) * ((1 + y) / FADE_ABOVE).clip(0, 1)
    places = x + 1j * y
    for other in others:
        theirs = (places * frame.axis + (frame.centre - other.centre)) / other.axis
        share = share * (1 + (abs(theirs) - abs(places)) / 0.15).clip(0, 1)
    return share**2 * (3 - 2 * share)
