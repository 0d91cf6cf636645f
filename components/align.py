"""Step 2: cut each usable picture to its frame, at the prior's size."""

from pathlib import Path

from polystyle.components.support import catalogue, framing, pictures
from polystyle.components.support.progress import track
from polystyle.model import prior as priors
from polystyle.model.faces.frame import Frame


def align(checked: Path, aligned: Path, *, prior: str) -> None:
    """Writes `styles/`, `inputs/` and `targets/`, and the table with each picture's new file."""
    size, entries = priors.describe(prior).size, catalogue.load(checked)
    for index, entry in enumerate(track(entries, "aligning")):
        if entry.problem or entry.frame is None:
            continue
        frame = Frame(complex(*entry.frame[:2]), complex(*entry.frame[2:]))
        face = framing.cut(pictures.read_picture(Path(entry.path)), frame, size)
        entry.aligned = f"{entry.role}s/{index if entry.role == 'target' else entry.name}.png"
        (aligned / entry.aligned).parent.mkdir(exist_ok=True)
        (aligned / entry.aligned).write_bytes(pictures.png_bytes(face))
    catalogue.save(entries, aligned)
