"""The square that FFHQ cuts around a face. Points are complex numbers, x + iy, in pixels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

VIEW_SIZE = 112  # of what the refiner is shown
VIEW_SPAN = 0.85  # the share of the rough frame in view; the rim of an aligned picture is padding


@dataclass(frozen=True)
class Frame:
    centre: complex
    axis: complex  # from the centre to the middle of the right-hand side

    @classmethod
    def from_landmarks(cls, left_eye: complex, right_eye: complex, mouth: complex) -> "Frame":
        """Left and right are the picture's; `mouth` lies midway between the mouth's corners."""
        eyes = (left_eye + right_eye) / 2
        across, down = right_eye - left_eye, mouth - eyes
        direction = across - 1j * down
        half_side = max(2 * abs(across), 1.8 * abs(down))
        return cls(eyes + 0.1 * down, direction / abs(direction) * half_side)

    @classmethod
    def from_box(cls, left: float, top: float, right: float, bottom: float) -> "Frame":
        """From a box around the face alone: cheek to cheek, and hairline to chin."""
        width, height = right - left, bottom - top
        return cls(
            complex(left + width / 2, top + 0.43 * height), complex(0.76 * (width * height) ** 0.5)
        )

    @property
    def side(self) -> float:
        return 2 * abs(self.axis)

    @property
    def quad(self) -> NDArray[np.float64]:
        """The corners [4, 2]: top left, bottom left, bottom right, top right."""
        corners = self.centre + self.axis * np.array([-1 - 1j, -1 + 1j, 1 + 1j, 1 - 1j])
        return np.stack([corners.real, corners.imag], 1)

    def moved(self, shift: complex, factor: complex) -> "Frame":
        """Shifted in its own half-sides, then scaled and turned by `factor`."""
        return Frame(self.centre + self.axis * shift, self.axis * factor)

    def scaled(self, ratio: float) -> "Frame":
        """The same frame in a picture resized by `ratio`; whole numbers are pixel centres."""
        return Frame((self.centre + 0.5 + 0.5j) * ratio - 0.5 - 0.5j, self.axis * ratio)

    def distance(self, other: "Frame") -> float:
        """How far the corners lie from the other's on average, as a share of the other's side."""
        return float(np.linalg.norm(self.quad - other.quad, axis=1).mean() / other.side)
