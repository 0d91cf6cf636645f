"""One picture at many sizes, each made when it is first needed."""

import cv2
import numpy as np
from PIL import Image

from . import alignment
from .frame import Frame
from .proposals import GREY, Pixels, shrink

LARGEST = 4096


class Pyramid:
    def __init__(self, picture: Image.Image) -> None:
        self.picture, self.side = picture, max(picture.size)
        self.levels, self.steps = (
            dict[int, Pixels](),
            [min(self.side, LARGEST)],
        )  # by their long sides
        while self.steps[-1] > 32:
            self.steps.append(round(self.steps[-1] / 1.3))

    def at(self, side: int) -> Pixels:
        """With a long side of at most so many pixels."""
        if (side := min(side, self.steps[0])) not in self.levels:
            if larger := [one for one in self.levels if one >= 2 * side]:
                pixels = self.levels[min(larger)]
            else:  # a large picture is not copied whole
                pixels = np.asarray(self.picture.reduce(self.side // side))
            self.levels[side] = shrink(pixels, side)[0]
        return self.levels[side]

    def view(self, frame: Frame, size: int, border: int) -> Pixels:
        """The frame's content, upright, from the smallest level that has all of its detail."""
        side = next(
            (one for one in self.steps[::-1] if one / self.side >= size / frame.side), self.steps[0]
        )
        seen = frame.scaled(side / self.side)
        return alignment.warp(self.at(side), seen, size, cv2.INTER_LINEAR, border, GREY)
