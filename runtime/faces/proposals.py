"""Rough guesses at where faces are, for the refiner to correct or reject."""

import math
import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from ..sessions import open_session
from .frame import Frame

Pixels = NDArray[np.uint8]  # [H, W, 3], RGB
CELL, SIDES = 8, (22, 170)  # the detector's cells, and the frames that it knows, in pixels
GREY = 118  # what it is shown past a picture's edge
LOWEST = 0.25  # the score under which a guess is not worth a second look


class Proposal(NamedTuple):
    frame: Frame
    score: float


def shrink(pixels: Pixels, long_side: int) -> tuple[Pixels, float]:
    """The picture no larger than this, and the ratio by which it was resized."""
    ratio = min(1.0, long_side / max(pixels.shape[:2]))
    size = [max(1, round(side * ratio)) for side in pixels.shape[1::-1]]
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8), ratio


def near(one: Frame, other: Frame, share: float) -> bool:
    """Whether their centres are closer than this share of their side."""
    return abs(one.centre - other.centre) < share * max(one.side, other.side)


def distinct(proposals: Sequence[Proposal], apart: float, alike: bool = False) -> list[Proposal]:
    """Of frames that are near each other, the surest.

    With `alike`, their sizes and tilts must be as close too.
    """
    kept: list[Proposal] = []
    for one in sorted(proposals, key=lambda one: -one.score):
        same = (
            near(one.frame, other.frame, apart)
            and not (alike and one.frame.distance(other.frame) > 1.5 * apart)
            for other in kept
        )
        if not any(same):
            kept.append(one)
    return kept


class Detector:
    """Our own. For each cell it gives a logit; the way to the frame's centre (x, y), in half sides;
    the logarithm of its side over the smallest; and its tilt.
    """

    def __init__(self, graph: bytes, threads: int | None = None) -> None:
        self.session = open_session(graph, threads, gpu=False)

    def __call__(self, pixels: Pixels) -> list[Proposal]:
        """Faces within `SIDES`, tilted by up to about 60 degrees."""
        rim = 2 * CELL
        below, right = (rim + -side % rim for side in pixels.shape[:2])
        padded = cv2.copyMakeBorder(
            pixels, rim, below, rim, right, cv2.BORDER_CONSTANT, value=(GREY,) * 3
        )
        cells = self.session.run(None, {"pixels": padded.transpose(2, 0, 1)[None]})[0][0]
        rows, columns = np.nonzero(cells[0] > math.log(LOWEST / (1 - LOWEST)))
        logits, x, y, sizes, tilts = cells[:, rows, columns].astype(float)
        scores, halves = 1 / (1 + np.exp(-logits)), SIDES[0] / 2 * np.exp(sizes)
        centres = (
            (columns + 1j * rows) * CELL + ((CELL - 1) / 2 - rim) * (1 + 1j) + (x + 1j * y) * halves
        )
        axes, found = halves * np.exp(1j * tilts), []
        while scores.any():  # each face is the mean of the cells that speak of it
            best = scores.argmax()
            own = scores * (abs(centres - centres[best]) < 0.35 * halves[best])
            centre, axis = (complex(np.average(one, weights=own**4)) for one in (centres, axes))
            found.append(Proposal(Frame(centre, axis), float(scores[best])))
            scores = scores - own
        return found


# It holds state, so each thread has its own.
class YuNet(threading.local):
    def __init__(self, weights: bytes, lowest: float = 0.5) -> None:
        cv2.utils.logging.setLogLevel(
            cv2.utils.logging.LOG_LEVEL_ERROR
        )  # OpenCV 5 warns of its own defaults
        graph, no_settings = np.frombuffer(weights, np.uint8), np.empty(0, np.uint8)
        self.detector = cv2.FaceDetectorYN.create("onnx", graph, no_settings, (320, 320), lowest)

    def __call__(self, pixels: Pixels) -> Iterator[Proposal]:
        """Faces of up to about 300 px."""
        self.detector.setInputSize((pixels.shape[1], pixels.shape[0]))
        found = self.detector.detect(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1]
        for row in () if found is None else found.tolist():
            left_eye, right_eye, _, *corners = map(complex, row[4:14:2], row[5:14:2])
            yield Proposal(Frame.from_landmarks(left_eye, right_eye, sum(corners) / 2), row[14])
