"""Scoring a champion on a candidate's faces and references, and showing the two side by side.

A review's folder holds `faces/` and `references/`, numbered, and the candidate's own `scored/`, so
that the candidate can meet any later champion.
"""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import torch
from mlflow.entities.model_registry import ModelVersion
from PIL import Image

from polystyle.components.config.settings import EvaluateSettings
from polystyle.components.evaluation.metric import StyleTargets
from polystyle.components.evaluation.scores import StyleScores
from polystyle.components.media.stacks import read_stack
from polystyle.components.registry import lookup
from polystyle.components.review import changes, sheet
from polystyle.components.review.comparison import Champion, Comparison, Outline
from polystyle.components.storage import step_files
from polystyle.components.system.progress import track
from polystyle.model.io.manifests import read_json
from polystyle.model.ops.pixels import to_pillow
from polystyle.model.stylizer import Stylizer
from polystyle.runtime.media import pictures

if TYPE_CHECKING:
    from polystyle.components.evaluation.evaluator import Evaluator

Drawings = dict[str, list[Image.Image]]
Shown = dict[str, list[Image.Image | None]]  # by the champion's names: a reference, then drawings


@torch.inference_mode()
def compare(
    found: Comparison, review: Path, champion: ModelVersion | None, device: torch.device
) -> Comparison:
    """Returns `found` with this champion in it, and writes it with its sheet into `review`."""
    shown = Shown()
    if champion:
        with TemporaryDirectory() as folder:
            scratch = Path(folder)
            model = Stylizer.load(lookup.download_model(champion, scratch)).to(device)
            place = f"{champion.source}/onnx/{step_files.PROFILES}"
            profiles = lookup.download_if_there(place, scratch)
            outline = Outline.of(model, read_json(profiles) if profiles else {})
            scores, drawings = _scored(found, review, model, outline)
            held = Champion(version=int(champion.version), outline=outline, scores=scores)
            found = found.model_copy(update={"champion": held})
            shown = _shown(found, review, champion, model, drawings, scratch)
    else:
        found = found.model_copy(update={"champion": None})
    found.save(review / found.place)
    sheet.draw(found, review, shown).save(
        review / found.place / step_files.SIDE_BY_SIDE, compress_level=3
    )
    return found


def _faces(found: Comparison, review: Path) -> list[Path]:
    return [review / "faces" / f"{n}.png" for n in range(len(found.faces))]


def _scored(
    found: Comparison, review: Path, model: Stylizer, outline: Outline
) -> tuple[list[StyleScores], Drawings]:
    """Only a retrained style is scored again. With the same weights it has the candidate's scores."""

    @cache
    def evaluator() -> Evaluator:
        from polystyle.components.evaluation.evaluator import Evaluator  # which takes seconds

        measure = EvaluateSettings(likeness="arcface" if "arcface" in found.likeness else "dinov2")
        return Evaluator(_faces(found, review), measure, model.bank.device)

    held, drawings = [], Drawings()
    listed = [
        *enumerate(zip(found.candidate, changes.between(found.outline, outline), strict=False))
    ]
    for number, (own, change) in track(listed, "scoring the champion"):
        if change.was and not change.draws_anew:
            held.append(own)
        elif change.was and change.status == "retrained":
            drawn, reference = (
                evaluator().draw(model, change.was),
                review / "references" / f"{number}.png",
            )
            held.append(evaluator().score(own.name, drawn, StyleTargets(reference)))
            drawings[change.was] = [
                to_pillow(one).resize((sheet.CELL,) * 2) for one in drawn[: sheet.FACES]
            ]
    return held, drawings


def _shown(
    found: Comparison,
    review: Path,
    champion: ModelVersion,
    model: Stylizer,
    drawings: Drawings,
    scratch: Path,
) -> Shown:
    shown, faces = Shown(), read_stack(_faces(found, review)[: sheet.FACES])
    for change in sheet.shown(changes.changes_in(found)):
        if change.was and change.status not in ("unchanged", "renamed"):
            place = f"{lookup.artifacts_of(champion)}/review/references/{model.names.index(change.was)}.png"
            file = lookup.download_if_there(place, scratch)
            drawn = drawings.get(change.was) or sheet.drawn_by(model, change.was, faces)
            shown[change.was] = [pictures.read_picture(file) if file else None, *drawn]
    return shown
