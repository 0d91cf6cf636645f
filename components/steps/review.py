"""Score the champion on the candidate's faces, and put the candidate through the gates."""

import shutil
from logging import getLogger
from pathlib import Path

import torch

from polystyle.components.config.methods import stand_in_note
from polystyle.components.config.settings import RegisterSettings, ReviewSettings
from polystyle.components.evaluation import scores
from polystyle.components.media import face_sets
from polystyle.components.media.finders import licences_behind
from polystyle.components.media.stacks import read_stack
from polystyle.components.registry import champion_comparison, gates, lookup, tracking
from polystyle.components.registry.comparison import Comparison
from polystyle.components.storage import step_files
from polystyle.components.validation import catalogue
from polystyle.model.io.manifests import read_json
from polystyle.model.metrics.skin import skin_lightness
from polystyle.model.strokes.reference import SIZE
from polystyle.model.stylizer import REFERENCES
from polystyle.model.weights.records import Licence

log = getLogger(__name__)


def review(
    checked: Path,
    references: Path,
    faces: Path,
    model: Path,
    scored: Path,
    onnx: Path,
    reviewed: Path,
    *,
    torch_device: torch.device,
    review: ReviewSettings,
    registration: RegisterSettings,
) -> dict[str, float]:
    contents, manifest = face_sets.files(faces), read_json(model / "model.json")
    prior, training = manifest["prior"], manifest["training"]
    strokes = REFERENCES in manifest["files"]
    described = read_json(scored / step_files.PROTOCOLS)
    framed_by = [entry.framed_by for entry in catalogue.load(checked) if not entry.problem]
    for place, folder in {"faces": faces, "references": references}.items():
        (reviewed / place).mkdir()
        for number, file in enumerate(face_sets.files(folder).values()):
            shutil.copyfile(file, reviewed / place / f"{number}.png")
    shutil.copytree(scored, reviewed / "scored", copy_function=shutil.copyfile)

    terms = (*prior["licences"], *training["licences"], *described["licences"])
    found = Comparison(
        settings=review,
        sifid=described["sifid"],
        likeness=described["likeness"],
        faces=list(contents),
        skin_lightness=[
            skin_lightness(read_stack([file])[0]) for file in contents.values() if prior["faces"]
        ],
        candidate=[scores.load_scores(scored, index) for index in range(len(manifest["styles"]))],
        champion=None,
        onnx_errors=read_json(onnx / step_files.PARITY)["max_error"],
        licences=list(
            dict.fromkeys([*(Licence(**one) for one in terms), *licences_behind(framed_by)])
        ),
        facts={
            "prior": prior["name"],
            "size": prior["size"],
            "drawn_size": SIZE if strokes else prior["size"],
            "strokes": strokes,
            "seed": training["seed"],
            "recipe": training["settings"]["recipe"] + stand_in_note(training),
            "steps": training["settings"]["steps"],
        },
    )
    with tracking.connect() as client:
        champion = lookup.named(client, registration.name, lookup.CHAMPION)
        found = champion_comparison.compare(found, reviewed, champion, torch_device)
    verdicts = gates.judge(found)
    for name in gates.not_passed(verdicts):
        log.info(
            "  %s: %s. %s", name, verdicts[name].outcome, " ".join(verdicts[name].findings[:3])
        )
    return {f"gate_{name}": float(one.outcome == "pass") for name, one in verdicts.items()}
