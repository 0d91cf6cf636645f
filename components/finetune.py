"""Train one generator, and a transform for each style."""

import time
from dataclasses import asdict, replace
from pathlib import Path

import torch

from polystyle.components.support import crew, face_sets, layout, pictures
from polystyle.components.support.progress import reporting
from polystyle.components.support.training_job import Job
from polystyle.model import hardware, tensor_files
from polystyle.model import prior as priors
from polystyle.model.errors import LossNotFinite
from polystyle.model.finetune.recipe import Recipe
from polystyle.model.manifests import write_json
from polystyle.model.mixing import MixingSet
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights import fetch, records
from polystyle.model.weights.records import Weights

CHECKPOINT_DAYS = 7  # a checkpoint that nobody resumes goes after this long


def loss_network(
    *, prior: str, torch_device: torch.device, processes: int, finetune: Recipe, **_: object
) -> Weights:
    """VGG19 as in the paper, or VGG16 with a prior of our own, which was trained against it."""
    crew.check_processes(processes, torch_device)
    if finetune.vgg != "auto":
        return fetch.first_available([records.ALL[finetune.vgg]])[0]
    own = priors.describe(prior).has_detail
    return fetch.first_available([records.VGG16] if own else [records.VGG19, records.VGG16])[0]


def finetune(
    references: Path,
    pool: Path,
    mixed: Path,
    model: Path,
    trained: Path,
    *,
    prior: str,
    seed: int,
    torch_device: torch.device,
    processes: int,
    finetune: Recipe,
    checkpoints: Path,
) -> dict[str, float]:
    """Writes the model folder and the loss at each step. It resumes from `checkpoints` if it can."""
    vgg = loss_network(
        prior=prior, torch_device=torch_device, processes=processes, finetune=finetune
    )
    precision = hardware.choose_precision(torch_device, finetune.precision)
    styles, own_pool = face_sets.files(references), face_sets.files(pool)
    job = Job(
        prior,
        replace(finetune, vgg=vgg.name, precision=precision),  # type: ignore[arg-type]
        seed,
        torch_device.type,
        pictures.read_stack(styles.values()),
        pictures.read_stack(own_pool.values()) if own_pool else torch.empty(0),
        MixingSet.of(tensor_files.load(mixed / layout.MIXING_SET)),
    )
    checkpoint = checkpoints / f"{job.checksum()}.checkpoint"
    _drop_abandoned(checkpoints, checkpoint)
    try:
        with (
            crew.sharing(job, processes) as team,
            reporting(f"training {len(styles)} styles") as show,
        ):
            tuned, (weights, history) = job.train(team, torch_device, show, checkpoint)
    except LossNotFinite:
        checkpoint.unlink(missing_ok=True)
        raise

    training = {
        "settings": asdict(finetune),
        "seed": seed,
        "precision": precision,
        "loss_network": vgg.name,
        "licences": [asdict(vgg.licence)],
    }
    Stylizer(tuned.backbone, tuned.card, list(styles), weights).save(model, training)
    machine = {"device": torch_device.type, "threads": torch.get_num_threads()}
    write_json({**training, **machine, "losses": history}, trained / layout.TRAINING_LOG)
    return {f"loss_{term}": value for term, value in history[-1].items()}


def _drop_abandoned(checkpoints: Path, own: Path) -> None:
    for file in (*checkpoints.glob("*.checkpoint"), *checkpoints.glob(".*.partial")):
        if file != own and time.time() - file.stat().st_mtime > CHECKPOINT_DAYS * 86400:
            file.unlink(missing_ok=True)
