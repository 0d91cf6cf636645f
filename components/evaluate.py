"""Draw every input in every style, and score the results."""

from pathlib import Path

import torch

from polystyle.components.support import face_sets, layout, scores
from polystyle.components.support.progress import track
from polystyle.components.support.scorers import Scorers
from polystyle.components.support.settings import EvaluateSettings
from polystyle.components.support.shards import WHOLE, Shard
from polystyle.components.support.sitters import Sitters
from polystyle.components.support.sources import Sources
from polystyle.model.manifests import write_json
from polystyle.model.stylizer import Stylizer


def fetch_scorers(*, sources: Path, evaluate: EvaluateSettings, **_: object) -> None:
    Scorers.choose_weights(evaluate, bool(Sources.load(sources).paths("targets")))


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
    scorers = Scorers(evaluate, stylizer.backbone.size, bool(target_set), torch_device)
    sitters = Sitters(list(face_sets.files(faces).values()), scorers)
    target_features = scorers.describe([targets / face.file for face in target_set])

    styles = shard.take(enumerate(face_sets.files(references).items()))
    for index, (name, reference) in track(styles, "scoring styles"):
        drawn = sitters.draw(stylizer, name)
        found = sitters.score(name, drawn, reference)
        own = [row for row, face in enumerate(target_set) if face.for_style in (None, name)]
        found.means.update(scorers.distance_to(drawn, target_features[own]))
        scores.save(found, drawn, scored, index)
    write_json(scorers.description(), scored / layout.PROTOCOLS)
