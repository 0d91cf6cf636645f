"""Step 6: draw every input in every style, score the results and lay them out."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from polystyle.components.finetune import LOG_FILE
from polystyle.components.support import catalogue, pictures, report, sheets
from polystyle.components.support.progress import track
from polystyle.components.support.scorers import Scorers
from polystyle.components.support.settings import EvaluateSettings
from polystyle.model.manifests import read_json, write_json
from polystyle.model.pixels import to_bytes, to_pillow, to_signed
from polystyle.model.stylizer import Stylizer

SHOWN_FACES, SHOWN_SIZE = 8, 256


def fetch_scorers(*, checked: Path, evaluate: EvaluateSettings, **_: object) -> None:
    Scorers.choose_weights(evaluate, any(e.role == "target" for e in catalogue.load(checked)))


@torch.inference_mode()
def evaluate(
    aligned: Path,
    inverted: Path,
    model: Path,
    trained: Path,
    metrics: Path,
    sheet: Path,
    report_page: Path,
    *,
    torch_device: torch.device,
    evaluate: EvaluateSettings,
) -> None:
    stylizer, entries = Stylizer.load(model).to(torch_device), catalogue.load(aligned)
    references, inputs = (catalogue.aligned_files(aligned, role) for role in ("style", "input"))
    targets = [entry for entry in entries if entry.role == "target" and entry.aligned]
    scorers = Scorers(evaluate, stylizer.backbone.size, bool(targets), torch_device)
    faces = pictures.read_stack(inputs.values())
    identities = scorers.identify(faces)
    target_features = scorers.describe([aligned / str(entry.aligned) for entry in targets])

    scores, shown = {}, {}
    for index, name in enumerate(track(stylizer.names, "scoring styles")):
        style = torch.tensor([index], device=torch_device)
        drawn = torch.cat(
            [to_bytes(stylizer(to_signed(f[None].to(torch_device)), style)).cpu() for f in faces]
        )
        own_targets = [row for row, entry in enumerate(targets) if entry.for_style in (None, name)]
        reference = pictures.read_stack([references[name]])[0]
        scores[name] = scorers.score(drawn, reference, identities, target_features[own_targets])
        shown[name] = _thumbnails([reference, *drawn[:SHOWN_FACES]])

    summary: dict[str, Any] = {
        "mean": {
            metric: fmean(values)
            for metric in scorers.protocols
            if (values := [style[metric] for style in scores.values() if metric in style])
        },
        "styles": scores,
        "inputs": list(inputs),
        "target_counts": {
            name: sum(e.for_style in (None, name) for e in targets) for name in scores
        },
        "licences": [asdict(record.licence) for record in scorers.records],
    }
    summary["protocols"] = {metric: scorers.protocols[metric] for metric in summary["mean"]}
    write_json(summary, metrics)
    originals = _thumbnails(list(faces[:SHOWN_FACES]))
    sheets.sheet(list(shown.items()), SHOWN_SIZE, lead=("input", [None, *originals])).save(sheet)
    inversions = {name: pictures.read_picture(inverted / f"{name}.png") for name in shown}
    training = read_json(trained / LOG_FILE)
    report.write(
        report_page, stylizer.prior, entries, originals, shown, inversions, summary, training
    )


def _thumbnails(pixels: Sequence[Tensor]) -> list[Image.Image]:
    return [to_pillow(one).resize((SHOWN_SIZE,) * 2, Image.Resampling.LANCZOS) for one in pixels]
