"""Making a prior's folder, from checkpoints or from pictures, and training the frame refiner."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import torch
from torch import Tensor

from polystyle.components.support import framing, pictures
from polystyle.components.support.outputs import output_folder
from polystyle.components.support.progress import reporting, track
from polystyle.model import manifests, tensor_files
from polystyle.model.errors import PictureError, PolystyleError, UsageError
from polystyle.model.faces import refiner_training
from polystyle.model.networks.vgg import Vgg
from polystyle.model.pixels import from_pillow
from polystyle.model.prior import Prior, PriorCard, read_checkpoints
from polystyle.model.prior_training.assembly import assemble, origin_of
from polystyle.model.prior_training.loop import train_prior
from polystyle.model.prior_training.schedule import Schedule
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
        card = PriorCard(out.resolve().name, backbone.size, False, faces, licences, origin)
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
        origin = origin_of(pixels, schedule, seed)
        plan = hashlib.sha256(repr(origin).encode()).hexdigest()[:16]
        checkpoint = folder.resumable / f"{plan}.safetensors"
        if any(other != checkpoint for other in folder.resumable.glob("*.safetensors")):
            raise UsageError(
                f"{out} holds an unfinished training with other pictures or options. "
                "Repeat that command to finish it, or choose another --out."
            )
        if checkpoint.exists():
            log.info("Resuming from the last checkpoint.")
        vgg = Vgg.read(fetch.fetch(records.VGG16))
        with reporting("training the prior") as report:
            student = train_prior(
                pixels, schedule, vgg, checkpoint, seed=seed, device=device, report=report
            )
        name = out.resolve().name
        card = PriorCard(
            name, schedule.generator.size, True, faces, (Licence(name, terms, commercial),), origin
        )
        assemble(student, pixels, card, seed).save(folder.staging)
        folder.publish()
    return skipped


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
