"""Step 1: check every picture before any training."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from logging import getLogger
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from polystyle.components.support import catalogue, expectations, landmarks, pictures
from polystyle.components.support.catalogue import Entry
from polystyle.components.support.framing import Framer
from polystyle.components.support.progress import track
from polystyle.components.support.settings import AlignSettings, ValidateSettings
from polystyle.model import prior as priors
from polystyle.model.errors import PictureError, PolystyleError, UsageError
from polystyle.model.weights.fetch import sha256

log = getLogger(__name__)

# A copy that was saved again or resized stays this close at 24 px, in levels of 255, everywhere.
SAME_PICTURE = 6


def validate(
    styles: Sequence[Path],
    inputs: Sequence[Path],
    targets: Sequence[Path],
    pool: Sequence[Path],
    checked: Path,
    *,
    prior: str,
    align: AlignSettings,
    validation: ValidateSettings,
) -> None:
    """Writes the table of pictures. A bad reference stops the run; any other is left out."""
    entries = list(_entries(styles, inputs, targets, pool))
    framer = Framer(align, priors.describe(prior))
    prints = [_examine(entry, framer) for entry in track(entries, "checking pictures")]
    _mark_repeats(entries, prints, validation.min_size)

    rows, limits = [asdict(entry) for entry in entries], {"min_size": validation.min_size}
    for row, problem in expectations.check("pictures", rows, limits, checked / "expectations.json"):
        # The suite's wording comes first: a tiny picture is better told so than that it has no face.
        if problem and not (entries[row].problem and entries[row].face_found):
            entries[row].problem = problem
    catalogue.save(entries, checked)

    faults = "\n".join(f"  {line}" for line in catalogue.problems(entries))
    for role in dict.fromkeys(entry.role for entry in entries):
        if all(entry.problem for entry in entries if entry.role == role):
            raise PolystyleError(
                f"No {role} picture can be used, so nothing was trained:\n{faults}"
            )
    if not validation.skip_bad and any(e.problem for e in entries if e.role == "style"):
        raise PolystyleError(
            f"Some pictures cannot be used, so nothing was trained:\n{faults}\n"
            "Mend them, or add --skip-bad to go on without them."
        )
    if faults:
        log.warning("Going on without these pictures:\n%s", faults)


def _entries(
    styles: Sequence[Path], inputs: Sequence[Path], targets: Sequence[Path], pool: Sequence[Path]
) -> Iterator[Entry]:
    references = pictures.list_sources(styles)
    yield from (Entry("style", str(source.path), source.name) for source in references)
    for source in pictures.with_unique_names(pictures.list_sources(inputs)):
        yield Entry("input", str(source.path), source.name)
    for source in pictures.with_unique_names(pictures.list_sources(pool) if pool else []):
        yield Entry("pool", str(source.path), source.name)
    for target in targets:
        own = {s.name: target / s.name for s in references if (target / s.name).is_dir()}
        for style, folder in own.items() or [(None, target)]:
            sources = pictures.list_sources([folder])
            if len(sources) < 2:
                raise UsageError(f"FID needs a set of pictures, and {folder} has only one.")
            yield from (Entry("target", str(source.path), source.name, style) for source in sources)


def _examine(entry: Entry, framer: Framer) -> NDArray[np.int16] | None:
    """Fills in what the picture shows, and returns a print by which its copies can be known."""
    path = Path(entry.path)
    try:
        picture = pictures.read_picture(path)
        entry.readable, entry.short_side, entry.face_found = True, min(picture.size), False
        entry.sha256 = sha256(path)
        if marks := landmarks.file_beside(path):
            entry.sha256 = hashlib.sha256(entry.sha256.encode() + marks.read_bytes()).hexdigest()
        frame, entry.framed_by = framer.frame(picture, path)
    except PictureError as error:
        entry.problem = str(error)
        return None
    entry.face_found, entry.face_side = True, round(frame.side)
    entry.frame = (frame.centre.real, frame.centre.imag, frame.axis.real, frame.axis.imag)
    # Two faces marked in one painting are two styles.
    place = [100 * frame.centre.real / picture.width, 100 * frame.centre.imag / picture.height]
    thumbnail = np.asarray(picture.resize((24, 24), Image.Resampling.BILINEAR))
    return np.append(thumbnail, place).astype(np.int16)


def _mark_repeats(
    entries: Sequence[Entry], prints: Sequence[NDArray[np.int16] | None], min_size: int
) -> None:
    """Marks all but the first usable one of each picture, and of each style name."""
    kept: dict[object, list[tuple[Entry, NDArray[np.int16]]]] = {}
    names: dict[str, str] = {}
    for entry, print_ in zip(entries, prints, strict=True):
        if print_ is None or min(entry.face_side or 0, entry.short_side or 0) < min_size:
            continue
        peers = kept.setdefault((entry.role, entry.for_style), [])
        twins = (peer for peer, other in peers if np.abs(print_ - other).max() <= SAME_PICTURE)
        if twin := next(twins, None):
            entry.same_picture_as = twin.path
        elif (
            entry.role == "style"
            and names.setdefault(pictures.name_key(entry.name), entry.path) != entry.path
        ):
            entry.same_name_as = names[pictures.name_key(entry.name)]
        else:
            peers.append((entry, print_))
