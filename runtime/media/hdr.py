"""Tone-mapping HLG and PQ video, as ITU-R BT.2100 defines them, to sRGB."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

PQ, HLG = 16, 18  # a frame's transfer characteristic
WHITE = 203  # nits: HDR's reference white (BT.2408)
KNEE = 0.8  # of that white. Brighter light is eased into what is left
_LUMINANCE = np.array([[0.2627, 0.678, 0.0593]])
_TO_709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)


@cache
def _light(transfer: int) -> NDArray[np.float32]:
    """For each 16-bit level: PQ's nits, or HLG's light in the scene, in 0..1."""
    signal = np.linspace(0, 1, 1 << 16)
    if transfer == PQ:
        power = signal ** (1 / 78.84375)
        light = 10_000 * ((power - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * power)) ** (
            16384 / 2610
        )
    else:
        light = np.where(
            signal <= 0.5,
            signal**2 / 3,
            (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12,
        )
    return np.asarray(light, np.float32)


@cache
def _levels() -> NDArray[np.uint8]:
    """sRGB's, for light in 0..1, in 16 bits."""
    light = np.linspace(0, 1, 1 << 16)
    curve = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.asarray((255 * curve).round(), np.uint8)


def tone_mapped(signal: NDArray[np.uint16], transfer: int) -> NDArray[np.uint8]:
    """[H, W, 3] in BT.2020's primaries. The curve is fixed, so that nothing flickers."""
    light = _light(transfer)[signal]
    if transfer == HLG:  # as on a display of 1000 nits
        light *= 1000 * cv2.pow(cv2.transform(light, _LUMINANCE), 0.2)[..., None]
    light = np.maximum(cv2.transform(light, _TO_709 / WHITE), 0)
    # All three colours are scaled alike, which keeps the hue.
    peak = np.maximum(np.maximum(light[..., 0], light[..., 1]), light[..., 2]).clip(min=KNEE)
    eased = 1 - (1 - KNEE) ** 2 / (peak + 1 - 2 * KNEE)
    return _levels()[(light * (65_535 * eased / peak)[..., None]).astype(np.uint16)]
