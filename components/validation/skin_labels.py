"""The file beside evaluation faces in which a team says whose skin is dark and whose is light."""

from collections.abc import Sequence
from logging import getLogger
from pathlib import Path
from typing import Literal, get_args

from polystyle.runtime.errors import UsageError
from polystyle.runtime.media import pictures
from polystyle.runtime.media.yaml_files import read_yaml

log = getLogger(__name__)
Group = Literal["dark", "medium", "light"]
FILES = ("skin.yaml", "skin.yml")
FORM = "a line such as `ada.jpg: dark` for each face, with dark, medium or light"


def labels_of(faces: Sequence[Path]) -> dict[Path, Group]:
    folders = dict.fromkeys(face.parent for face in faces)
    files = [folder / name for folder in folders for name in FILES if (folder / name).is_file()]
    return {face: group for file in files for face, group in _read(file).items()}


def _read(file: Path) -> dict[Path, Group]:
    lines, labels = read_yaml(file, UsageError, as_text=True) or {}, {}
    if not isinstance(lines, dict):
        raise UsageError(f"{file} should hold {FORM}.")
    beside = pictures.files_in(file.parent)
    known = {pictures.name_key(name): one for one in beside for name in (one.stem, one.name)}
    for name, given in lines.items():
        group = next((one for one in get_args(Group) if one == str(given).lower()), None)
        if not group:
            raise UsageError(f"{file} gives '{name}' as '{given}'. Write {FORM}.")
        if face := known.get(pictures.name_key(str(name))):
            labels[face] = group
    if unknown := [str(name) for name in lines if pictures.name_key(str(name)) not in known]:
        log.warning("%s labels pictures that are not beside it: %s.", file, ", ".join(unknown))
    return labels
