"""Deciding which square of a picture to use: the user's marks, the whole, or the largest face."""

from collections.abc import Callable, Mapping
from functools import cached_property
from logging import WARNING, getLogger
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image

from ..errors import NoFaceError, PictureError
from . import alignment, landmarks, proposals, search
from .finder import FaceFinder, Finder, YuNetFinder
from .frame import Frame

log = getLogger(__name__)

# The refiner's own error on photographs, at the centre and at the corners, as shares of the side.
CENTRE_SLACK, CORNER_SLACK = 0.012, 0.05
# An aligned picture is cropped wrongly if its face's frame is this much larger or smaller than it.
TIGHT, LOOSE = 1.2, 0.78


class Domain(Protocol):
    """What a prior's or a model's pictures are."""

    @property
    def size(self) -> int: ...
    @property
    def faces(self) -> bool: ...
    @property
    def letterbox(self) -> bool: ...


def whole(picture: Image.Image) -> Frame:
    return Frame(complex(picture.width - 1, picture.height - 1) / 2, complex(min(picture.size) / 2))


def cut(picture: Image.Image, frame: Frame, size: int, mirrored: bool = True) -> Image.Image:
    if frame == whole(picture):
        return picture.resize(
            (size, size), Image.Resampling.LANCZOS, _middle(picture, min(picture.size))
        )
    return alignment.cut(picture, frame, size, mirrored)


def cut_for(
    prior: Domain, picture: Image.Image, frame: Frame, mirrored: bool = True
) -> Image.Image:
    """As the prior's own pictures are: at its size, and between black bars if they have those."""
    if not prior.letterbox:
        return cut(picture, frame, prior.size, mirrored)
    bar, boxed = prior.size // 8, Image.new("RGB", (prior.size,) * 2)
    if frame == widest(picture):
        shape = (prior.size, prior.size - 2 * bar)
        band = picture.resize(shape, Image.Resampling.LANCZOS, _middle(picture, frame.side, 3 / 4))
    else:
        band = without_bars(cut(picture, frame, prior.size))
    boxed.paste(band, (0, bar))
    return boxed


def without_bars(square: Image.Image) -> Image.Image:
    return square.crop((0, square.height // 8, square.width, square.height * 7 // 8))


def widest(picture: Image.Image) -> Frame:
    """The square around the picture's largest 4:3 part."""
    return Frame(whole(picture).centre, complex(min(picture.width, picture.height * 4 / 3) / 2))


def _middle(
    picture: Image.Image, width: float, ratio: float = 1
) -> tuple[float, float, float, float]:
    left, top = (picture.width - width) / 2, max(0, (picture.height - ratio * width) / 2)
    return left, top, picture.width - left, picture.height - top


def _agree(found: Frame, own: Frame) -> bool:
    """Whether a picture is aligned already, so that cutting it again would only blur its rim."""
    centred = abs(found.centre - own.centre) < CENTRE_SLACK * own.side
    return centred and found.distance(own) < CORNER_SLACK


class Framer:
    def __init__(
        self, prior: Domain, graphs: Callable[[], Mapping[str, bytes]],
        yunet: Callable[[], bytes | None], aligned: bool = False, threads: int | None = None,
    ) -> None:  # fmt: skip
        """`graphs` reads any `detector` and `refiner` that may be used.

        With `aligned`, all of its pictures are. The detector alone then checks their crop.
        """
        self.prior, self.aligned = prior, aligned
        self.graphs, self.yunet, self.threads = graphs, yunet, threads

    @cached_property
    def finder(self) -> Finder:
        graphs, yunet = self.graphs(), self.yunet()
        if graphs:
            return FaceFinder(graphs["detector"], graphs["refiner"], yunet, self.threads)
        if yunet:
            return YuNetFinder(yunet)
        raise NoFaceError(
            "no face can be looked for. These weights are for commercial use, so the bundled finder "
            "is barred, and YuNet is not in use. Give --finder yunet, --aligned or a landmark file."
        )

    @cached_property
    def detector(self) -> proposals.Detector | None:
        graphs = self.graphs()
        return proposals.Detector(graphs["detector"], self.threads) if graphs else None

    def searches(self, aligned: bool = False) -> bool:
        return self.prior.faces and not aligned and not self.aligned

    def frame(
        self, picture: Image.Image, path: Path | None, aligned: bool = False
    ) -> tuple[Frame, str]:
        """The marked or else the largest face's frame, and what chose it."""
        frames, chooser = self.frames(picture, path, aligned)
        return frames[0], chooser

    def frames(
        self, picture: Image.Image, path: Path | None, aligned: bool = False, every: bool = False
    ) -> tuple[list[Frame], str]:
        """The faces' frames, largest first, and what chose them.

        A landmark file's face comes first, and alone unless `every` face is wanted.
        """
        if path and (marks := landmarks.file_beside(path)):
            marked = landmarks.read_frame(marks, *picture.size)
            found = self.finder.find(picture) if every and self.searches(aligned) else []
            others = [one for one in found if not proposals.near(marked, one, 0.25)]
            return [marked, *others], "landmark file"
        if not self.prior.faces:
            return [widest(picture) if self.prior.letterbox else whole(picture)], "whole picture"
        square = picture.width == picture.height
        if not self.searches(aligned):
            if not square:
                raise PictureError(
                    f"it is {picture.width} x {picture.height} px, but an aligned face is square. "
                    "Leave out --aligned."
                )
            if log.isEnabledFor(WARNING):
                self._notice_wrong_crop(picture, path)
            return [whole(picture)], "whole picture"
        frames = self.finder.find(picture)
        if not frames:
            where = f"{path.stem}{landmarks.SUFFIXES[0]} beside it" if path else "a landmark file"
            raise NoFaceError(
                f"no face was found. If it has one, write {landmarks.FORM}, in {where}. "
                "For a painting, `polystyle studio` lets you click on them."
            )
        if square and _agree(frames[0], whole(picture)):
            frames[0] = whole(picture)
        return frames, self.finder.name

    def _notice_wrong_crop(self, picture: Image.Image, path: Path | None) -> None:
        small = np.asarray(picture.resize((96, 96), Image.Resampling.BOX))
        found = self.detector(small) if self.detector else []
        share = max((one.frame.side / 96 for one in found if one.score >= search.SURE), default=1)
        if not LOOSE < share < TIGHT:
            log.warning(
                "%s is a %s crop than an aligned face, which shows the hair and the neck and no more, so "
                "it will be drawn badly. Leave out --aligned.",
                path or "The picture", "tighter" if share > 1 else "looser",
            )  # fmt: skip

    def align(self, picture: Image.Image, path: Path | None, aligned: bool = False) -> Image.Image:
        return cut_for(self.prior, picture, self.frame(picture, path, aligned)[0])
