"""Finding the faces in a picture: a detector proposes, the refiner decides."""

import cmath
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from ..sessions import open_session
from .frame import VIEW_SIZE, VIEW_SPAN, Frame
from .proposals import Detector, Proposal, YuNet, distinct, shrink
from .pyramid import Pyramid
from .search import Search

SMALLEST = 20  # pixels across a head
# Nearly every real face has a logit above 8, and nearly every mistake one below 5.
FACE_BAR = 6.0
YUNET_BAR, YUNET_SIDES = (
    0.7,
    (256, 640, 1600),
)  # alone: the score that it needs, and what it is shown
# Small moves of a settled frame. Averaging the verdicts from all of them cancels much of the error.
NUDGES = ((0, 1), (0.03 + 0.03j, 1.04), (-0.03 - 0.03j, 0.96), (0.03j, cmath.rect(1, 0.06)))


class FaceFinder:
    def __init__(
        self,
        detector: bytes,
        refiner: bytes,
        yunet: bytes | None = None,
        threads: int | None = None,
    ) -> None:
        """All are ONNX graphs. YuNet's guesses are added to the detector's."""
        self.name, self.refiner = (
            "yunet" if yunet else "builtin",
            open_session(refiner, threads, gpu=False),
        )
        self.search = Search(Detector(detector, threads), YuNet(yunet) if yunet else None)

    def find(
        self, picture: Image.Image, known: Sequence[Frame] = (), quick: bool = False
    ) -> list[Frame]:
        """The faces' frames in an RGB picture, largest first. A video gives those `known` from before."""
        pyramid = Pyramid(picture)
        found = self.search.quickly(pyramid, known) if quick else self.search.everywhere(pyramid)
        guesses = distinct(
            [*found.possible, *(Proposal(frame, 0) for frame in known)], 0.1, alike=True
        )
        settled = self._settle(pyramid, [one.frame for one in guesses])
        frames = [face.frame for face in distinct(settled + found.sure, 0.2)]
        return sorted(
            (one for one in frames if one.side >= SMALLEST), key=lambda frame: -frame.side
        )

    def settled(self, picture: Image.Image, frames: Sequence[Frame]) -> list[Frame]:
        """Those of these rough frames that are faces, corrected."""
        return [face.frame for face in self._settle(Pyramid(picture), frames)]

    def _settle(self, pyramid: Pyramid, frames: Sequence[Frame]) -> list[Proposal]:
        """Moves each frame until it rests, and keeps those that rest on a face."""
        faces = [Proposal(frame, 0) for frame in frames]
        for _ in range(3):
            moved = self._judge(pyramid, [face.frame for face in faces], mirrored=False)
            faces = distinct([face for face in moved if face.score > -1], 0.08)
        settled = []
        for face in faces:
            views = [face.frame.moved(*nudge) for nudge in NUDGES]
            predictions = self._judge(pyramid, views, mirrored=False) + self._judge(
                pyramid, views, mirrored=True
            )
            frame = Frame(
                complex(np.mean([prediction.frame.centre for prediction in predictions])),
                complex(np.mean([prediction.frame.axis for prediction in predictions])),
            )
            score = float(np.mean([prediction.score for prediction in predictions]))
            doubt = np.mean([prediction.frame.distance(frame) for prediction in predictions])
            width, height = pyramid.picture.size
            inside = 0 <= frame.centre.real < width and 0 <= frame.centre.imag < height
            if inside and score > FACE_BAR and doubt < 0.06:
                settled.append(Proposal(frame, score))
        return settled

    def _judge(self, pyramid: Pyramid, frames: Sequence[Frame], mirrored: bool) -> list[Proposal]:
        judged = []
        for start in range(0, len(frames), 16):
            batch = frames[start : start + 16]
            seen = (
                pyramid.view(one.moved(0, VIEW_SPAN), VIEW_SIZE, cv2.BORDER_REPLICATE)
                for one in batch
            )
            views = np.stack([one[:, :: -1 if mirrored else 1] for one in seen])
            feed = {"views": views.transpose(0, 3, 1, 2).astype(np.float32) / 127.5 - 1}
            for frame, (x, y, u, v, score) in zip(
                batch, self.refiner.run(None, feed)[0].tolist(), strict=True
            ):
                move = (
                    (complex(-x, y), complex(u, -v)) if mirrored else (complex(x, y), complex(u, v))
                )
                judged.append(Proposal(frame.moved(*move), score))
        return judged


class YuNetFinder:
    """For weights that have no finder of their own, and may not use ours. Its frames are rougher."""

    name = "yunet"

    def __init__(self, weights: bytes) -> None:
        self.yunet = YuNet(weights, YUNET_BAR)

    def find(
        self, picture: Image.Image, known: Sequence[Frame] = (), quick: bool = False
    ) -> list[Frame]:
        pixels, found = np.asarray(picture), list[Proposal]()
        for side in sorted({min(side, max(picture.size)) for side in YUNET_SIDES}):
            seen, ratio = shrink(pixels, side)
            found += [Proposal(frame.scaled(1 / ratio), score) for frame, score in self.yunet(seen)]
        frames = (one.frame for one in distinct(found, 0.2) if one.frame.side >= SMALLEST)
        return sorted(frames, key=lambda frame: -frame.side)


Finder = FaceFinder | YuNetFinder
