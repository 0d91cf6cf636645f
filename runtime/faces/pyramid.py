"""One picture at many sizes, each made when it is first needed."""

import cv2

from . import alignment
from .frame import Frame
from .proposals import GREY, Pixels, shrink


class Pyramid:
    def __init__(self, pixels: Pixels) -> None:
        self.pixels, self.side = pixels, max(pixels.shape[:2])
        self.levels = {self.side: pixels}  # by their long sides
        self.steps = [self.side]
        while self.steps[-1] > 32:
            self.steps.append(round(self.steps[-1] / 1.3))

    def at(self, side: int) -> Pixels:
        """With a long side of at most so many pixels."""
        if (side := min(side, self.side)) not in self.levels:
            larger = min((one for one in self.levels if one >= 2 * side), default=self.side)
            self.levels[side] = shrink(self.levels[larger], side)[0]
        return self.levels[side]

    def view(self, frame: Frame, size: int, border: int) -> Pixels:
        """The frame's content, upright, from the smallest level that has all of its detail."""
        side = next(
            (one for one in self.steps[::-1] if one / self.side >= size / frame.side), self.side
        )
        seen = frame.scaled(side / self.side)
        return alignment.warp(self.at(side), seen, size, cv2.INTER_LINEAR, border, GREY)
