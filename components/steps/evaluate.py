"""Draw every input in every style, and score the results."""

from dataclasses import replace
from functools import cache, partial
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
from polystyle.model.io import checksums
from polystyle.model.io.manifests import write_json
from polystyle.model.stylizer import Stylizer
from polystyle.runtime.media.files import copy_whole


def fetch_scorers(*, sources: Path, evaluate: EvaluateSettings, **_: object) -> None:
    choose_weights(evaluate, bool(Sources.load(sources).paths("targets")))


@torch.inference_mode()
def evaluate(
    references: Path,
    faces: Path,
    targets: Path,
    model: Path,
    earlier: Path,
    scored: Path,
    *,
    torch_device: torch.device,
    evaluate: EvaluateSettings,
    fingerprint: str,
    shard: Shard = WHOLE,
) -> None:
    """The scores are numbered in the model's order. Those that the `earlier` version has are copied."""
    stylizer, target_set = Stylizer.load(model).to(torch_device), face_sets.index(targets)
    inputs, styles = [*face_sets.files(faces).values()], face_sets.files(references)
    evaluator = cache(partial(Evaluator, inputs, evaluate, torch_device, bool(target_set)))
    scorers = [
        one.name for some in choose_weights(evaluate, bool(target_set)).values() for one in some
    ]
    known, due = scores.by_key(before := earlier / step_files.SCORED), []
    for index, (name, weights) in enumerate(stylizer.checksums().items()):
        own = [targets / face.file for face in target_set if face.for_style in (None, name)]
        files = [[*map(checksums.of_path, some)] for some in (inputs, [styles[name]], own)]
        if (key := checksums.of_values(fingerprint, scorers, weights, files)) not in known:
            due.append((index, name, StyleTargets(styles[name], own), key))
        elif shard.number == 0:
            scores.copy(before, known[key], name, scored, index)

    for index, name, wanted, key in track(shard.take(due), "scoring styles"):
        drawn = evaluator().draw(stylizer, name)
        scores.save(replace(evaluator().score(name, drawn, wanted), key=key), drawn, scored, index)
    if shard.number == 0 and due:
        write_json(evaluator().description(), scored / step_files.PROTOCOLS)
    elif shard.number == 0:
        copy_whole(before / step_files.PROTOCOLS, scored / step_files.PROTOCOLS)
