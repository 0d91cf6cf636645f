"""The networks that turn a picture into a picture, which both a prior and a model hold."""

import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from polystyle.model import tensor_files
from polystyle.model.networks.compact_encoder import CompactEncoder
from polystyle.model.networks.detail_encoder import PERSON, DetailEncoder
from polystyle.model.networks.e4e import E4E
from polystyle.model.networks.figure import Figure
from polystyle.model.networks.generator import Generator, GeneratorSpec
from polystyle.model.pixels import mirror_out
from polystyle.model.weights import shared_encoders


@dataclass(frozen=True)
class Architecture:
    generator: GeneratorSpec
    encoder_width: int | None = None  # of a compact encoder; or else...
    e4e_checksum: str | None = None  # ...the sha256 of an e4e checkpoint
    detail_width: int | None = None
    figure_width: int | None = None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Architecture":
        generator = fields["generator"] | {"widths": tuple(fields["generator"]["widths"])}
        # The checksum becomes part of a path.
        if fields["e4e_checksum"] and not re.fullmatch("[0-9a-f]{64}", fields["e4e_checksum"]):
            raise ValueError("e4e_checksum is no sha256")
        return replace(cls(**fields), generator=GeneratorSpec(**generator))


class Backbone(nn.Module):
    def __init__(
        self,
        architecture: Architecture,
        generator: Generator,
        encoder: CompactEncoder | E4E,
        detail: DetailEncoder | None,
        figure: Figure | None = None,
    ) -> None:
        super().__init__()
        self.architecture = architecture
        self.generator, self.encoder, self.detail = generator, encoder, detail
        self.figure = figure
        self.size = architecture.generator.size

    def encode(self, pictures: Tensor, margin: int = 0) -> tuple[Tensor, dict[int, Tensor]]:
        """Aligned pictures [B, 3, size, size] in -1..1 to W+, and the detail maps if any."""
        maps = self.detail(pictures, margin) if self.detail else {}
        return self.encoder(pictures), maps | self.person(pictures, margin)

    def person(self, pictures: Tensor, margin: int = 0) -> dict[int, Tensor]:
        """With a figure network, one more map, [B, 1, 64, 64] in 0..1 and its margin."""
        if self.figure is None:
            return {}
        return {PERSON: mirror_out(self.figure(pictures).sigmoid(), margin * 64 // self.size)}

    def save(self, folder: Path, *, share_e4e: bool) -> None:
        for name, network in self.named_children():
            if not (share_e4e and isinstance(network, E4E)):
                tensor_files.save(network.state_dict(), folder / f"{name}.safetensors")

    @classmethod
    def load(cls, folder: Path, architecture: Architecture) -> "Backbone":
        spec, encoder_file = architecture.generator, folder / "encoder.safetensors"
        encoder: CompactEncoder | E4E
        if architecture.encoder_width:
            encoder = CompactEncoder(spec, architecture.encoder_width)
        else:
            encoder = E4E(spec.w_rows)
            if not encoder_file.exists():
                encoder_file = shared_encoders.locate(str(architecture.e4e_checksum))
        detail = None
        if architecture.detail_width:
            detail = DetailEncoder(spec, architecture.detail_width)
            tensor_files.restore(detail, folder / "detail.safetensors")
        generator = tensor_files.restore(Generator(spec), folder / "generator.safetensors")
        figure = None
        if architecture.figure_width:
            figure = tensor_files.restore(
                Figure(architecture.figure_width), folder / "figure.safetensors"
            )
        encoder = tensor_files.restore(encoder, encoder_file)
        return cls(architecture, generator, encoder, detail, figure).eval()
