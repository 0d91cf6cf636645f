"""Train one generator, and a transform for each style."""

from dataclasses import asdict, replace
from logging import getLogger
from pathlib import Path

import torch

from polystyle.components.support import checksums, crew, face_sets, growth, layout, pictures
from polystyle.components.support.settings import LibrarySettings
from polystyle.components.support.training_job import Job
from polystyle.model import hardware, tensor_files
from polystyle.model import prior as priors
from polystyle.model.finetune.recipe import Recipe
from polystyle.model.manifests import read_json, write_json
from polystyle.model.mixing import MixingSet
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights import fetch, records
from polystyle.model.weights.records import Weights

log = getLogger(__name__)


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
    library: LibrarySettings,
    parent: Path | None,
    checkpoints: Path,
) -> dict[str, float]:
    """Writes the model folder and the loss at each step. It resumes from `checkpoints` if it can.

    If none of the `parent` model's pictures has changed, only the styles that it lacks are trained.
    """
    vgg = loss_network(
        prior=prior, torch_device=torch_device, processes=processes, finetune=finetune
    )
    precision = hardware.choose_precision(torch_device, finetune.precision)
    faces, own_pool = face_sets.index(references), face_sets.files(pool)
    wanted = {
        name: checksums.of_values(*(face.sha256 for face in faces if face.name == name))
        for name in face_sets.files(references)
    }
    held = read_json(parent / "model.json")["training"]["references"] if parent else {}
    kept = growth.kept_from(held, wanted)
    elders = Stylizer.load(parent).to(torch_device).keeping(kept) if parent and kept else None
    if elders:
        log.info("  Keeping %d styles of the last version as they are.", len(kept))

    stylizer, history = None, growth.History()
    if new := [name for name in wanted if name not in kept]:
        used = [number for number, face in enumerate(faces) if face.name in new]
        steps = library.steps if elders else finetune.steps
        job = Job(
            prior,
            replace(finetune, vgg=vgg.name, precision=precision, steps=steps),  # type: ignore[arg-type]
            seed,
            torch_device.type,
            pictures.read_stack(references / faces[number].file for number in used),
            [new.index(faces[number].name) for number in used],
            pictures.read_stack(own_pool.values()) if own_pool else torch.empty(0),
            MixingSet.of(tensor_files.load(mixed / layout.MIXING_SET)).only(used),
        )
        stylizer, history = growth.train(
            job, new, torch_device, checkpoints, processes=processes, elders=elders
        )
    stylizer = elders.keeping(list(wanted), stylizer) if elders else stylizer
    assert stylizer is not None

    training = {
        "settings": asdict(finetune),
        "seed": seed,
        "precision": precision,
        "loss_network": vgg.name,
        "licences": [asdict(vgg.licence)],
        "references": wanted,
    }
    stylizer.save(model, training)
    machine = {"device": torch_device.type, "threads": torch.get_num_threads()}
    write_json(
        {**training, **machine, "kept": kept, "losses": history}, trained / layout.TRAINING_LOG
    )
    return {f"loss_{term}": value for step in history[-1:] for term, value in step.items()}
