"""The small file beside a picture in which a user says where its face is."""

import hashlib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from ..errors import PictureError
from ..media.files import sha256
from ..media.yaml_files import read_yaml
from .frame import Frame

SUFFIXES = (".face.yaml", ".face.yml", ".face.json")
FORM = (
    "`eyes: [[x, y], [x, y]]` and `mouth: [x, y]`, or `box: [left, top, right, bottom]`, in pixels"
)
Point = tuple[float, float]


class _Marks(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    eyes: tuple[Point, Point] | None = None
    mouth: Point | None = None
    box: tuple[float, float, float, float] | None = None


def file_beside(picture: Path) -> Path | None:
    names = (base + suffix for base in (picture.name, picture.stem) for suffix in SUFFIXES)
    return next((path for path in map(picture.with_name, names) if path.exists()), None)


def read_frame(file: Path, width: int, height: int) -> Frame:
    """The frame that the file gives for a picture of this size."""
    try:
        marks = _Marks.model_validate(read_yaml(file, PictureError))
    except ValidationError as error:
        fault = error.errors()[0]
        where = f" at '{fault['loc'][0]}' ({fault['msg']})" if fault["loc"] else ""
        raise PictureError(f"{file.name} is not understood{where}. Write {FORM}.") from error

    if marks.eyes and marks.mouth and not marks.box:
        points = [complex(*point) for point in (*marks.eyes, marks.mouth)]
        frame = frame_of(*points)
    elif marks.box and not marks.eyes and not marks.mouth:
        left, top, right, bottom = marks.box
        points = [complex(left, top), complex(right, bottom)]
        frame = Frame.from_box(*marks.box) if left < right and top < bottom else None
    else:
        raise PictureError(f"{file.name} should hold either {FORM}.")

    if not all(0 <= point.real <= width and 0 <= point.imag <= height for point in points):
        raise PictureError(
            f"{file.name} has a point outside the {width} x {height} px picture. Write {FORM}."
        )
    if frame is None or frame.side < 8:
        raise PictureError(f"{file.name} marks no area. Write {FORM}.")
    return frame


def frame_of(one: complex, other: complex, mouth: complex) -> Frame | None:
    """People disagree on which eye is the left one, and the mouth settles it."""
    if not (area := ((other - one).conjugate() * (mouth - one)).imag):
        return None
    return Frame.from_landmarks(*((one, other) if area > 0 else (other, one)), mouth)


def checksum_with(picture: Path) -> str:
    """The picture's sha256, which its landmark file changes too."""
    own, marks = sha256(picture), file_beside(picture)
    return hashlib.sha256(own.encode() + marks.read_bytes()).hexdigest() if marks else own
