"""What FISTNet's steps share: their inputs, a cache of finished stages, and their previews."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from logging import getLogger
from pathlib import Path
from uuid import uuid4

import torch

from polystyle.components.media import face_sets, sheets
from polystyle.components.media.stacks import read_stack
from polystyle.components.system import code_version
from polystyle.components.training import loss_networks
from polystyle.model import prior as priors
from polystyle.model.fistnet.colour_stage import recoloured, spec_for
from polystyle.model.fistnet.identity import IdentityEmbedding
from polystyle.model.fistnet.network import FistNet
from polystyle.model.fistnet.recipe import Fusion
from polystyle.model.fistnet.stage import TrainingContext
from polystyle.model.io import checksums, tensor_files
from polystyle.model.metrics.likeness import read_arcface
from polystyle.model.multistyle.recipe import RECIPES
from polystyle.model.networks.extrinsic import Extrinsic
from polystyle.model.ops import hardware
from polystyle.model.ops.pixels import to_pillow
from polystyle.model.stylizer import Stylizer
from polystyle.model.training.checkpoints import checkpoint_in, discard
from polystyle.model.training.loop import seed_for
from polystyle.model.weights import fetch, records
from polystyle.runtime.media.files import copy_into_place, drop_older

log = getLogger(__name__)
# In a stage's folder.
MODEL, EXTRINSIC, SHEET, LOSSES = "model", "extrinsic.safetensors", "sheet.png", "losses.json"
FACES, CELL = 4, 256  # on a preview
KEPT_DAYS = 30  # since a stage was last used


def networks_for(prior: str) -> list[records.Weights]:
    """VGG, and ArcFace for those who have it."""
    vgg = loss_networks.for_training(prior, RECIPES["paper"], "auto")
    faces = priors.describe(prior).faces
    return vgg + [records.ARCFACE] * bool(faces and fetch.find(records.ARCFACE))


@dataclass(frozen=True)
class StageInputs:
    style_set: Path
    pool: Path
    prior: str
    seed: int
    torch_device: torch.device
    fuse: Fusion
    checkpoints: Path

    @property
    def precision(self) -> str:
        return hardware.choose_precision(self.torch_device, self.fuse.precision)

    def open(self) -> TrainingContext:
        device, (vgg, *arcface) = self.torch_device, networks_for(self.prior)
        prior, seen = priors.load(self.prior).to(device), loss_networks.vgg(vgg, device)
        if own := face_sets.files(self.pool):
            prior = replace(prior, pool=read_stack(own.values()))
        faces = [read_arcface(fetch.fetch(one)).requires_grad_(False).to(device) for one in arcface]
        pixels = read_stack(face_sets.files(self.style_set).values())
        return TrainingContext(
            prior, pixels, self.fuse, self.seed, seen, IdentityEmbedding(seen, *faces)
        )

    def once(
        self,
        stage: str,
        given: Sequence[object],
        outputs: Sequence[Path],
        work: Callable[[Path], None],
    ) -> None:
        """Fills `outputs` from the cache, or else by `work`, which is told its checkpoint's path."""
        key = checksums.of_values(
            stage, self.fuse.up_to(stage), self.seed, self.precision, self.torch_device.type,
            priors.checksum(self.prior), networks_for(self.prior), code_version.checksum(work.__module__),
            [checksums.of_path(x) if isinstance(x, Path) else x for x in (self.style_set, self.pool, *given)],
        )  # fmt: skip
        if (kept := self.checkpoints / f"{key}.stage").exists():
            log.info("  The %s stage was trained before.", stage)
            kept.touch()
            for number, output in enumerate(outputs):
                copy_into_place(kept / str(number), output)
            return
        drop_older(self.checkpoints.glob("*.stage"), KEPT_DAYS)
        with checkpoint_in(self.checkpoints, key) as checkpoint:
            work(checkpoint)
        draft = self.checkpoints / f"{uuid4().hex}.stage"
        for number, output in enumerate(outputs):
            copy_into_place(output, draft / str(number))
        with suppress(OSError):  # another run has just kept the same
            draft.rename(kept)
        discard(checkpoint)


def read_fistnet(tuned: Path, stage: Path, device: torch.device) -> FistNet:
    intrinsic = Stylizer.load(tuned / MODEL).to(device)
    extrinsic = Extrinsic(intrinsic.backbone.generator.spec, spec_for(intrinsic))
    return FistNet(intrinsic, tensor_files.restore(extrinsic, stage / EXTRINSIC))


@torch.no_grad()
def write_preview(
    file: Path, context: TrainingContext, intrinsic: Stylizer, fistnet: FistNet | None = None
) -> None:
    """A sheet of what a stage has learned, on the pool's photos and before any teacher is known."""
    torch.manual_seed(seed_for(context.seed, "preview"))
    rows, count = [], max(1, FACES * CELL // context.prior.card.size)
    for photo, other in [(photo := context.photo(), recoloured(photo)) for _ in range(count)]:
        encoded = intrinsic.encode(photo)
        rows.append({"photo": photo, "intrinsic path": intrinsic.draw(*encoded, intrinsic.bank)})
        if fistnet:
            steered = fistnet.draw(encoded, intrinsic.backbone.encoder(other), fistnet.rows())
            rows[-1] |= {"another picture": other, "steered by its code": steered}
    columns = [(title, [to_pillow(row[title][0]) for row in rows]) for title in rows[0]]
    sheets.sheet(columns, CELL).save(file)
