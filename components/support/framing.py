"""Deciding which square of a picture to use: the user's marks, the whole, or the largest face."""

from collections.abc import Iterable
from functools import cached_property
from logging import getLogger
from pathlib import Path

from PIL import Image

from polystyle.components.support import landmarks
from polystyle.components.support.settings import AlignSettings
from polystyle.model import tensor_files
from polystyle.model.errors import NoFaceError, PictureError, WeightsUnavailable
from polystyle.model.faces import alignment, proposals
from polystyle.model.faces.finder import FaceFinder
from polystyle.model.faces.frame import Frame
from polystyle.model.manifests import read_json
from polystyle.model.networks.refiner import Refiner
from polystyle.model.prior import BUNDLED, PriorCard
from polystyle.model.weights import fetch, records
from polystyle.model.weights.records import Licence

log = getLogger(__name__)

# The refiner's own error on photographs, at the centre and at the corners, as shares of the side.
CENTRE_SLACK, CORNER_SLACK = 0.012, 0.05


def open_finder(name: str) -> FaceFinder:
    refiner = tensor_files.restore(Refiner(), BUNDLED / "refiner" / "refiner.safetensors")
    if name != "builtin":
        try:
            return FaceFinder("yunet", proposals.YuNet(fetch.fetch(records.YUNET)), refiner)
        except WeightsUnavailable:
            if name == "yunet":
                raise
            log.warning("YuNet could not be downloaded; using the built-in face finder.")
    return FaceFinder("builtin", proposals.Cascade(), refiner)


def licences_behind(framed_by: Iterable[str | None]) -> list[Licence]:
    """The terms of the weights that chose these frames."""
    finders = {"builtin", "yunet"}.intersection(framed_by)
    refiner = read_json(BUNDLED / "refiner" / "refiner.json")["licences"] if finders else []
    return [Licence(**one) for one in refiner] + [records.YUNET.licence] * ("yunet" in finders)


def whole(picture: Image.Image) -> Frame:
    return Frame(complex(picture.width - 1, picture.height - 1) / 2, complex(min(picture.size) / 2))


def cut(picture: Image.Image, frame: Frame, size: int) -> Image.Image:
    if frame == whole(picture):
        return picture.resize((size, size), Image.Resampling.LANCZOS, _middle_square(picture))
    return alignment.cut(picture, frame, size)


def _middle_square(picture: Image.Image) -> tuple[float, float, float, float]:
    side = min(picture.size)
    left, top = (picture.width - side) / 2, (picture.height - side) / 2
    return left, top, left + side, top + side


def _agree(found: Frame, own: Frame) -> bool:
    """Whether a picture is aligned already, so that cutting it again would only blur its rim."""
    centred = abs(found.centre - own.centre) < CENTRE_SLACK * own.side
    return centred and found.distance(own) < CORNER_SLACK


class Framer:
    def __init__(self, settings: AlignSettings, prior: PriorCard) -> None:
        self.settings, self.prior = settings, prior

    @cached_property
    def finder(self) -> FaceFinder:
        return open_finder(self.settings.finder)

    def frame(
        self, picture: Image.Image, path: Path | None, aligned: bool = False
    ) -> tuple[Frame, str]:
        """The frame, and what chose it."""
        if path and (marks := landmarks.file_beside(path)):
            return landmarks.read_frame(marks, *picture.size), "landmark file"
        if not self.prior.faces:
            return whole(picture), "whole picture"
        square = picture.width == picture.height
        if aligned or self.settings.aligned:
            if not square:
                raise PictureError(
                    f"it is {picture.width} x {picture.height} px, but an aligned face is square. "
                    "Leave out --aligned."
                )
            return whole(picture), "whole picture"
        frames = self.finder.find(picture)
        if not frames:
            where = f"{path.stem}{landmarks.SUFFIXES[0]} beside it" if path else "a landmark file"
            raise NoFaceError(
                f"no face was found. If it has one, write {landmarks.FORM}, in {where}."
            )
        unchanged = square and _agree(frames[0], whole(picture))
        return whole(picture) if unchanged else frames[0], self.finder.name

    def align(self, picture: Image.Image, path: Path | None, aligned: bool = False) -> Image.Image:
        return cut(picture, self.frame(picture, path, aligned)[0], self.prior.size)
