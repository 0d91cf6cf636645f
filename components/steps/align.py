"""Cut each usable picture to its frame, at the prior's size."""

from pathlib import Path

import torch

from polystyle.components.media import face_sets
from polystyle.components.media.face_sets import Face
from polystyle.components.storage.sources import Sources
from polystyle.components.system.progress import track
from polystyle.components.system.shards import WHOLE, Shard
from polystyle.components.system.threads import map_in_threads
from polystyle.components.training import strokes
from polystyle.components.validation import catalogue
from polystyle.model import prior as priors
from polystyle.runtime.errors import PolystyleError
from polystyle.runtime.faces import framing, landmarks
from polystyle.runtime.media import pictures
from polystyle.runtime.media.files import write_whole


def align(
    sources: Path,
    checked: Path,
    references: Path,
    faces: Path,
    targets: Path,
    pool: Path,
    *,
    prior: str,
    shard: Shard = WHOLE,
) -> None:
    """Each kind has its own folder, so that new evaluation faces do not call for new training."""
    card, given, work = priors.describe(prior), Sources.load(sources), []
    usable = [entry for entry in catalogue.load(checked) if not entry.problem]
    learned_from = "set" if given.paths("style_set") else "style"
    folders = {learned_from: references, "input": faces, "target": targets, "pool": pool}
    for role, folder in folders.items():
        entries = [entry for entry in usable if entry.role == role]
        index, named = [], set()
        for number, entry in enumerate(entries):
            stem = (
                number
                if role == "target"
                else f"more/{number}"
                if entry.name in named
                else entry.name
            )
            index.append(
                Face(entry.name, f"{stem}.png", entry.for_style, entry.sha256, entry.face_side)
            )
            named.add(entry.name)
        face_sets.save_index(index, folder)
        work += [(entry, folder, face) for entry, face in zip(entries, index, strict=True)]

    def cut(piece: tuple[catalogue.Entry, Path, Face]) -> None:
        entry, folder, face = piece
        path = given.locate(entry.path)
        if landmarks.checksum_with(path) != entry.sha256:
            raise PolystyleError(f"{entry.path} changed after it was checked. Run again.")
        picture = pictures.read_picture(path)
        write_whole(
            folder / face.file, pictures.png_bytes(framing.cut_for(card, picture, entry.square))
        )
        if entry.role == "style" and card.faces:
            write_whole(
                folder / face.large, pictures.png_bytes(strokes.cut(picture, entry.square).picture)
            )

    map_in_threads(cut, track(shard.take(work), "aligning"), torch.device("cpu"))
