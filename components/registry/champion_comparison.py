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
from polystyle.components.media.stacks import read_stack
from polystyle.components.registry import lookup
from polystyle.components.review import changes, sheet
from polystyle.components.review.comparison import Champion, Comparison, Outline
from polystyle.components.storage import step_files
from polystyle.components.system.progress import track
from polystyle.model.io.manifests import read_json
from polystyle.model.ops.pixels import resize, to_pillow, to_signed
from polystyle.model.stylizer import Stylizer
from polystyle.runtime.media import pictures

if TYPE_CHECKING:
    from polystyle.components.evaluation.evaluator import Evaluator

Shown = dict[str, list[Image.Image | None]]  # by the champion's names: a reference, then drawings


@torch.inference_mode()
def compare(
    found: Comparison, review: Path, champion: ModelVersion | None, device: torch.device
) -> Comparison:
    """Returns `found` with this champion in it, and writes it with its sheet into `review`."""
    shown = Shown()
    if champion:
        with TemporaryDirectory() as scratch:
            found, shown = _against(found, review, champion, Path(scratch), device)
    else:
        found = found.model_copy(update={"champion": None})
    found.save(review / found.place)
    sheet.draw(found, review, shown).save(
        review / found.place / step_files.SIDE_BY_SIDE, compress_level=3
    )
    return found


def _against(
    found: Comparison, review: Path, champion: ModelVersion, scratch: Path, device: torch.device
) -> tuple[Comparison, Shown]:
    """Only a retrained style is scored again. With the same weights it has the candidate's scores."""
    model = Stylizer.load(lookup.download_model(champion, scratch)).to(device)
    profiles = lookup.download_if_there(f"{champion.source}/onnx/{step_files.PROFILES}", scratch)
    outline = Outline.of(model, read_json(profiles) if profiles else {})
    faces = [review / "faces" / f"{n}.png" for n in range(len(found.faces))]

    @cache
    def evaluator() -> "Evaluator":
        from polystyle.components.evaluation.evaluator import Evaluator  # which takes seconds

        measure = EvaluateSettings(likeness="arcface" if "arcface" in found.likeness else "dinov2")
        return Evaluator(faces, measure, device)

    held, drawings = [], dict[str, list[Image.Image]]()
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
    version = int(champion.version)
    found = found.model_copy(
        update={"champion": Champion(version=version, outline=outline, scores=held)}
    )

    shown, few = (
        Shown(),
        resize(to_signed(read_stack(faces[: sheet.FACES])), model.backbone.size).to(device),
    )
    for change in sheet.shown(changes.changes_in(found)):
        if change.was and change.status not in ("unchanged", "renamed"):
            row = model.names.index(change.was)
            file = lookup.download_if_there(
                f"{lookup.artifacts_of(champion)}/review/references/{row}.png", scratch
            )
            again = (to_pillow(model(face, torch.tensor([row]))[0]) for face in few.split(1))
            shown[change.was] = [
                pictures.read_picture(file) if file else None,
                *drawings.get(change.was, again),
            ]
    return found, shown
