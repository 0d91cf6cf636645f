"""Making a prior's folder, from checkpoints or from pictures."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, replace
from pathlib import Path

import torch

from polystyle.components.registry import model_folders
from polystyle.components.storage.datasets import read_all
from polystyle.components.storage.outputs import OutputFolder, output_folder
from polystyle.components.system.progress import reporting
from polystyle.components.training import loss_networks
from polystyle.model import prior as priors
from polystyle.model.io import checksums
from polystyle.model.multistyle.likeness import head_start
from polystyle.model.pretraining.prior import detail_path
from polystyle.model.pretraining.prior.assembly import assemble, draw_pool, origin_of
from polystyle.model.pretraining.prior.loop import train_prior
from polystyle.model.pretraining.prior.schedule import Schedule
from polystyle.model.prior import Prior, PriorCard, read_checkpoints
from polystyle.model.training.checkpoints import checkpoint_in, others_in
from polystyle.model.weights import records, shared_encoders
from polystyle.model.weights.records import Licence
from polystyle.runtime.errors import UsageError


def import_checkpoints(
    generator: Path, encoder: Path, out: Path, *, terms: str, commercial: bool, faces: bool
) -> None:
    with output_folder(out, "prior") as folder:
        backbone, discriminator = read_checkpoints(generator, encoder)
        origin = {"generator": checksums.sha256(generator), "encoder": checksums.sha256(encoder)}
        # A published file keeps its own terms, whatever the call says.
        known = {record.sha256: record.licence for record in records.ALL.values()}
        licences = tuple(
            known.get(sha, Licence(part, terms, commercial)) for part, sha in origin.items()
        )
        letterbox = backbone.architecture.letterbox
        card = PriorCard(
            out.resolve().name,
            backbone.size,
            False,
            faces and not letterbox,
            licences,
            origin,
            letterbox,
        )
        Prior(card, backbone, discriminator).save(folder.staging)
        shared_encoders.keep(origin["encoder"], folder.staging / "encoder.safetensors")
        folder.publish()


def train_from_pictures(
    paths: Sequence[Path],
    out: Path,
    schedule: Schedule,
    *,
    terms: str,
    commercial: bool,
    faces: bool,
    seed: int,
    device: torch.device,
) -> int:
    """Returns how many pictures were left out."""
    with output_folder(out, "prior") as folder:
        pixels, skipped = read_all(paths, schedule.generator.size, folder.staging, square=faces)
        origin = origin_of(pixels, asdict(schedule), seed)
        vgg = loss_networks.vgg(records.VGG16, device)
        with (
            _checkpoint_for(origin, folder) as checkpoint,
            reporting("training the prior") as report,
        ):
            networks = train_prior(
                pixels, schedule, vgg, checkpoint, seed=seed, device=device, report=report
            )
        name = out.resolve().name
        card = PriorCard(
            name, schedule.generator.size, True, faces, (Licence(name, terms, commercial),), origin
        )
        with reporting("centring the prior's features") as report:
            assemble(networks, pixels, card, schedule, seed, report).save(folder.staging)
        folder.publish()
    return skipped


def add_detail_encoder(
    base: str,
    paths: Sequence[Path],
    out: Path,
    *,
    length: float,
    batch: int,
    terms: str,
    commercial: bool,
    seed: int,
    device: torch.device,
) -> int:
    """Writes the prior `base` with a detail encoder, and returns how many pictures were left out."""
    card, name = priors.describe(base), out.resolve().name
    if card.has_detail or card.size < detail_path.SMALLEST:
        raise UsageError(
            f"--onto takes a prior of at least {detail_path.SMALLEST} px that has no detail encoder yet."
        )
    model_folders.refuse_to_replace_prior(base, out)
    with output_folder(out, "prior") as folder:
        pixels, skipped = read_all(paths, card.size, folder.staging, square=card.faces)
        steps, batch = max(1, round(length * detail_path.STEPS)), batch * detail_path.BATCH
        origin = origin_of(pixels, {"steps": steps, "batch": batch, "onto": card.origin}, seed)
        prior = priors.load(base).to(device)
        vgg = loss_networks.vgg(records.VGG16, device)
        with (
            _checkpoint_for(origin, folder) as checkpoint,
            reporting("training the detail encoder") as report,
        ):
            backbone = detail_path.add_detail_path(
                prior.backbone, pixels, vgg, checkpoint, steps=steps, batch=batch, seed=seed, report=report
            )  # fmt: skip
        licences = (*card.licences, Licence(f"{name}'s detail encoder", terms, commercial))
        card = replace(card, name=name, has_detail=True, licences=licences, origin=origin)
        Prior(card, backbone, prior.discriminator, draw_pool(backbone, pixels, seed)).save(
            folder.staging
        )
        folder.publish()
    return skipped


def give_head_start(base: str, model: str, out: Path) -> None:
    model_folders.refuse_to_replace_prior(base, out)
    with output_folder(out, "prior") as folder:
        prior = head_start.primed(priors.load(base), model_folders.load(model))
        replace(prior, card=replace(prior.card, name=out.resolve().name)).save(folder.staging)
        folder.publish()


def other_training_in(out: Path) -> UsageError:
    return UsageError(
        f"{out} holds an unfinished training with other pictures or options. "
        "Repeat that command to finish it, or choose another --out."
    )


def _checkpoint_for(origin: object, folder: OutputFolder) -> AbstractContextManager[Path]:
    if others_in(folder.resumable, key := checksums.of_values(origin)):
        raise other_training_in(folder.path)
    return checkpoint_in(folder.resumable, key)
