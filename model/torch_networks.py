"""A model's own PyTorch networks, for the engine in `runtime/` to draw with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from polystyle.model import larger
from polystyle.model.faces import matting, parsing, regions
from polystyle.model.faces.bisenet import BiSeNet
from polystyle.model.latent import directions, photo_edits
from polystyle.model.networks.detail_encoder import PERSON
from polystyle.model.strokes import painting
from polystyle.model.strokes.source import StrokeSource, source_for
from polystyle.model.styles import controls
from polystyle.model.stylizer import Encoded, Stylizer
from polystyle.model.weights import fetch, published, records
from polystyle.runtime.networks import Array, ModelCard, Painting, Shares
from polystyle.runtime.request import REGION_NAMES


def card_of(stylizer: Stylizer) -> ModelCard:
    backbone, prior = stylizer.backbone, stylizer.prior
    ends = accumulate(shape.numel() for shape in stylizer.shapes.values())
    places = {
        key: [end - shape.numel(), end]
        for (key, shape), end in zip(stylizer.shapes.items(), ends, strict=True)
        if key in ("shape", "fuse.rows")
    }
    return ModelCard(
        stylizer.names, stylizer.indices, stylizer.former_names, backbone.size, prior.faces, prior.letterbox,
        stylizer.uses_detail, backbone.face is not None, backbone.matting is not None,
        [float(one.head) for one in stylizer.references], places,
        backbone.extrinsic.spec.split if backbone.extrinsic else None,
    )  # fmt: skip


@dataclass
class _Face:
    image: Tensor
    encoded: Encoded
    parsed: parsing.Parsed | None


@cache
def _bisenet(file: Path, device: torch.device) -> BiSeNet:
    return published.read_bisenet(file).to(device)


def _array(tensor: Tensor) -> Array:
    return tensor.cpu().numpy()


class TorchNetworks:
    """`runtime/networks.py` says what each method takes and gives."""

    def __init__(self, stylizer: Stylizer) -> None:
        self.stylizer, self.card, self.device = stylizer, card_of(stylizer), stylizer.bank.device

    def _tensor(self, values: Array | Sequence[float]) -> Tensor:
        """A copy: where an array lies in memory could show in a product's last bits."""
        if isinstance(values, Sequence):
            return torch.tensor(values, dtype=torch.float32, device=self.device)
        return torch.from_numpy(values).to(self.device, copy=True)

    def _source(self, shares: Shares) -> StrokeSource:
        return source_for(
            tuple((self.stylizer.references[n], share) for n, share in shares), self.device
        )

    def weights(self, index: int) -> Array:
        return _array(self.stylizer.bank[index, None])

    def reference(self, index: int) -> tuple[bytes, bytes]:
        own = self.stylizer.references[index]
        return own.picture.numpy().tobytes(), own.backdrop.numpy().tobytes()

    def check_edit(self, edit: Mapping[str, float]) -> None:
        self.stylizer.backbone.require_plain_weights(bool(edit) and self.card.uses_detail, "edit")
        for name in edit:
            directions.find(self.stylizer.backbone, name)

    @torch.inference_mode()
    def edited(
        self, pictures: Sequence[Array], edit: Mapping[str, float], strokes: bool
    ) -> tuple[Sequence[Array], Any]:
        backbone = self.stylizer.backbone
        shift = sum(n * directions.find(backbone, name) for name, n in edit.items() if n)
        if not (isinstance(shift, Tensor) and (self.card.uses_detail or strokes)):
            return pictures, shift
        change = photo_edits.change_of(backbone, backbone.encoder(self._tensor(pictures[0])), shift)
        return [_array(change.applied_to(self._tensor(one))) for one in pictures], 0

    @torch.inference_mode()
    def encode(self, face: Array, strokes: bool, shift: Any = 0) -> _Face:
        encoded = self.stylizer.encoded(image := self._tensor(face), strokes)
        return _Face(image, encoded._replace(w_plus=encoded.w_plus + shift), encoded.parsed)

    def _parsed(self, face: _Face) -> parsing.Parsed:
        if face.parsed is None:
            assert self.stylizer.backbone.face is not None
            face.parsed = parsing.parse(self.stylizer.backbone.face, face.image)
        return face.parsed

    @torch.inference_mode()
    def outline(self, face: _Face) -> Array:
        if network := self.stylizer.backbone.matting:
            return _array(matting.outline(network(face.image), face.image))
        return _array(parsing.outline(self._parsed(face), face.image))

    @torch.inference_mode()
    def region(self, face: _Face, name: str) -> Array:
        allowed = regions.REGIONS[name] and not self.stylizer.prior.commercial  # by BiSeNet's terms
        if allowed and (file := fetch.find(records.BISENET)):
            return _array(regions.by_bisenet(_bisenet(file, self.device), face.image, name))
        index = torch.tensor([REGION_NAMES.index(name)], device=self.device)
        return _array(regions.by_face_network(self._parsed(face).parts, face.image, index))

    @torch.inference_mode()
    def draft(self, face: _Face, weights: Array, likeness: float) -> Array:
        own = face.encoded
        detail = controls.fade(own.detail, self._tensor([likeness]))
        return _array(self.stylizer.draw(own.w_plus, detail, self._tensor(weights), own.start))

    @torch.inference_mode()
    def larger(
        self, face: _Face, picture: Array, weights: Array, likeness: float, scene: bool
    ) -> Array:
        own = face.encoded
        given = (
            self._tensor(picture),
            self._tensor(weights),
            self._tensor([likeness]),
            self._tensor([scene]),
        )
        return _array(
            larger.draw_larger(
                self.stylizer, *given, face.image, own.w_plus, own.detail.get(PERSON)
            )
        )

    @torch.inference_mode()
    def paint(
        self,
        face: _Face,
        draft: Array,
        shares: Shares,
        controls: Mapping[str, float],
        earlier: Painting | None,
    ) -> Painting:
        assert face.encoded.content is not None
        given = {name: self._tensor([value]) for name, value in controls.items()}
        held = None
        if earlier:
            held = painting.Earlier(
                self._tensor(earlier.matches), self._tensor([2 * earlier.mirrored.item() - 1])
            )
        done = painting.paint(
            self._source(shares), face.encoded.content, self._tensor(draft), given, held
        )
        return Painting(*map(_array, done))
