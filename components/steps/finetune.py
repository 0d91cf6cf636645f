"""Train the styles, by the recipe's method."""

from dataclasses import asdict
from logging import getLogger
from pathlib import Path
from typing import Literal

import torch
from PIL import Image

from polystyle.components.config.methods import has_strokes
from polystyle.components.config.settings import InvertSettings, LibrarySettings, MixSettings
from polystyle.components.media import face_sets
from polystyle.components.media.stacks import read_stack
from polystyle.components.storage import step_files
from polystyle.components.system.progress import track
from polystyle.components.training import finetuning, launcher, loss_networks
from polystyle.components.training.job import TrainingJob
from polystyle.components.training.strokes import with_strokes
from polystyle.model.io import checksums, tensor_files
from polystyle.model.io.manifests import read_json, write_json
from polystyle.model.multistyle.mixing import MixingSet
from polystyle.model.multistyle.recipe import Recipe
from polystyle.model.multistyle.task import References
from polystyle.model.ops import hardware
from polystyle.model.strokes.preparation import Cut
from polystyle.model.stylizer import Stylizer

log = getLogger(__name__)


def fetch_networks(
    *,
    prior: str,
    torch_device: torch.device,
    processes: int,
    finetune: Recipe,
    image_encoder: str,
    **_: object,
) -> None:
    launcher.check_processes(processes, torch_device)
    loss_networks.for_training(prior, finetune, image_encoder)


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
    image_encoder: str,
    mix: MixSettings,
    invert: InvertSettings,
    library: LibrarySettings,
    parent: Path | None,
    strokes: Literal["auto"] | bool,
    checkpoints: Path,
) -> dict[str, float]:
    """Writes the model folder and the loss at each step. It resumes from `checkpoints` if it can.

    If none of the `parent` model's pictures has changed, only the styles that it lacks are trained.
    """
    launcher.check_processes(processes, torch_device)
    networks = loss_networks.for_training(prior, finetune, image_encoder)
    precision = hardware.choose_precision(torch_device, finetune.precision)
    faces, own_pool = face_sets.index(references), face_sets.files(pool)
    wanted = {
        name: checksums.of_values(*(face.sha256 for face in faces if face.name == name))
        for name in face_sets.files(references)
    }
    held = read_json(parent / "model.json")["training"]["references"] if parent else {}
    kept = finetuning.kept_from(held, wanted)
    base = Stylizer.load(parent).to(torch_device).keeping(kept) if parent and kept else None
    if base:
        log.info("  Keeping %d styles of the last version as they are.", len(kept))

    stylizer, history, seconds = None, list[dict[str, float]](), 0.0
    if new := [name for name in wanted if name not in kept]:
        used = [number for number, face in enumerate(faces) if face.name in new]
        given = References(
            read_stack(references / faces[number].file for number in used),
            [new.index(faces[number].name) for number in used],
            MixingSet(**tensor_files.load(mixed / step_files.MIXING_SET)).only(used),
        )
        sample = read_stack(own_pool.values()) if own_pool else torch.empty(0)
        recipe = finetuning.for_adding(finetune, library.steps) if base else finetune
        job = TrainingJob.make(prior, recipe, networks, seed, torch_device, given, sample)
        stylizer, (_, history, seconds) = finetuning.train(
            job, new, torch_device, checkpoints, processes=processes, base=base
        )
        if has_strokes(strokes, finetune, stylizer.prior):
            cuts = (
                [
                    Cut(Image.open(references / one.large), one.head or 0)
                    for one in faces
                    if one.name == name
                ]
                for name in track(new, "analysing the references")
            )
            stylizer = with_strokes(stylizer, cuts)
    stylizer = base.keeping(list(wanted), stylizer) if base else stylizer
    assert stylizer is not None

    training = {
        "settings": asdict(finetune),
        "seed": seed,
        "precision": precision,
        "mask": mix.mask,
        "invert": invert.model_dump(),
        "loss_network": networks[0].name,
        "image_encoders": [] if finetune.paired else [one.name for one in networks[1:]],
        "licences": [asdict(one.licence) for one in networks],
        "references": wanted,
    }
    stylizer.save(model, training)
    machine = {"device": torch_device.type, "threads": torch.get_num_threads()}
    write_json(
        {**training, **machine, "kept": kept, "losses": history}, trained / step_files.TRAINING_LOG
    )
    losses = {f"loss_{term}": value for step in history[-1:] for term, value in step.items()}
    return losses | {"seconds": seconds}
