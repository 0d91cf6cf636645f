"""All that a process needs to take part in a fine-tuning, in a form that can be sent to it."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch
from safetensors.torch import load
from torch import Tensor

from polystyle.components.support import checksums, versions
from polystyle.model import prior as priors
from polystyle.model.errors import PolystyleError
from polystyle.model.faces.matte import with_figure
from polystyle.model.finetune.loop import Trained, train_styles
from polystyle.model.finetune.recipe import Recipe
from polystyle.model.finetune.studio import References
from polystyle.model.finetune.team import Team
from polystyle.model.mixing import MixingSet
from polystyle.model.networks.vgg import Vgg
from polystyle.model.prior import Prior
from polystyle.model.stylizer import Stylizer
from polystyle.model.tensor_files import group, nest, serialize
from polystyle.model.training import Report
from polystyle.model.weights import fetch, records


@dataclass(frozen=True)
class Job:
    prior: str
    recipe: Recipe  # with no "auto" left in it, so that every machine chooses alike
    seed: int
    device_type: str
    references: Tensor  # uint8 [pictures, 3, size, size]
    owners: list[int]  # each picture's style
    pool: Tensor  # the same for the user's own faces to practise on; it may be empty
    mixing: MixingSet

    def to_bytes(self) -> bytes:
        fields = [
            self.prior,
            asdict(self.recipe),
            self.seed,
            self.device_type,
            _footing(self.prior),
        ]
        return json.dumps(fields).encode() + b"\n" + self._tensors()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Job":
        header, _, body = content.partition(b"\n")
        prior, recipe, seed, device_type, footing = json.loads(header)
        if footing != _footing(prior):
            raise PolystyleError(
                f"This machine's polystyle, or its prior {prior}, differs from the first machine's. "
                "Use one image on all of them."
            )
        tensors = load(body)
        mixing = MixingSet.of(group(tensors, "mixing"))
        return cls(
            prior,
            Recipe(**recipe),
            seed,
            device_type,
            tensors["references"],
            tensors["owners"].tolist(),
            tensors["pool"],
            mixing,
        )

    def checksum(self) -> str:
        """Of all that the result depends on."""
        chosen = (asdict(self.recipe), self.seed, self.device_type, _footing(self.prior))
        return checksums.of_values(*chosen, checksums.of_bytes(self._tensors()))

    def train(
        self,
        team: Team,
        device: torch.device,
        report: Report,
        checkpoint: Path | None = None,
        elders: Stylizer | None = None,
    ) -> tuple[Prior, Trained]:
        """The prior with its generator tuned, and the styles."""
        prior = priors.load(self.prior).to(device)
        if self.recipe.detail and not elders:
            prior = with_figure(prior)
        if len(self.pool):
            prior = replace(prior, pool=self.pool)
        vgg = Vgg.read(fetch.fetch(records.ALL[self.recipe.vgg])).to(device)
        mixing = MixingSet.of({key: t.to(device) for key, t in self.mixing.tensors().items()})
        return prior, train_styles(
            prior, References(self.references, self.owners, mixing), vgg, self.recipe,
            seed=self.seed, report=report, checkpoint=checkpoint, team=team, elders=elders,
        )  # fmt: skip

    def _tensors(self) -> bytes:
        pictures = {
            "references": self.references,
            "pool": self.pool,
            "owners": torch.tensor(self.owners),
        }
        return serialize(pictures | nest({"mixing": self.mixing.tensors()}))


def _footing(prior: str) -> str:
    return checksums.of_values(checksums.of_prior(prior), versions.code_checksum())
