"""Cutting a frame out of a picture, as the FFHQ data set was cut."""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .frame import Frame

OVERSAMPLING = 4


def cut(picture: Image.Image, frame: Frame, size: int, mirrored: bool = True) -> Image.Image:
    """The frame's content, upright, at size x size.

    Past the picture's edge FFHQ has it `mirrored`, which can show a second pair of eyes.
    """
    quad, side = frame.quad, frame.side
    if (shrink := int(side / size / 2)) > 1:
        smaller = round(picture.width / shrink), round(picture.height / shrink)
        picture = picture.resize(smaller, Image.Resampling.LANCZOS)
        quad, side = quad / shrink, side / shrink

    border = max(round(0.1 * side), 3)
    low = np.floor(quad.min(0)).astype(int) - border
    high = np.ceil(quad.max(0)).astype(int) + border
    before, after = np.maximum(-low, 0), np.maximum(high - picture.size, 0)  # missing, as (x, y)
    left, top, right, bottom = map(int, (*(low + before), *(high - after)))
    picture, quad = picture.crop((left, top, right, bottom)), quad - (left, top)
    if max(*before, *after) > border - 4:
        before, after = (np.maximum(lack, max(1, round(0.3 * side))) for lack in (before, after))
        picture, quad = _extend(picture, before, after, 0.02 * side, mirrored), quad + before

    large = (OVERSAMPLING * size,) * 2
    corners = (quad + 0.5).flatten().tolist()
    picture = picture.transform(large, Image.Transform.QUAD, corners, Image.Resampling.BILINEAR)
    return picture.resize((size, size), Image.Resampling.LANCZOS)


def cut_plainly(picture: Image.Image, frame: Frame, size: int) -> Image.Image:
    """The same with the edge merely repeated, which at a large size is many times quicker."""
    ratio = min(1, size / frame.side)
    low = np.clip(frame.quad.min(0), 0, np.subtract(picture.size, 2 / ratio)).astype(int)
    shape = np.maximum((np.minimum(frame.quad.max(0), picture.size) - low) * ratio, 1).astype(int)
    box = (*low, *np.minimum(low + shape / ratio, picture.size))
    near = picture.resize(tuple(shape), Image.Resampling.LANCZOS, box, reducing_gap=3)
    frame = Frame(frame.centre - complex(*low), frame.axis).scaled(ratio)
    return Image.fromarray(
        warp(np.asarray(near), frame, size, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    )


def warp(
    pixels: NDArray[np.uint8],
    frame: Frame,
    size: int,
    interpolation: int,
    border: int,
    grey: int = 0,
) -> NDArray[np.uint8]:
    step = frame.axis * 2 / size
    origin = frame.centre - step * (1 + 1j) * (size - 1) / 2
    matrix = np.array([[step.real, -step.imag, origin.real], [step.imag, step.real, origin.imag]])
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return np.asarray(
        cv2.warpAffine(
            pixels, matrix, (size, size), flags=flags, borderMode=border, borderValue=(grey,) * 3
        ),
        np.uint8,
    )


def _extend(
    picture: Image.Image,
    before: NDArray[np.int_],
    after: NDArray[np.int_],
    sigma: float,
    mirrored: bool,
) -> Image.Image:
    """Mirrors the picture or draws its edge outwards, blurring and then fading to its median colour."""
    padding = ((before[1], after[1]), (before[0], after[0]), (0, 0))
    pixels = np.pad(np.asarray(picture, np.float32), padding, "reflect" if mirrored else "edge")
    down, across = (
        1 - np.minimum(np.arange(count) / near, np.arange(count)[::-1] / far)
        for count, (near, far) in zip(pixels.shape[:2], padding[:2], strict=True)
    )
    outside = np.maximum(down[:, None], across)[..., None]  # 0 at the picture's edge, 1 at the rim
    blurred = cv2.GaussianBlur(pixels, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)
    pixels += (blurred - pixels) * np.clip(3 * outside + 1 if mirrored else 10 * outside, 0, 1)
    pixels += (np.median(pixels, axis=(0, 1)) - pixels) * np.clip(outside, 0, 1)
    return Image.fromarray(np.rint(pixels).clip(0, 255).astype(np.uint8))
