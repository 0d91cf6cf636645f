"""The left or the right half of a picture. A face's two are so alike that a style can be trained on one."""

from enum import Enum

from torch import Tensor


class Half(Enum):
    LEFT, RIGHT, BOTH = range(3)

    def of(self, maps: Tensor, width: int | None = None) -> Tensor:
        """Of square maps. Unless told a `width`, it reaches a little past the middle."""
        if self is Half.BOTH:
            return maps
        width = width or maps.shape[-1] * 9 // 16
        return maps[..., :width] if self is Half.LEFT else maps[..., -width:]
