"""Draw every input in every style, and score the results."""

from pathlib import Path

import torch

from polystyle.components.config.settings import EvaluateSettings
from polystyle.components.evaluation import scores
from polystyle.components.evaluation.evaluator import Evaluator, choose_weights
from polystyle.components.evaluation.metric import StyleTargets
from polystyle.components.media import face_sets
from polystyle.components.storage import step_files
from polystyle.components.storage.sources import Sources
from polystyle.components.system.progress import track
from polystyle.components.system.shards import WHOLE, Shard
from polystyle.model.io.manifests import write_json
from polystyle.model.stylizer import Stylizer


def fetch_scorers(*, sources: Path, evaluate: EvaluateSettings, **_: object) -> None:
    choose_weights(evaluate, bool(Sources.load(sources).paths("targets")))


@torch.inference_mode()
def evaluate(
    references: Path,
    faces: Path,
    targets: Path,
    model: Path,
    scored: Path,
    *,
    torch_device: torch.device,
    evaluate: EvaluateSettings,
    shard: Shard = WHOLE,
) -> None:
    stylizer, target_set = Stylizer.load(model).to(torch_device), face_sets.index(targets)
    evaluator = Evaluator(face_sets.files(faces).values(), evaluate, torch_device, bool(target_set))

    styles = shard.take(enumerate(face_sets.files(references).items()))
    for index, (name, reference) in track(styles, "scoring styles"):
        drawn = evaluator.draw(stylizer, name)
        own = [targets / face.file for face in target_set if face.for_style in (None, name)]
        scores.save(
            evaluator.score(name, drawn, StyleTargets(reference, own)), drawn, scored, index
        )
    write_json(evaluator.description(), scored / step_files.PROTOCOLS)
