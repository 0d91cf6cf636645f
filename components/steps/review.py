"""Score the champion on the candidate's faces, and put the candidate through the gates."""

import shutil
from logging import getLogger
from pathlib import Path

import torch

from polystyle.components.config.methods import stand_in_note
from polystyle.components.config.settings import RegisterSettings, ReviewSettings
from polystyle.components.evaluation import scores
from polystyle.components.media import face_sets
from polystyle.components.media.stacks import read_stack
from polystyle.components.registry import champion_comparison, lookup, tracking
from polystyle.components.review import gates, skin
from polystyle.components.review.comparison import Comparison, Outline
from polystyle.components.storage import step_files
from polystyle.components.validation import catalogue
from polystyle.model.io.manifests import read_json
from polystyle.model.stylizer import Stylizer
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
    contents, stylizer = face_sets.files(faces), Stylizer.load(model)
    prior, training = stylizer.prior, read_json(model / "model.json")["training"]
    described = read_json(scored / step_files.PROTOCOLS)
    labels = {entry.name: entry.skin for entry in catalogue.load(checked) if entry.role == "input"}
    styles, parity = face_sets.files(references), read_json(onnx / step_files.PARITY)
    shown = {"faces": [*contents.values()], "references": [styles[name] for name in stylizer.names]}
    for place, files in shown.items():
        (reviewed / place).mkdir()
        for number, file in enumerate(files):
            shutil.copyfile(file, reviewed / place / f"{number}.png")
    shutil.copytree(scored, reviewed / "scored", copy_function=shutil.copyfile)

    terms = (Licence(**one) for one in (*training["licences"], *described["licences"]))
    traits = zip(stylizer.names, stylizer.references, strict=False)
    found = Comparison(
        settings=review,
        sifid=described["sifid"],
        likeness=described["likeness"],
        faces=list(contents),
        skins=[
            skin.skin_of(read_stack([file])[0], labels[name], stylizer.backbone.face)
            for name, file in contents.items()
            if prior.faces
        ],
        candidate=[scores.load_scores(scored, index) for index in range(len(stylizer.names))],
        outline=Outline.of(stylizer, read_json(onnx / step_files.PROFILES)),
        sculptures=[name for name, reference in traits if reference.trait("sculpture") > 0.5],
        champion=None,
        onnx_errors={
            name: max(error, parity["served_error"][name])
            for name, error in parity["max_error"].items()
        },
        licences=list(dict.fromkeys([*prior.licences, *terms])),
        facts={
            "prior": prior.name,
            "size": prior.size,
            "drawn_size": stylizer.size,
            "strokes": bool(stylizer.references),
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
