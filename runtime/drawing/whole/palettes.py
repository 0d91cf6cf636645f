"""A scene's colours, taken from an artwork."""

import cv2
import numpy as np
from PIL import Image, ImageFilter

from ...networks import Array
from ..arrays import blur, ramp

CELLS = 17  # of the table, along each of a photo's colours
RANKED = 0.45  # how far tones follow the artwork's own shares of light and dark
OWN_HUES = 0.3  # the share of the photo's hue that stays, in a colourful style


def _lab(pixels: Array) -> Array:
    return cv2.cvtColor(pixels.reshape(-1, 1, 3).astype(np.float32) / 255, cv2.COLOR_RGB2Lab)[:, 0]


def evenly_lit(photo: Array) -> Array:
    """Pixels. A painter shows what a camera leaves in the dark."""
    grey = (
        cv2.resize(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), (48, 48), interpolation=cv2.INTER_AREA)
        / 255
    )
    around = 0.6 * grey.mean() + 0.4 * blur(grey, 5)
    gain = (0.5 / (around + 0.03)).clip(1, 6) ** 0.65
    gain = cv2.resize(gain.astype(np.float32), photo.shape[1::-1])
    # Its highlights stay where they are.
    brightest = np.maximum(np.maximum(photo[..., 0], photo[..., 1]), photo[..., 2])
    gain /= 1 + (gain - 1) * (brightest * np.float32(1 / 255))
    return cv2.multiply(photo, cv2.merge([gain] * 3), dtype=cv2.CV_8U)


class Palette:
    def __init__(self, artwork: Array) -> None:
        """From its pixels. A colour's place in it does not depend on the photo, so a video stays steady."""
        known = _lab(cv2.resize(artwork, (32, 32), interpolation=cv2.INTER_NEAREST))
        line = np.linspace(0, 255, CELLS)
        photo = _lab(np.stack(np.meshgrid(line, line, line, indexing="ij"), 3))
        tones, ranks = np.sort(known[:, 0]), photo[:, 0] / 100
        dark, light = np.quantile(tones, [0.005, 0.99])
        dark = min(dark, light - 55)  # faint chalk must still show the scene
        ranked = np.quantile(tones, 0.01 + 0.98 * ranks.clip(0, 1))
        level = RANKED * ranked + (1 - RANKED) * (dark + (light - dark) * ranks)
        # Each colour becomes a mean of the artwork's nearest, so it has none that the artwork lacks.
        sought = np.column_stack([0.5 * level, photo[:, 1:]]).astype(np.float32)
        own = known * np.array([0.5, 1, 1], np.float32)
        nearness = (2 * sought @ own.T - (own * own).sum(1)) / (2 * 16**2)
        weights = np.exp(nearness - nearness.max(1, keepdims=True))
        hues = weights @ known[:, 1:] / weights.sum(1, keepdims=True)
        self.colourful = float(ramp(np.hypot(*known[:, 1:].std(0)), 6, 14))
        hues += OWN_HUES * self.colourful * (photo[:, 1:] - hues)
        table = cv2.cvtColor(
            np.column_stack([level, hues]).astype(np.float32)[None], cv2.COLOR_Lab2RGB
        )
        self.table = ImageFilter.Color3DLUT(
            CELLS, table.reshape(CELLS, CELLS, CELLS, 3).transpose(2, 1, 0, 3).copy()
        )

    def applied_to(self, photo: Array) -> Array:
        """Pixels."""
        return np.asarray(Image.fromarray(photo).filter(self.table))
