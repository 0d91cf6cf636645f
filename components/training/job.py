"""All that a process needs to take part in a fine-tuning, in a form that can be sent to it."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch
from safetensors.torch import load
from torch import Tensor

from polystyle.components.system import code_version
from polystyle.components.training import loss_networks
from polystyle.model import prior as priors
from polystyle.model.bundled_networks import with_face_network
from polystyle.model.io import checksums
from polystyle.model.io.tensor_files import group, nest, serialize
from polystyle.model.metrics.likeness import read_arcface
from polystyle.model.multistyle.loop import Trained, train_styles
from polystyle.model.multistyle.mixing import MixingSet
from polystyle.model.multistyle.recipe import Recipe
from polystyle.model.multistyle.task import References, Task
from polystyle.model.ops import hardware
from polystyle.model.prior import Prior
from polystyle.model.stylizer import Stylizer
from polystyle.model.training.loop import Report
from polystyle.model.training.process_group import ProcessGroup
from polystyle.model.weights import fetch, records
from polystyle.model.weights.records import Weights
from polystyle.runtime.errors import PolystyleError


@dataclass(frozen=True)
class TrainingJob:
    """Nothing in it is left to a machine's choice, so that every machine chooses alike."""

    prior: str
    recipe: Recipe
    networks: list[str]  # the weights that the losses use, VGG's first
    seed: int
    device_type: str
    references: References
    pool: Tensor  # uint8 [N, 3, size, size]: the user's own faces to train on. It may be empty

    @classmethod
    def make(
        cls,
        prior: str,
        recipe: Recipe,
        networks: Sequence[Weights],
        seed: int,
        device: torch.device,
        references: References,
        pool: Tensor,
    ) -> TrainingJob:
        precision = hardware.choose_precision(device, recipe.precision)
        settled = replace(recipe, precision=precision)  # type: ignore[arg-type]
        return cls(
            prior, settled, [one.name for one in networks], seed, device.type, references, pool
        )

    def to_bytes(self) -> bytes:
        return json.dumps([self.prior, *self._fields()]).encode() + b"\n" + self._tensors()

    @classmethod
    def from_bytes(cls, content: bytes) -> TrainingJob:
        header, _, body = content.partition(b"\n")
        prior, recipe, networks, seed, device_type, fingerprint = json.loads(header)
        if fingerprint != _fingerprint(prior):
            raise PolystyleError(
                f"This machine's polystyle, or its prior {prior}, differs from the first machine's. "
                "Use one image on all of them."
            )
        tensors = load(body)
        mixing = MixingSet(**group(tensors, "mixing"))
        references = References(tensors["references"], tensors["owners"].tolist(), mixing)
        return cls(
            prior, Recipe(**recipe), networks, seed, device_type, references, tensors["pool"]
        )

    def checksum(self) -> str:
        """Of all that the result depends on."""
        return checksums.of_values(*self._fields(), checksums.of_bytes(self._tensors()))

    def train(
        self,
        process_group: ProcessGroup,
        device: torch.device,
        report: Report,
        checkpoint: Path | None = None,
        base: Stylizer | None = None,
    ) -> tuple[Prior, Trained]:
        """The prior with its generator tuned, and the styles."""
        prior = priors.load(self.prior).to(device)
        if self.recipe.detail and not base:
            prior = with_face_network(prior)
        if len(self.pool):
            prior = replace(prior, pool=self.pool)
        vgg, *others = (records.ALL[name] for name in self.networks)
        arcface = None
        if self.recipe.identity_weight:
            arcface = read_arcface(fetch.fetch(records.ARCFACE)).requires_grad_(False).to(device)
        mixing = MixingSet(**{k: t.to(device) for k, t in self.references.mixing.tensors().items()})
        task = Task(
            prior, replace(self.references, mixing=mixing), self.recipe, self.seed,
            loss_networks.vgg(vgg, device), arcface, loss_networks.embedder(others, device), base,
        )  # fmt: skip
        return prior, train_styles(task, report, checkpoint, process_group)

    def _fields(self) -> list[object]:
        return [
            asdict(self.recipe),
            self.networks,
            self.seed,
            self.device_type,
            _fingerprint(self.prior),
        ]

    def _tensors(self) -> bytes:
        given = self.references
        pictures = {
            "references": given.pixels,
            "pool": self.pool,
            "owners": torch.tensor(given.owners),
        }
        return serialize(pictures | nest({"mixing": given.mixing.tensors()}))


def _fingerprint(prior: str) -> str:
    return checksums.of_values(priors.checksum(prior), code_version.checksum(__name__))
