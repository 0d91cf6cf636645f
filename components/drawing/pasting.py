"""Putting drawings back into their picture, with no seam."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from polystyle.model.faces.frame import Frame
from polystyle.model.ops.pixels import to_pillow

BAND = 256  # rows at a time, so that a large picture is not held a second time
# The shares of the frame's half side over which a drawing fades: at the top, the sides, the chest.
FADE_ABOVE, FADE_BESIDE, FADE_BELOW = 0.04, 0.12, 0.25


def paste_face(picture: Image.Image, layer: Tensor, frame: Frame, others: Sequence[Frame]) -> None:
    """In place. `layer` [1, 4, side, side] is a drawing in -1..1, then its outline in 0..1."""
    share = layer[0, 3].cpu() * _own_ground(layer.shape[-1], frame, others)
    drawn = to_pillow(layer[0, :3])
    mask = Image.fromarray((255 * share).round().clamp(0, 255).byte().numpy())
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


def paste_scene(picture: Image.Image, scene: Tensor) -> None:
    """In place. `scene` [1, 3, H, W] in -1..1 is the whole picture at any size."""
    drawn = to_pillow(scene[0])
    ratio = drawn.height / picture.height
    for row in range(0, picture.height, BAND):
        size = (picture.width, min(BAND, picture.height - row))
        box = (0, row * ratio, drawn.width, min(drawn.height, (row + size[1]) * ratio))
        picture.paste(drawn.resize(size, Image.Resampling.LANCZOS, box), (0, row))


def fade_to(drawn: Image.Image, photo: Image.Image, strength: float) -> None:
    """In place: keeps this share of the drawing."""
    if strength < 1:
        drawn.paste(photo, mask=Image.new("L", drawn.size, round(255 * (1 - strength))))


def _own_ground(side: int, frame: Frame, others: Sequence[Frame]) -> Tensor:
    """[side, side]: falls to 0 at the frame's rim, and where another face is nearer."""
    line = torch.linspace(-1, 1, side)
    y, x = line[:, None], line
    shoulders = (x.pow(4) + y.clamp(min=0).pow(4)).pow(0.25)
    fade = FADE_BESIDE + (FADE_BELOW - FADE_BESIDE) * y.clamp(min=0)
    share = ((1 - shoulders) / fade).clamp(0, 1) * ((1 + y) / FADE_ABOVE).clamp(0, 1)
    places = x + 1j * y
    for other in others:
        theirs = (places * frame.axis + (frame.centre - other.centre)) / other.axis
        share = share * (1 + (theirs.abs() - places.abs()) / 0.15).clamp(0, 1)
    return share.square() * (3 - 2 * share)
