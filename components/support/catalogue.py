"""The table of a run's pictures, which `validate` writes and `align` completes with files."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from polystyle.model.manifests import read_json, write_json

Role = Literal["style", "input", "target", "pool"]
FILE = "pictures.json"


@dataclass
class Entry:
    role: Role
    path: str
    name: str
    for_style: str | None = None  # a target picture that stands for this style alone
    sha256: str | None = None
    readable: bool = False
    short_side: int | None = None
    face_found: bool | None = None
    face_side: int | None = None
    frame: tuple[float, float, float, float] | None = None  # its centre, then its axis
    framed_by: str | None = None
    same_picture_as: str | None = None
    same_name_as: str | None = None
    problem: str | None = None  # why it is left out, and the remedy
    aligned: str | None = None  # its file in the folder of aligned pictures


def save(entries: Sequence[Entry], folder: Path) -> None:
    write_json([asdict(entry) for entry in entries], folder / FILE)


def load(folder: Path) -> list[Entry]:
    return [Entry(**fields) for fields in read_json(folder / FILE)]


def aligned_files(folder: Path, role: Role) -> dict[str, Path]:
    """The usable pictures of one role, by name, in the order given."""
    return {e.name: folder / e.aligned for e in load(folder) if e.role == role and e.aligned}


def problems(entries: Sequence[Entry]) -> list[str]:
    return [f"{entry.path}: {entry.problem}" for entry in entries if entry.problem]
