"""A folder of aligned faces, with an index that keeps their names and order."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from polystyle.model.io.manifests import read_json, write_json

INDEX = "index.json"


class Face(NamedTuple):
    name: str
    file: str
    for_style: str | None = None  # a target picture that stands for this style alone
    sha256: str | None = None  # of the picture that it was cut from
    head: float | None = None  # the pixels across its frame there

    @property
    def large(self) -> str:
        """A reference's file at its own size, for its strokes."""
        return f"large/{self.file}"


def save_index(faces: Sequence[Face], folder: Path) -> None:
    write_json([face._asdict() for face in faces], folder / INDEX)


def index(folder: Path) -> list[Face]:
    return [Face(**fields) for fields in read_json(folder / INDEX)]


def files(folder: Path) -> dict[str, Path]:
    """By name. Of a style's several pictures, the first stands for it."""
    first: dict[str, Path] = {}
    for face in index(folder):
        first.setdefault(face.name, folder / face.file)
    return first
