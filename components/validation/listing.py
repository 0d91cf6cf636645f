"""Which pictures a run is given, in which role and under which name."""

from collections.abc import Iterator, Sequence
from logging import getLogger
from pathlib import Path

from polystyle.components.storage.overwriting import OWN
from polystyle.components.storage.sources import Sources
from polystyle.components.validation import skin_labels
from polystyle.components.validation.catalogue import Entry, Role
from polystyle.model.fistnet.recipe import FEWEST_IN_A_SET, MOST_IN_A_SET
from polystyle.runtime.errors import UsageError
from polystyle.runtime.media import pictures

log = getLogger(__name__)
MAX_PICTURES_OF_A_STYLE = 64


def entries(given: Sources) -> Iterator[Entry]:
    def listed(
        role: Role, found: Sequence[pictures.PictureFile], style: str | None = None
    ) -> list[Entry]:
        return [Entry(role, given.address_of(one.path), one.name, style) for one in found]

    if members := given.paths("style_set"):
        styles, found = [], pictures.with_unique_names(pictures.list_sources(members))
        check_set_size(len(found), given)
        yield from listed("set", found)
    else:
        yield from (styles := references(given))
    faces = pictures.with_unique_names(pictures.list_sources(given.paths("inputs")))
    labels = skin_labels.labels_of([face.path for face in faces])
    for face in faces:
        yield Entry("input", given.address_of(face.path), face.name, skin=labels.get(face.path))
    if pool := given.paths("pool"):
        yield from listed("pool", pictures.with_unique_names(pictures.list_sources(pool)))
    for target in given.paths("targets"):
        own = {s.name: target / s.name for s in styles if (target / s.name).is_dir()}
        for style, folder in own.items() or [(None, target)]:
            found = pictures.list_sources([folder])
            if len(found) < 2:
                raise UsageError(
                    f"FID needs a set of pictures, and {given.address_of(folder)} has only one."
                )
            yield from listed("target", found, style)


def check_set_size(count: int, given: Sources) -> None:
    if not FEWEST_IN_A_SET <= count <= MOST_IN_A_SET:
        raise UsageError(
            f"The style set {', '.join(given.addresses['style_set'][:3])} has {count} usable "
            f"picture{'s' * (count != 1)}, and takes from {FEWEST_IN_A_SET} to {MOST_IN_A_SET:,}. "
            "To learn a style from a few, use `polystyle run`."
        )


def references(given: Sources) -> list[Entry]:
    """A folder among the styles is one style, unless it holds the run's other pictures or our results."""
    others = [p.resolve() for kind in ("inputs", "pool", "targets") for p in given.paths(kind)]
    folders: dict[Path, list[Path]] = {}
    for path in filter(Path.is_dir, given.paths("styles")):
        for folder in pictures.folders_in(path):
            taken = any(other.is_relative_to(folder.resolve()) for other in others)
            files = [] if taken or (folder / OWN).exists() else pictures.files_in(folder)
            if len(files) > MAX_PICTURES_OF_A_STYLE:
                raise UsageError(
                    f"{given.address_of(folder)} is over the limit of {MAX_PICTURES_OF_A_STYLE} "
                    "pictures for one style. Keep its best, or move it out of the styles' folder."
                )
            folders[folder] = files
    loose = pictures.list_sources(given.paths("styles"), folders_too=any(folders.values()))
    found = [Entry("style", given.address_of(one.path), one.name) for one in loose]
    for folder, files in folders.items():
        if not files and any(folders.values()):
            log.warning("The folder %s is not read as a style.", given.address_of(folder))
        name, address = pictures.name_of(folder.name), given.address_of(folder)
        found += [Entry("style", given.address_of(file), name, folder=address) for file in files]
    return found
