"""The table of a run's pictures, which `validate` writes."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from polystyle.components.validation.skin_labels import Group
from polystyle.model.io import checksums
from polystyle.model.io.manifests import read_json, write_json
from polystyle.runtime.faces.frame import Frame

Role = Literal["style", "set", "input", "target", "pool"]
FILE = "pictures.json"


@dataclass
class Entry:
    role: Role
    path: str  # its address, as the user would give it
    name: str
    for_style: str | None = None  # a target picture that stands for this style alone
    folder: str | None = None  # of a reference that is one of its style's several
    skin: Group | None = None  # of an evaluation face, if it is labelled
    sha256: str | None = None
    readable: bool = False
    short_side: int | None = None
    face_found: bool | None = None
    faces: int | None = None
    face_side: int | None = None
    frame: tuple[float, float, float, float] | None = None  # its centre, then its axis
    framed_by: str | None = None
    same_picture_as: str | None = None
    same_name_as: str | None = None
    trained_on_as: str | None = None  # an evaluation face's copy among the training pictures
    problem: str | None = None  # why it is left out, and the remedy

    @property
    def origin(self) -> str:
        """What gives a reference its style's name."""
        return self.folder or self.path

    @property
    def square(self) -> Frame:
        assert self.frame is not None
        return Frame(complex(*self.frame[:2]), complex(*self.frame[2:]))


def save(entries: Sequence[Entry], folder: Path) -> None:
    write_json([asdict(entry) for entry in entries], folder / FILE)


def load(folder: Path) -> list[Entry]:
    return [Entry(**fields) for fields in read_json(folder / FILE)]


def problems(entries: Sequence[Entry]) -> list[str]:
    return [f"{entry.path}: {entry.problem}" for entry in entries if entry.problem]


def data_versions(entries: Sequence[Entry]) -> dict[str, str]:
    """For each role, a checksum of the names and contents of the pictures used."""
    used: dict[str, list[object]] = {}
    for entry in entries:
        if not entry.problem:
            used.setdefault(entry.role, []).append((entry.name, entry.for_style, entry.sha256))
    return {role: checksums.of_bytes(json.dumps(rows).encode()) for role, rows in used.items()}
