"""Making a prior's folder, from checkpoints or from pictures, and training what else is bundled."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import torch
from torch import Tensor

from polystyle.components.support import framing, loss_networks, model_folders, pictures
from polystyle.components.support.outputs import OutputFolder, output_folder
from polystyle.components.support.progress import reporting, track
from polystyle.model import manifests, tensor_files
from polystyle.model import prior as priors
from polystyle.model.errors import PictureError, PolystyleError, UsageError
from polystyle.model.faces import refiner_training
from polystyle.model.files import copy_whole
from polystyle.model.finetune import head_start
from polystyle.model.pixels import from_pillow
from polystyle.model.prior import Prior, PriorCard, read_checkpoints
from polystyle.model.prior_training import detail_path
from polystyle.model.prior_training.assembly import assemble, draw_pool, origin_of
from polystyle.model.prior_training.loop import train_prior
from polystyle.model.prior_training.schedule import Schedule
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights import fetch, records, shared_encoders
from polystyle.model.weights.records import Licence

log = getLogger(__name__)
MIN_PICTURES = 8


def import_checkpoints(
    generator: Path, encoder: Path, out: Path, *, terms: str, commercial: bool, faces: bool
) -> None:
    with output_folder(out, "prior") as folder:
        backbone, discriminator = read_checkpoints(generator, encoder)
        origin = {"generator": fetch.sha256(generator), "encoder": fetch.sha256(encoder)}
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
        pixels, skipped = _read_all(paths, schedule.generator.size, folder.staging, square=faces)
        origin = origin_of(pixels, asdict(schedule), seed)
        checkpoint = _checkpoint_for(origin, folder)
        vgg = loss_networks.vgg(records.VGG16, device)
        with reporting("training the prior") as report:
            student = train_prior(
                pixels, schedule, vgg, checkpoint, seed=seed, device=device, report=report
            )
        name = out.resolve().name
        card = PriorCard(
            name, schedule.generator.size, True, faces, (Licence(name, terms, commercial),), origin
        )
        with reporting("levelling the prior") as report:
            assemble(student, pixels, card, schedule, seed, report).save(folder.staging)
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
    _refuse_to_replace(base, out)
    with output_folder(out, "prior") as folder:
        pixels, skipped = _read_all(paths, card.size, folder.staging, square=card.faces)
        steps, batch = max(1, round(length * detail_path.STEPS)), batch * detail_path.BATCH
        origin = origin_of(pixels, {"steps": steps, "batch": batch, "onto": card.origin}, seed)
        checkpoint, prior = _checkpoint_for(origin, folder), priors.load(base).to(device)
        vgg = loss_networks.vgg(records.VGG16, device)
        with reporting("training the detail encoder") as report:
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
    _refuse_to_replace(base, out)
    with model_folders.located(model) as found, output_folder(out, "prior") as folder:
        prior = head_start.primed(priors.load(base), Stylizer.load(found))
        card, source = replace(prior.card, name=out.resolve().name), priors.folder_of(base)
        # Copied, as saving would compress the pool's pictures again.
        fields = manifests.read(source, "prior", dict)
        for name in fields["files"]:
            copy_whole(source / Path(name).name, folder.staging / Path(name).name)
        tensor_files.save(prior.head_start, folder.staging / priors.HEAD_START)
        manifests.write(
            folder.staging, "prior", fields | {"format": manifests.FORMAT, "prior": asdict(card)}
        )
        folder.publish()


def _refuse_to_replace(base: str, out: Path) -> None:
    if out.resolve() == Path(base).resolve():
        raise UsageError("Models may rely on that prior as it is. Choose another --out.")


def _checkpoint_for(origin: object, folder: OutputFolder) -> Path:
    plan = hashlib.sha256(repr(origin).encode()).hexdigest()[:16]
    checkpoint = folder.resumable / f"{plan}.safetensors"
    if any(other != checkpoint for other in folder.resumable.glob("*.safetensors")):
        raise UsageError(
            f"{folder.path} holds an unfinished training with other pictures or options. "
            "Repeat that command to finish it, or choose another --out."
        )
    if checkpoint.exists():
        log.info("Resuming from the last checkpoint.")
    return checkpoint


def train_frame_refiner(paths: Sequence[Path], out: Path, length: float, terms: str) -> int:
    """Returns how many pictures were left out."""
    with output_folder(out, "refiner") as folder:
        pixels, skipped = _read_all(paths, 256, folder.staging, square=True)
        start = tensor_files.load(fetch.fetch(records.RESNET18))
        with reporting("training the refiner") as report:
            refiner = refiner_training.train_refiner(pixels, start, length, report)
        tensor_files.save(refiner.half().state_dict(), folder.staging / "refiner.safetensors")
        licences = [asdict(Licence("refiner", terms, False)), asdict(records.RESNET18.licence)]
        manifests.write(
            folder.staging,
            "refiner",
            {"pictures": len(pixels), "length": length, "licences": licences},
        )
        folder.publish()
    return skipped


def train_figure(paths: Sequence[Path], out: Path, length: float, terms: str) -> int:
    """Returns how many pictures were left out."""
    from polystyle.model.faces import figure_training, matte_teacher
    from polystyle.model.networks.dino import Dino

    with output_folder(out, "figure network") as folder:
        pixels, skipped = _read_all(paths, 256, folder.staging, square=True)
        pixels = pixels[:: -(-len(pixels) // figure_training.PICTURES)].clone()
        pixels = pixels[torch.randperm(len(pixels), generator=torch.Generator().manual_seed(0))]
        with reporting("finding outlines") as report:
            dino = Dino(fetch.fetch(records.DINOV2), matte_teacher.PATCHES)
            outlines = matte_teacher.label(pixels, dino, report)
        start = tensor_files.load(fetch.fetch(records.RESNET18))
        with reporting("training the figure network") as report:
            figure = figure_training.train_figure(pixels, outlines, start, length, report)
        tensor_files.save(figure.half().state_dict(), folder.staging / "figure.safetensors")
        licences = [asdict(Licence("figure", terms, False)), asdict(records.RESNET18.licence)]
        fields = {"pictures": len(pixels), "length": length, "licences": licences}
        manifests.write(folder.staging, "figure", fields)
        folder.publish()
    return skipped


def _read_all(
    paths: Sequence[Path], size: int, scratch: Path, *, square: bool
) -> tuple[Tensor, int]:
    """uint8 [N, 3, size, size], backed by a file so that a large set need not fit in memory."""
    sources, count = pictures.list_sources(paths), 0
    with TemporaryFile(dir=scratch) as file:
        pixels = torch.from_numpy(
            np.memmap(file, np.uint8, "w+", shape=(len(sources), 3, size, size))
        )
    for source in track(sources, "reading pictures"):
        try:
            picture = pictures.read_picture(source.path)
            if square and picture.width != picture.height:
                raise PictureError(
                    "it is not square, so it is no aligned face. Run `polystyle align` first."
                )
            pixels[count] = from_pillow(framing.cut(picture, framing.whole(picture), size))
            count += 1
        except PictureError as error:
            log.error("%s: %s", source.path, error)
    if count < MIN_PICTURES:
        raise PolystyleError(
            f"Training needs at least {MIN_PICTURES} pictures, and thousands to be good; {count} can be used."
        )
    return pixels[:count], len(sources) - count
