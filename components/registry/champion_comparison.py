"""Scoring a champion on a candidate's faces and references, and showing the two side by side.

A review's folder holds `faces/` and `references/`, numbered, and the candidate's own `scored/`, so
that the candidate can meet any later champion.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from mlflow.entities.model_registry import ModelVersion
from PIL import Image

from polystyle.components.config.settings import EvaluateSettings
from polystyle.components.evaluation import scores
from polystyle.components.media import sheets
from polystyle.components.registry import gates, lookup
from polystyle.components.registry.comparison import Champion, Comparison
from polystyle.components.storage import step_files
from polystyle.components.system.progress import track
from polystyle.model.ops.pixels import to_pillow
from polystyle.model.stylizer import Stylizer
from polystyle.runtime.media import pictures

SHOWN_FACES, CELL, STYLES_ACROSS = 4, 160, 4
Shown = dict[str, list[Image.Image]]


def compare(
    found: Comparison, review: Path, champion: ModelVersion | None, device: torch.device
) -> Comparison:
    """Returns `found` with this champion in it, and writes it with its sheet into `review`."""
    held, shown = _score(found, review, champion, device) if champion else (None, {})
    found = found.model_copy(update={"champion": held})
    found.save(review / found.place)
    _sheet(found, review, shown).save(review / found.place / step_files.SIDE_BY_SIDE)
    return found


@torch.inference_mode()
def _score(
    found: Comparison, review: Path, champion: ModelVersion, device: torch.device
) -> tuple[Champion, Shown]:
    # These take seconds to import, and a first version has no use for them.
    from polystyle.components.evaluation.evaluator import Evaluator
    from polystyle.components.evaluation.metric import StyleTargets

    with TemporaryDirectory() as scratch:
        stylizer = Stylizer.load(lookup.download_model(champion, Path(scratch))).to(device)
    measure = EvaluateSettings(likeness="arcface" if "arcface" in found.likeness else "dinov2")
    evaluator = Evaluator(
        [review / "faces" / f"{n}.png" for n in range(len(found.faces))], measure, device
    )
    held = {pictures.name_key(name): name for name in stylizer.names}
    results, shown = [], {}
    for index, style in enumerate(track(found.candidate, "scoring the champion")):
        if name := held.get(pictures.name_key(style.name)):
            drawn = evaluator.draw(stylizer, name)
            results.append(
                evaluator.score(
                    style.name, drawn, StyleTargets(review / "references" / f"{index}.png")
                )
            )
            shown[style.name] = [to_pillow(one).resize((CELL, CELL)) for one in drawn[:SHOWN_FACES]]
    return Champion(version=int(champion.version), styles=stylizer.names, scores=results), shown


def _sheet(found: Comparison, review: Path, champions: Shown) -> Image.Image:
    """The styles that lost come first, as a sheet may not hold them all."""
    moves = [min(gates.changes(found, new, old)) if old else 0 for new, old in gates.pairs(found)]
    across = STYLES_ACROSS * 2
    columns: list[sheets.Column] = []
    for index in sorted(range(len(moves)), key=lambda i: moves[i] >= 0)[
        : across * sheets.MAX_BANDS
    ]:
        name = found.candidate[index].name
        reference = pictures.read_picture(review / "references" / f"{index}.png")
        if found.champion:
            columns.append((f"champion: {name}", [None, *champions.get(name, [])]))
        drawn = scores.load_shown(review / "scored", index)[:SHOWN_FACES]
        columns.append((f"candidate: {name}", [reference, *drawn]))
    faces = [review / "faces" / f"{n}.png" for n in range(min(SHOWN_FACES, len(found.faces)))]
    return sheets.sheet(
        columns, CELL, ("input", [None, *map(pictures.read_picture, faces)]), across
    )
