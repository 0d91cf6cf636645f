"""A prior: a generator, its discriminator, its encoders and a domain."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from polystyle.model import prior as priors
from polystyle.model.backbone import Architecture, Backbone
from polystyle.model.io import checksums, manifests, tensor_files
from polystyle.model.networks.discriminator import Discriminator
from polystyle.model.networks.restyle import ReStyle
from polystyle.model.weights import fetch, published, shared_encoders
from polystyle.model.weights.records import PUBLISHED, Licence
from polystyle.runtime.errors import PolystyleError, UsageError
from polystyle.runtime.media.files import copy_whole

BUNDLED = Path(__file__).parent / "bundled"
NAMES = ("mini", *PUBLISHED)
HEAD_START = "head_start.safetensors"


@dataclass(frozen=True)
class PriorCard:
    """What can be said of a prior without loading it."""

    name: str
    size: int
    has_detail: bool
    faces: bool  # whether its pictures are faces, to be found and aligned
    licences: tuple[Licence, ...]
    origin: dict[str, Any]  # how it was made
    letterbox: bool = False  # its pictures are 4:3, between black bars

    @property
    def commercial(self) -> bool:
        return all(licence.commercial for licence in self.licences)

    @property
    def has_head_start(self) -> bool:
        return self.has_detail and "head_start" in self.origin

    @property
    def has_narrow_generator(self) -> bool:
        """Whether `prior train` made it."""
        return "generator" in self.origin.get("schedule", {})

    @property
    def has_face_network(self) -> bool:
        return "face_network" in self.origin

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "PriorCard":
        return replace(cls(**fields), licences=tuple(Licence(**one) for one in fields["licences"]))


@dataclass(frozen=True)
class Prior:
    card: PriorCard
    backbone: Backbone
    discriminator: Discriminator
    # uint8 [N, 3, size, size]: pictures that it drew, for training styles on
    pool: Tensor = field(default_factory=lambda: torch.empty(0))
    head_start: dict[str, Tensor] = field(default_factory=dict)  # see likeness/head_start.py
    pool_file: Path | None = None  # saving copies it, as JPEG would lose a little each time

    def to(self, device: torch.device) -> "Prior":
        self.backbone.to(device)
        self.discriminator.to(device)
        return self

    def save(self, folder: Path) -> None:
        self.backbone.save(folder, share_encoder=False)
        tensor_files.save(self.discriminator.state_dict(), folder / "discriminator.safetensors")
        if self.pool_file:
            copy_whole(self.pool_file, folder / "pool.safetensors")
        elif self.card.has_detail:
            tensor_files.save_pictures(self.pool, folder / "pool.safetensors")
        if self.head_start:
            tensor_files.save(self.head_start, folder / HEAD_START)
        fields = {
            "prior": asdict(self.card),
            "architecture": self.backbone.architecture.to_json(),
            "discriminator": self.discriminator.widths,
        }
        manifests.write(folder, "prior", fields)


def describe(name_or_folder: str) -> PriorCard:
    if row := PUBLISHED.get(name_or_folder):
        origin = {record.file: record.sha256 for record in row.files}
        licences = tuple(record.licence for record in row.files)
        return PriorCard(
            name_or_folder, row.size, False, row.faces, licences, origin, row.letterbox
        )
    return manifests.read(
        folder_of(name_or_folder), "prior", lambda f: PriorCard.from_json(f["prior"])
    )


def load(name_or_folder: str) -> Prior:
    card = describe(name_or_folder)
    if name_or_folder in PUBLISHED:
        generator_file, encoder_file = map(fetch.fetch, PUBLISHED[name_or_folder].files)
        return Prior(card, *read_checkpoints(generator_file, encoder_file))
    folder = folder_of(name_or_folder)
    architecture, widths = manifests.read(
        folder,
        "prior",
        lambda f: (Architecture.from_json(f["architecture"]), tuple(f["discriminator"])),
    )
    if architecture.e4e_checksum:
        shared_encoders.keep(architecture.e4e_checksum, folder / "encoder.safetensors")
    discriminator = tensor_files.restore(
        Discriminator(widths), folder / "discriminator.safetensors"
    )
    pool_file = folder / "pool.safetensors" if card.has_detail else None
    pool = tensor_files.load_pictures(pool_file) if pool_file else torch.empty(0)
    start = tensor_files.load(folder / HEAD_START) if card.has_head_start else {}
    return Prior(card, Backbone.load(folder, architecture), discriminator, pool, start, pool_file)


def read_checkpoints(generator_file: Path, encoder_file: Path) -> tuple[Backbone, Discriminator]:
    generator, discriminator = published.read_stylegan2(generator_file)
    (encoder, kind), spec = published.read_encoder(encoder_file), generator.spec
    if (gives := tuple(encoder.latent_avg.shape)) != (spec.w_rows, spec.w_dim):
        raise PolystyleError(
            f"{encoder_file} gives codes of shape {gives}, but the {spec.size} px generator in "
            f"{generator_file} takes {(spec.w_rows, spec.w_dim)}. Use the encoder trained for it."
        )
    if isinstance(encoder, ReStyle) and encoder.decoder.spec != replace(spec, clamp=None):
        raise PolystyleError(
            f"{encoder_file} was trained for another generator than {generator_file}."
        )
    architecture = Architecture(
        spec,
        e4e_checksum=checksums.sha256(encoder_file),
        encoder_kind=kind,
        letterbox=encoder.letterbox,
    )
    return Backbone(architecture, generator, encoder, None).eval(), discriminator


def folder_of(name_or_folder: str) -> Path:
    folder = BUNDLED / "mini" if name_or_folder == "mini" else Path(name_or_folder)
    if not folder.exists():
        raise UsageError(
            f"There is no prior '{name_or_folder}'. Give {', '.join(NAMES)} or a folder."
        )
    return folder


def checksum(prior: str) -> str:
    if prior in PUBLISHED:
        return checksums.of_values(describe(prior).origin)
    return checksums.sha256(
        priors.folder_of(prior) / "prior.json"
    )  # which holds its files' checksums
