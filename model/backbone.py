"""The networks that turn a picture into a picture, which both a prior and a model hold."""

import re
from collections.abc import Mapping
from copy import copy
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from polystyle.model.faces.face_network import FaceNetwork, PatchHead
from polystyle.model.faces.matting import MattingNetwork
from polystyle.model.faces.parsing import Parsed, parse
from polystyle.model.io import tensor_files
from polystyle.model.networks.compact_encoder import CompactEncoder
from polystyle.model.networks.detail_encoder import PERSON, ROW_32, DetailEncoder
from polystyle.model.networks.e4e import E4E
from polystyle.model.networks.extrinsic import Extrinsic, ExtrinsicSpec
from polystyle.model.networks.generator import Generator, GeneratorSpec
from polystyle.model.networks.modulated import StyledConv
from polystyle.model.networks.restyle import ReStyle
from polystyle.model.ops.pixels import mirror_out, resize
from polystyle.model.styles.code_styles import draw_codes
from polystyle.model.weights import shared_encoders
from polystyle.runtime.errors import UsageError

Encoder = CompactEncoder | E4E | ReStyle
_FILES = {"matting": "figure.safetensors"}  # where a network's file has another name
_FINDER = "finder.safetensors"


@dataclass(frozen=True)
class Architecture:
    generator: GeneratorSpec
    encoder_width: int | None = None  # of a compact encoder; or else...
    e4e_checksum: str | None = None  # ...the sha256 of a published one's checkpoint
    detail_width: int | None = None
    figure_width: int | None = None  # of the matting network, in formats 2 to 4
    face_width: int | None = None
    marks_person: bool = False  # the styles were trained with the face network's outline
    encoder_kind: str = "e4e"  # of a published one
    letterbox: bool = False  # a published one sees only the middle three quarters of the rows
    extrinsic: ExtrinsicSpec | None = None  # of a fused model

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Architecture":
        generator = fields["generator"] | {"widths": tuple(fields["generator"]["widths"])}
        # The checksum becomes part of a path.
        if fields["e4e_checksum"] and not re.fullmatch("[0-9a-f]{64}", fields["e4e_checksum"]):
            raise ValueError("e4e_checksum is no sha256")
        extrinsic = ExtrinsicSpec(**own) if (own := fields.get("extrinsic")) else None
        return replace(cls(**fields), generator=GeneratorSpec(**generator), extrinsic=extrinsic)


