"""Step 5: train one generator, and a transform for each style."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

import torch

from polystyle.components.mix import SET_FILE
from polystyle.components.support import catalogue, pictures
from polystyle.components.support.progress import reporting
from polystyle.model import hardware
from polystyle.model import prior as priors
from polystyle.model.finetune.loop import train_styles
from polystyle.model.finetune.recipe import Recipe
from polystyle.model.manifests import write_json
from polystyle.model.mixing import MixingSet
from polystyle.model.networks.vgg import Vgg
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights import fetch, records
from polystyle.model.weights.records import Weights

LOG_FILE = "training.json"


def loss_network(*, prior: str, finetune: Recipe, **_: object) -> tuple[Weights, Path]:
    """VGG19 as in the paper, or VGG16 with a prior of our own, which was trained against it."""
    if finetune.vgg != "auto":
        return fetch.first_available([records.ALL[finetune.vgg]])
    own = priors.describe(prior).has_detail
    return fetch.first_available([records.VGG16] if own else [records.VGG19, records.VGG16])


def finetune(
    aligned: Path,
    mixed: Path,
    model: Path,
    trained: Path,
    *,
    prior: str,
    seed: int,
    torch_device: torch.device,
    finetune: Recipe,
) -> None:
    """Writes the model folder, and the loss at each step."""
    base = priors.load(prior).to(torch_device)
    vgg_record, vgg_file = loss_network(prior=prior, finetune=finetune)
    references = catalogue.aligned_files(aligned, "style")
    if own_pool := catalogue.aligned_files(aligned, "pool"):
        base = replace(base, pool=pictures.read_stack(own_pool.values()))
    history: list[Mapping[str, float]] = []

    with reporting(f"training {len(references)} styles") as show:

        def report(done: int, total: int, losses: Mapping[str, float]) -> None:
            history.append(losses)
            show(done, total, losses)

        styles = train_styles(
            base,
            pictures.read_stack(references.values()),
            MixingSet.load(mixed / SET_FILE, torch_device),
            Vgg.read(vgg_file).to(torch_device),
            finetune,
            seed=seed,
            report=report,
        )

    training = {
        "settings": asdict(finetune),
        "seed": seed,
        "precision": hardware.choose_precision(torch_device, finetune.precision),
        "loss_network": vgg_record.name,
        "licences": [asdict(vgg_record.licence)],
    }
    Stylizer(base.backbone, base.card, list(references), styles).save(model, training)
    write_json({**training, "device": torch_device.type, "losses": history}, trained / LOG_FILE)
