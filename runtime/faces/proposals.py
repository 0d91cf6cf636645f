"""Rough guesses at where faces are, for the refiner to correct or reject."""

import cmath
import math
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from .frame import Frame

Pixels = NDArray[np.uint8]  # [H, W, 3], RGB


class Proposal(NamedTuple):
    frame: Frame
    trusted: bool = False  # sure enough to stand even if the refiner disagrees


def shrink(pixels: Pixels, long_side: int) -> tuple[Pixels, float]:
    """The picture no larger than this, and the ratio by which it was resized."""
    ratio = min(1.0, long_side / max(pixels.shape[:2]))
    size = [max(1, round(side * ratio)) for side in pixels.shape[1::-1]]
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8), ratio


# A detector holds state, so each thread has its own.
class Cascade(threading.local):
    """OpenCV's frontal cascade, loosened, and run on the picture tilted each way too."""

    def __init__(self) -> None:
        file = Path(cv2.__file__).parent / "data" / "haarcascade_frontalface_alt2.xml"
        self.cascade = cv2.CascadeClassifier(str(file))

    def __call__(self, pixels: Pixels) -> Iterator[Proposal]:
        for degrees, long_side in ((0, 1024), (-22, 512), (22, 512)):
            small, ratio = shrink(pixels, long_side)
            height, width = small.shape[:2]
            middle = complex(width, height) / 2
            tilt = cv2.getRotationMatrix2D((middle.real, middle.imag), degrees, 1)
            grey = cv2.warpAffine(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), tilt, (width, height))
            back = cmath.rect(1, math.radians(degrees))
            boxes = self.cascade.detectMultiScale(grey, 1.15, 1, minSize=(28, 28))
            for x, y, side, _ in sorted(map(tuple, boxes)):  # its threads report in any order
                centre = complex(x + side / 2, y + 0.43 * side)
                yield Proposal(
                    Frame(middle + (centre - middle) * back, 0.72 * side * back).scaled(1 / ratio)
                )

    def largest_share(self, pixels: Pixels) -> float:
        """The width of a face that fills a square picture, as a share of its side; 0 if none does."""
        grey = cv2.cvtColor(
            cv2.resize(pixels, (64, 64), interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2GRAY
        )
        padded = cv2.copyMakeBorder(grey, 24, 24, 24, 24, cv2.BORDER_REPLICATE)
        boxes = self.cascade.detectMultiScale(padded, 1.06, 3, minSize=(32, 32))
        return min((float(box[2]) / 64 for box in boxes), default=0)


class YuNet(threading.local):
    TRUSTED_SCORE = 0.75

    def __init__(self, weights: bytes) -> None:
        graph, no_settings = np.frombuffer(weights, np.uint8), np.empty(0, np.uint8)
        self.detector = cv2.FaceDetectorYN.create("onnx", graph, no_settings, (320, 320), 0.5)

    def __call__(self, pixels: Pixels) -> Iterator[Proposal]:
        # It was trained on faces under about 300 px, so large ones need the smaller looks.
        for long_side in (1024, 512, 256):
            small, ratio = shrink(pixels, long_side)
            self.detector.setInputSize((small.shape[1], small.shape[0]))
            found = self.detector.detect(cv2.cvtColor(small, cv2.COLOR_RGB2BGR))[1]
            for row in () if found is None else found:
                left_eye, right_eye, _, *corners = (
                    complex(x, y) for x, y in row[4:14].reshape(5, 2)
                )
                frame = Frame.from_landmarks(left_eye, right_eye, sum(corners) / 2)
                yield Proposal(
                    frame.scaled(1 / ratio), trusted=float(row[14]) >= self.TRUSTED_SCORE
                )


def grid(pixels: Pixels) -> Iterator[Proposal]:
    """Frames of portrait size all over the picture, for faces that no detector proposed."""
    height, width = pixels.shape[:2]
    for share in (1.3, 0.9, 0.62, 0.43, 0.3):
        side = share * max(min(height, width), max(height, width) / 3)
        across, down = (
            np.linspace(
                0.3 * side, length - 0.3 * side, max(1, round((length / side - 0.6) / 0.27) + 1)
            )
            for length in (width, height)
        )
        yield from (Proposal(Frame(complex(x, y), complex(side / 2))) for y in down for x in across)