class Backbone(nn.Module):
    def __init__(
        self,
        architecture: Architecture,
        generator: Generator,
        encoder: Encoder,
        detail: DetailEncoder | None,
        matting: MattingNetwork | None = None,
        editing: Mapping[str, Tensor] | None = None,
        extrinsic: Extrinsic | None = None,
    ) -> None:
        super().__init__()
        self.architecture = architecture
        self.generator, self.encoder, self.detail = generator, encoder, detail
        self.matting, self.extrinsic = matting, extrinsic
        self.face: FaceNetwork | None = None
        self.head: PatchHead | None = None  # with the face network, it reads a new reference
        self.finder = dict[str, bytes]()  # the graphs of its `detector` and `refiner`
        # `direction.NAME`: a named edit in W+. `plain.NAME`: a weight of the generator before tuning.
        self.editing = dict(editing or {})
        self.size = architecture.generator.size

    def encode(
        self, pictures: Tensor, margin: int = 0, parsed: Parsed | None = None
    ) -> tuple[Tensor, dict[int, Tensor]]:
        """Aligned pictures [B, 3, size, size] in -1..1 to W+, and the detail maps if any."""
        maps = self.detail(pictures, margin) if self.detail else {}
        return self.encoder(pictures), maps | self.person(pictures, margin, parsed)

    def person(
        self, pictures: Tensor, margin: int = 0, parsed: Parsed | None = None
    ) -> dict[int, Tensor]:
        """With a face or a matting network, one more map, [B, 1, 64, 64] in 0..1 and its margin."""
        if self.matting:
            person = self.matting(pictures).sigmoid()
        elif self.face and self.architecture.marks_person:
            person = 1 - resize((parsed or parse(self.face, pictures)).share("background"), 64)
        else:
            return {}
        return {PERSON: mirror_out(person, margin * 64 // self.size)}

    def with_extrinsic(self, extrinsic: Extrinsic) -> "Backbone":
        architecture = replace(self.architecture, extrinsic=extrinsic.spec)
        return self._with(architecture=architecture, extrinsic=extrinsic)

    def with_face(
        self, face: FaceNetwork, head: PatchHead | None, marks_person: bool
    ) -> "Backbone":
        architecture = replace(self.architecture, face_width=face.width, marks_person=marks_person)
        return self._with(architecture=architecture, face=face, head=head)

    def with_finder(self, graphs: Mapping[str, bytes]) -> "Backbone":
        return self._with(finder=dict(graphs))

    def _with(self, **parts: Any) -> "Backbone":
        other = copy(self)
        other._modules, other.editing = dict(self._modules), dict(self.editing)
        for name, part in parts.items():
            setattr(other, name, part)
        return other

    def styled_convolutions(self) -> dict[str, Tensor]:
        """The generator's weights that `likeness` tunes: those above the detail path."""
        layers = self.generator.named_layers()[ROW_32:]
        return {f"{k}.conv.weight": x.conv.weight for k, x in layers if isinstance(x, StyledConv)}

    def remember_plain_weights(self) -> None:
        """Those that are about to be tuned: an edit is worked out on the photograph, in no style."""
        plain = {key: weight.detach().clone() for key, weight in self.styled_convolutions().items()}
        self.editing |= tensor_files.nest({"plain": plain})

    def require_plain_weights(self, needed: bool, purpose: str) -> None:
        if needed and not tensor_files.group(self.editing, "plain"):
            raise UsageError(
                f"This model is from before polystyle 0.3. Train it again to {purpose} with it."
            )

    def draw_plain(self, w_plus: Tensor) -> Tensor:
        """What the generator drew from a code before a `likeness` training."""
        plain = tensor_files.group(self.editing, "plain")
        own = {f"own.{key}": value[None].to(w_plus.device) for key, value in plain.items()}
        return draw_codes(self.generator, own, self.generator.per_layer(w_plus))

    def save(self, folder: Path, *, share_encoder: bool) -> None:
        for name, network in self.named_children():
            if not (share_encoder and isinstance(network, E4E | ReStyle)):
                tensor_files.save(
                    network.state_dict(), folder / _FILES.get(name, f"{name}.safetensors")
                )
        if self.finder:
            tensor_files.save_streams(self.finder, folder / _FINDER)
        if self.editing:
            tensor_files.save(self.editing, folder / "editing.safetensors")

    @classmethod
    def load(cls, folder: Path, architecture: Architecture) -> "Backbone":
        spec, encoder_file = architecture.generator, folder / "encoder.safetensors"
        encoder: Encoder
        if architecture.encoder_width:
            encoder = CompactEncoder(spec, architecture.encoder_width)
        else:
            kind, letterbox = architecture.encoder_kind, architecture.letterbox
            if kind == "e4e":
                encoder = E4E(spec.w_rows, letterbox)
            else:
                encoder = ReStyle(replace(spec, clamp=None), kind == "restyle-e4e", letterbox)
            if not encoder_file.exists():
                encoder_file = shared_encoders.locate(str(architecture.e4e_checksum))
        detail = None
        if architecture.detail_width:
            detail = DetailEncoder(spec, architecture.detail_width)
            tensor_files.restore(detail, folder / "detail.safetensors")
        generator = tensor_files.restore(Generator(spec), folder / "generator.safetensors")
        matting = None
        if architecture.figure_width:
            matting = tensor_files.restore(
                MattingNetwork(architecture.figure_width), folder / _FILES["matting"]
            )
        encoder = tensor_files.restore(encoder, encoder_file)
        editing = (
            tensor_files.load(file) if (file := folder / "editing.safetensors").exists() else {}
        )
        extrinsic = None
        if architecture.extrinsic:
            extrinsic = tensor_files.restore(
                Extrinsic(spec, architecture.extrinsic), folder / "extrinsic.safetensors"
            )
        backbone = cls(architecture, generator, encoder, detail, matting, editing, extrinsic)
        if architecture.face_width:
            face = FaceNetwork(architecture.face_width)
            backbone.face = tensor_files.restore(face, folder / "face.safetensors")
            backbone.head = tensor_files.restore(PatchHead(), folder / "head.safetensors")
        backbone.finder = finder_in(folder)
        return backbone.eval()


def finder_in(folder: Path) -> dict[str, bytes]:
    """The graphs of a prior's or a model's own face finder, if it has one."""
    return tensor_files.load_streams(folder / _FINDER) if (folder / _FINDER).exists() else {}
