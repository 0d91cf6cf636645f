"""Train the styles, by the recipe's method."""

from collections.abc import Mapping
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
from polystyle.components.storage import earlier as taken_over
from polystyle.components.storage import step_files
from polystyle.components.system.progress import track
from polystyle.components.training import finetuning, launcher, loss_networks
from polystyle.components.training.job import TrainingJob
from polystyle.components.training.strokes import with_strokes
from polystyle.model.bundled_networks import completed
from polystyle.model.io import checksums, tensor_files
from polystyle.model.io.manifests import write_json
from polystyle.model.multistyle.mixing import MixingSet
from polystyle.model.multistyle.recipe import Recipe
from polystyle.model.multistyle.task import References
from polystyle.model.ops import hardware
from polystyle.model.strokes.preparation import Cut
from polystyle.model.styles import index as indices
from polystyle.model.styles.index import Slot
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
    earlier: Path,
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
    strokes: Literal["auto"] | bool,
    checkpoints: Path,
    fingerprint: str,
) -> dict[str, float]:
    """Writes the model folder and the loss at each step. It resumes from `checkpoints` if it can.

    A style that the `earlier` version learned from the same pictures, in the same way, is copied.
    """
    launcher.check_processes(processes, torch_device)
    networks = loss_networks.for_training(prior, finetune, image_encoder)
    precision = hardware.choose_precision(torch_device, finetune.precision)
    faces, own_pool = face_sets.index(references), face_sets.files(pool)
    wanted = {
        name: indices.reference_of(face.sha256 for face in faces if face.name == name)
        for name in face_sets.files(references)
    }
    common = (
        fingerprint,
        [one.name for one in networks],
        [*map(checksums.of_path, own_pool.values())],
    )
    keys = {
        name: checksums.of_values(
            common,
            reference,
            [checksums.of_path(references / f.file) for f in faces if f.name == name],
        )
        for name, reference in wanted.items()
    }
    kept = _kept(keys, earlier, library.grow and finetune.recipe != "paper")
    last = Stylizer.load(earlier / step_files.MODEL).to(torch_device) if kept else None
    origins = {name: (last, old) for name, old in kept.items() if last}
    if kept:
        log.info("  Keeping %d of the styles as the last version has them.", len(kept))

    stylizer, history, seconds = None, list[dict[str, float]](), 0.0
    if new := [name for name in wanted if name not in kept]:
        used = [number for number, face in enumerate(faces) if face.name in new]
        given = References(
            read_stack(references / faces[number].file for number in used),
            [new.index(faces[number].name) for number in used],
            MixingSet(**tensor_files.load(mixed / step_files.MIXING_SET)).only(used),
        )
        sample = read_stack(own_pool.values()) if own_pool else torch.empty(0)
        # An independent style is trained as it would be among all the others.
        base = None if finetune.independent else last
        recipe = finetuning.for_adding(finetune, library.steps) if base else finetune
        job = TrainingJob.make(prior, recipe, networks, seed, torch_device, given, sample)
        stylizer, (_, history, seconds) = finetuning.train(
            job, new, torch_device, checkpoints, processes=processes, base=base, kept=len(kept)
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
        origins |= {name: (stylizer, name) for name in new}
    index = indices.following(taken_over.index(earlier), [Slot(*pair) for pair in wanted.items()])
    shared = last or stylizer
    assert shared is not None
    stylizer = completed(shared.made_of(index, origins))
    if retired := len(index) - len(wanted):
        log.info(
            "  Removed styles keep their indices (%d), so that none changes its meaning. For a model "
            "that is unrelated to the earlier versions, set register.name.", retired,
        )  # fmt: skip

    training = {
        "settings": asdict(finetune),
        "seed": seed,
        "precision": precision,
        "mask": mix.mask,
        "invert": invert.model_dump(),
        "loss_network": networks[0].name,
        "image_encoders": [] if finetune.paired else [one.name for one in networks[1:]],
        "licences": [asdict(one.licence) for one in networks],
    }
    stylizer.save(model, training)
    machine = {"device": torch_device.type, "threads": torch.get_num_threads()}
    # Only a model that training afresh would not give needs its parent to be reproduced.
    parent = taken_over.version(earlier) if kept and not finetune.independent else None
    reused = {"keys": keys, "kept": [*kept], "parent": parent}
    write_json(
        {**training, **machine, **reused, "losses": history}, trained / step_files.TRAINING_LOG
    )
    losses = {f"loss_{term}": value for step in history[-1:] for term, value in step.items()}
    return losses | {"seconds": seconds}


def _kept(keys: Mapping[str, str], earlier: Path, grows: bool) -> dict[str, str]:
    """The styles to copy, each with its name in the last version. Unless it `grows`, all or none."""
    held = taken_over.record(earlier, step_files.TRAINING_LOG).get("keys", {})
    if not (earlier / step_files.MODEL).exists() or not (
        grows or [*held.values()] == [*keys.values()]
    ):
        return {}
    names = {key: name for name, key in held.items()}
    return {name: names[key] for name, key in keys.items() if key in names}
