"""A square part of a picture. Above 64 px a generator is only convolutions, and can draw that alone."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from polystyle.model.networks.generator import Canvas, Generator, picture_of

CELLS = 64  # across a picture
RIM = 3  # cells, drawn past the window so that its edge is as it is in the whole picture
SMALLEST = 64  # pixels: the discriminator's stages need this many


class Window(NamedTuple):
    top: int  # all in cells
    left: int
    side: int

    @classmethod
    def at_random(cls, share: float, size: int) -> "Window | None":
        """None if it would be the whole picture. It may be pushed back in, so that edges get their turn."""
        side = max(round(share * CELLS), SMALLEST * CELLS // size)
        if side >= CELLS:
            return None
        corner = torch.randint(-side // 2, CELLS - side // 2 + 1, (2,)).clamp(0, CELLS - side)
        return cls(int(corner[0]), int(corner[1]), side)

    def of(self, pictures: Tensor) -> Tensor:
        return self._cut(pictures, pictures.shape[-1] // CELLS)

    def draw(self, generator: Generator, s: Sequence[Tensor]) -> Tensor:
        """This part of what the S rows draw with fresh noise."""
        below = generator.draw(s, stop=generator.rows_up_to(CELLS), fresh_noise=True)
        side = min(CELLS, self.side + 2 * RIM)
        top, left = (min(max(0, edge - RIM), CELLS - side) for edge in self[:2])
        features, rgb = (Window(top, left, side).of(x) for x in (below.features, picture_of(below)))
        start = Canvas(below.row, features.contiguous(memory_format=torch.channels_last), rgb)
        drawn = picture_of(generator.draw(s, start=start, fresh_noise=True))
        inner = Window(self.top - top, self.left - left, self.side)
        return inner._cut(drawn, generator.spec.size // CELLS)

    def _cut(self, maps: Tensor, cell: int) -> Tensor:
        top, left, side = (cell * cells for cells in self)
        return maps[..., top : top + side, left : left + side]
