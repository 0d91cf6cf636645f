"""Looking at each picture of a run, and holding the table of them against the suites."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from polystyle.components.config.settings import ValidateSettings
from polystyle.components.storage.sources import Sources
from polystyle.components.system.progress import track
from polystyle.components.validation import catalogue, duplicates
from polystyle.components.validation.catalogue import Entry
from polystyle.components.validation.expectations import Checks
from polystyle.runtime.errors import PictureError, PolystyleError
from polystyle.runtime.faces import framing, landmarks
from polystyle.runtime.media import pictures

log = getLogger(__name__)
# Each suite in data/suites/, and the pictures that it covers.
SUITES = {
    "pictures.json": ("style", "set", "input", "pool", "target"),
    "references.json": ("style",),
    "faces.json": ("input",),
}


class _Prints(NamedTuple):
    picture: duplicates.Print
    face: duplicates.Print


def examine(
    entries: Sequence[Entry],
    given: Sources,
    framer: framing.Framer,
    validation: ValidateSettings,
    record: Path | None = None,
    framed_before: Sequence[Entry] = (),
) -> None:
    """Fills the entries in. The suites' results and their Data Docs go into `record`."""
    known = {one.sha256: one for one in framed_before if one.frame}
    prints = [
        _examine(e, given.locate(e.path), framer, known)
        for e in track(entries, "checking pictures")
    ]
    usable = [
        (entry, found)
        for entry, found in zip(entries, prints, strict=True)
        if found and min(entry.face_side or 0, entry.short_side or 0) >= validation.min_size
    ]
    _mark_repeats(usable)
    _mark_leaks(usable)

    with TemporaryDirectory() as scratch:
        checks = Checks(record or Path(scratch))
        for suite, roles in SUITES.items():
            covered = [entry for entry in entries if entry.role in roles]
            rows = [asdict(entry) for entry in covered]
            for row, problem in (
                checks.run(suite, rows, {"min_size": validation.min_size}) if rows else ()
            ):
                # The suite's wording comes first: a tiny picture is better told so than that it has no face.
                if problem and not (covered[row].problem and covered[row].face_found):
                    covered[row].problem = problem
        if record:
            checks.write_docs()


def conclude(entries: Sequence[Entry], skip_bad: bool) -> None:
    faults = "\n".join(f"  {line}" for line in catalogue.problems(entries))
    for role in dict.fromkeys(entry.role for entry in entries):
        if all(entry.problem for entry in entries if entry.role == role):
            raise PolystyleError(
                f"No {role} picture can be used, so nothing was trained:\n{faults}"
            )
    if not skip_bad and any(e.problem for e in entries if e.role == "style"):
        raise PolystyleError(
            f"Some pictures cannot be used, so nothing was trained:\n{faults}\n"
            "Mend them, or go on without them: add --skip-bad, or in a project set validate.skip_bad."
        )
    if faults:
        log.warning("Going on without these pictures:\n%s", faults)


def _examine(
    entry: Entry, path: Path, framer: framing.Framer, known: Mapping[str | None, Entry]
) -> _Prints | None:
    """Fills in what the picture shows, and returns the prints by which its copies can be known."""
    try:
        picture = pictures.read_picture(path)
        entry.readable, entry.short_side, entry.face_found = True, min(picture.size), False
        entry.sha256 = landmarks.checksum_with(path)
        if before := known.get(entry.sha256):
            frame, entry.faces, entry.framed_by = before.square, before.faces, before.framed_by
        else:
            frames, entry.framed_by = framer.frames(picture, path)
            frame, entry.faces = frames[0], len(frames)
    except PictureError as error:
        entry.problem = str(error)
        return None
    entry.face_found, entry.face_side = True, round(frame.side)
    entry.frame = (frame.centre.real, frame.centre.imag, frame.axis.real, frame.axis.imag)
    face = framing.cut(picture, frame, duplicates.FACE_SIDE)
    return _Prints(duplicates.picture_print(picture, frame), duplicates.face_print(face))


def _mark_repeats(usable: Sequence[tuple[Entry, _Prints]]) -> None:
    """Marks all but the first of each picture, and of each style name."""
    kept: dict[object, list[tuple[Entry, duplicates.Print]]] = {}
    names: dict[str, str] = {}
    for entry, prints in usable:
        peers = kept.setdefault((entry.role, entry.for_style), [])
        twins = (peer for peer, other in peers if duplicates.same_picture(prints.picture, other))
        if twin := next(twins, None):
            entry.same_picture_as = twin.path
        elif (
            entry.role == "style"
            and names.setdefault(pictures.name_key(entry.name), entry.origin) != entry.origin
        ):
            entry.same_name_as = names[pictures.name_key(entry.name)]
        else:
            peers.append((entry, prints.picture))


def _mark_leaks(usable: Sequence[tuple[Entry, _Prints]]) -> None:
    """Marks the evaluation faces that are also a reference or in the pool."""
    inputs = [(entry, prints.face) for entry, prints in usable if entry.role == "input"]
    taught = ("style", "set", "pool")
    trained = [(entry, prints.face) for entry, prints in usable if entry.role in taught]
    leaks = duplicates.same_faces([face for _, face in inputs], [face for _, face in trained])
    for index, other in leaks.items():
        inputs[index][0].trained_on_as = trained[other][0].path
