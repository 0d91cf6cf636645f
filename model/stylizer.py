"""A trained multi-style model, and its folder."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from polystyle.model.backbone import Architecture, Backbone
from polystyle.model.faces.parsing import Parsed, parse
from polystyle.model.io import checksums, manifests, tensor_files
from polystyle.model.networks.detail_encoder import ROW_32, margin_at
from polystyle.model.networks.extrinsic import Steering
from polystyle.model.networks.generator import Canvas
from polystyle.model.ops.halves import Half
from polystyle.model.prior import PriorCard
from polystyle.model.strokes import painting
from polystyle.model.strokes.content import ContentMaps, content_of
from polystyle.model.strokes.reference import SIZE, Reference, Shares, merged
from polystyle.model.strokes.source import source_for
from polystyle.model.styles import controls
from polystyle.model.styles import index as indices
from polystyle.model.styles.code_styles import StyleWeights, draw_codes
from polystyle.model.styles.detail_styles import (
    MLP_IN,
    draw_styled,
)
from polystyle.model.styles.index import Index, Slot
from polystyle.runtime.errors import UsageError
from polystyle.runtime.request import RANGES

REFERENCES = "references.safetensors"


class Mixture(NamedTuple):
    """A style, or a blend of several."""

    weights: Tensor  # [1, P]
    references: Shares = ()  # none if it is drawn without strokes


class Encoded(NamedTuple):
    """All of a face's drawing that is the same in every style."""

    w_plus: Tensor
    detail: dict[int, Tensor]
    start: Canvas | None
    content: ContentMaps | None
    parsed: Parsed | None = None


class Stylizer(nn.Module):
    bank: Tensor  # [styles, P]: each row is one style's weights, flattened in order of their names

    def __init__(
        self,
        backbone: Backbone,
        prior: PriorCard,
        names: Sequence[str],
        styles: StyleWeights,
        references: Sequence[Reference] = (),
        index: Index = (),
    ) -> None:
        """Each tensor of `styles` has one entry for each name along its first axis.

        With `references`, one for each name, the generator only drafts, and their strokes finish.
        `index` has the names in their order, and between them any retired slots.
        """
        super().__init__()
        self.backbone, self.prior, self.names = backbone, prior, list(names)
        self.references, self.index = list(references), [*(index or map(Slot, names))]
        self.uses_detail = MLP_IN in styles
        self.separate = any(key.startswith("own.") for key in styles)  # a generator for each style
        self.fused = "offset" in styles  # by FISTNet
        # A fusion's own come last: where a weight lies in a row can show in a product's last bits.
        keys = sorted(styles, key=lambda key: (key.startswith("fuse."), key))
        self.shapes = {key: styles[key].shape[1:] for key in keys}
        self.register_buffer("bank", torch.cat([styles[key].flatten(1) for key in self.shapes], 1))
        self.eval().requires_grad_(False)

    @property
    def size(self) -> int:
        """Of its drawings, unless another is asked for."""
        return SIZE if self.references else self.backbone.size

    @property
    def slots(self) -> dict[str, Slot]:
        return {slot.name: slot for slot in self.index if not slot.retired}

    @property
    def indices(self) -> list[int]:
        """Of each of its styles, in the ONNX graphs."""
        return [*indices.in_use(self.index)]

    @property
    def former_names(self) -> dict[str, str]:
        return {old: name for name, slot in self.slots.items() for old in slot.former_names}

    def forward(self, image: Tensor, style: Tensor) -> Tensor:
        """Aligned pictures [B, 3, H, W] in -1..1 and rows of the bank [B], to finished drawings."""
        if not self.references:
            return self.draw(*self.encode(image), self.bank[style])
        each = zip(image.split(1), style.tolist(), strict=True)
        return torch.cat(
            [self.picture(self.encoded(face), self.mixture({n: 1})) for face, n in each]
        )

    def mixture(self, shares: Mapping[int, float]) -> Mixture:
        """Of the styles at these indices, with shares that add up to 1."""
        used = {index: share for index, share in sorted(shares.items()) if share}
        # A new tensor: where a row lies in the bank could show in a product's last bits.
        weights = sum(share * self.bank[index, None] for index, share in used.items())
        assert isinstance(weights, Tensor)
        own = ((self.references[index], share) for index, share in used.items() if self.references)
        return Mixture(weights, tuple(own))

    def encode(self, pictures: Tensor) -> tuple[Tensor, dict[int, Tensor]]:
        return self.encoded(pictures, strokes=False, start=False)[:2]

    def encoded(self, pictures: Tensor, strokes: bool = True, start: bool = True) -> Encoded:
        backbone = self.backbone
        parsed = (
            parse(backbone.face, pictures)
            if backbone.face and self.references and strokes
            else None
        )
        if self.uses_detail:
            w_plus, detail = backbone.encode(pictures, margin_at(backbone.size), parsed)
        else:
            w_plus, detail = backbone.encoder(pictures), {}
        content = content_of(pictures, parsed) if parsed else None
        return Encoded(
            w_plus, detail, self.coarse_features(w_plus) if start else None, content, parsed
        )

    def picture(self, face: Encoded, style: Mixture) -> Tensor:
        """One face's finished drawing [1, 3, size, size] in -1..1, with every control at its default."""
        draft = self.draw(face.w_plus, face.detail, style.weights, face.start)
        if not (face.content and style.references):
            return draft
        usual = controls.usual(draft.device, strokes=True)
        return painting.paint(
            source_for(style.references, draft.device), face.content, draft, usual
        ).picture

    def coarse_features(self, w_plus: Tensor) -> Canvas | None:
        """The part of a drawing that is the same in every style, for `draw` to start from."""
        generator = self.backbone.generator
        if not self.uses_detail or self.fused:
            return None
        return generator.draw(generator.to_s(w_plus), stop=ROW_32)

    def steered(self, w_plus: Tensor, weights: StyleWeights) -> Steering:
        """What FISTNet's offset and extrinsic path make of a code, in a model that has them."""
        moved = w_plus + weights["offset"] if "offset" in weights else w_plus
        if (extrinsic := self.backbone.extrinsic) is None:
            return Steering(moved, {})
        code = extrinsic.style_code(w_plus, weights["fuse.gate"])
        return extrinsic(moved, code, weights["fuse.rows"])

    def with_rows(self, style_weights: Tensor, rows: Tensor) -> Tensor:
        """Rows of a fused model's bank [B, P], with this weight for each site [B, w_rows]."""
        weights = self.named(style_weights) | {"fuse.rows": rows}
        return torch.cat([weights[key].flatten(1) for key in self.shapes], 1)

    def draw(
        self,
        w_plus: Tensor,
        detail: Mapping[int, Tensor],
        style_weights: Tensor,
        start: Canvas | None = None,
    ) -> Tensor:
        """Encoded pictures and rows of the bank [B, P], to pictures clamped to -1..1."""
        weights = self.named(style_weights)
        return self.draw_steered(self.steered(w_plus, weights), detail, weights, start).clamp(-1, 1)

    def draw_steered(
        self,
        steering: Steering,
        detail: Mapping[int, Tensor],
        weights: StyleWeights,
        start: Canvas | None = None,
        half: Half = Half.BOTH,
    ) -> Tensor:
        """Not clamped."""
        generator = self.backbone.generator
        if not self.uses_detail:
            codes = generator.per_layer(steering.w_plus)
            return draw_codes(generator, weights, codes, sites=steering.sites)
        s = generator.to_s(steering.w_plus)
        return draw_styled(generator, weights, s, detail, start=start, half=half, steering=steering)

    def require_unfused(self, purpose: str) -> None:
        if self.fused:
            raise UsageError(f"A model from `polystyle fuse` cannot {purpose}.")

    @property
    def kind(self) -> set[str]:
        """The weights that every style of this model must have."""
        return {key for key in self.shapes if not key.startswith(("hold", "held."))}

    def control_names(self, strokes: bool) -> list[str]:
        """The controls that this model can follow, with or without its strokes."""
        lacks = {"likeness": not self.uses_detail, "shape": "shape" not in self.shapes}
        return [name for name in RANGES if strokes or not lacks.get(name)]

    def apply_controls(
        self, drawn: Tensor, photo: Tensor, style_weights: Tensor, given: Mapping[str, Tensor]
    ) -> Tensor:
        """Without strokes. `given` holds `keep_background`, and each of `control_names`."""
        chosen = {
            name: given[name] for name in ("keep_background", *self.control_names(strokes=False))
        }
        if "shape" in chosen:
            chosen["moves"] = chosen.pop("shape")[:, None] * self.named(style_weights)["shape"]
        return controls.apply_controls(drawn, photo, **chosen)

    def keeping(self, names: Sequence[str], added: "Stylizer | None" = None) -> "Stylizer":
        """A model of these styles, each at its own index. `added` has others for the same generator."""
        found = {
            name: (model, name) for model in filter(None, (self, added)) for name in model.names
        }
        slots = self.slots | (added.slots if added else {})
        return self.made_of(indices.following(self.index, [slots[name] for name in names]), found)

    def made_of(self, index: Index, origins: Mapping[str, tuple["Stylizer", str]]) -> "Stylizer":
        """A model on this one's generator. Each style is copied from a model, and its name there."""
        names = [slot.name for slot in indices.in_use(index).values()]
        rows = [(model, model.names.index(old)) for model, old in map(origins.__getitem__, names)]
        # A style holds no row of a face's code unless it says so.
        held = {key: shape for m, _ in rows for key, shape in m.shapes.items() if key not in m.kind}
        nothing = {key: self.bank.new_zeros(1, *shape) for key, shape in held.items()}
        chosen = [nothing | model.named(model.bank[row, None]) for model, row in rows]
        styles = {key: torch.cat([one[key] for one in chosen]) for key in {*self.kind, *held}}
        references = [model.references[row] for model, row in rows] if self.references else []
        return Stylizer(self.backbone, self.prior, names, styles, references, index)

    def on(self, backbone: Backbone, prior: PriorCard) -> "Stylizer":
        return Stylizer(
            backbone, prior, self.names, self.named(self.bank), self.references, self.index
        )

    def fits(self, other: "Stylizer") -> bool:
        """Whether the other's styles would draw in this model as they do in their own."""
        return self._shared_checksum() == other._shared_checksum() and self.kind == other.kind

    def checksums(self) -> dict[str, str]:
        """For each style, of all that its drawing of an aligned face depends on."""
        shared, found = self._shared_checksum(), {}
        for row, name in enumerate(self.names):
            own = self.named(self.bank[row, None]) | (
                vars(self.references[row]) if self.references else {}
            )
            found[name] = checksums.of_values(
                shared, checksums.of_bytes(tensor_files.serialize(own))
            )
        return found

    def _shared_checksum(self) -> str:
        backbone, published = self.backbone, self.backbone.architecture.e4e_checksum
        unused = {"head", *["encoder"] * bool(published)}
        unused |= set() if self.references or backbone.architecture.marks_person else {"face"}
        weights = {
            k: v for k, v in backbone.state_dict().items() if k.partition(".")[0] not in unused
        }
        stored = checksums.of_bytes(tensor_files.serialize(weights))
        return checksums.of_values(stored, published, bool(self.references))

    def alone(self, name: str, style: Mixture) -> "Stylizer":
        """A model of one style or blend."""
        references = [merged(style.references)] if style.references else []
        return Stylizer(self.backbone, self.prior, [name], self.named(style.weights), references)

    def named(self, rows: Tensor) -> dict[str, Tensor]:
        """Rows of the bank [B, P] as weights by name."""
        parts = rows.split([shape.numel() for shape in self.shapes.values()], 1)
        return {
            key: part.unflatten(1, shape)
            for (key, shape), part in zip(self.shapes.items(), parts, strict=True)
        }

    def save(self, folder: Path, training: Mapping[str, Any]) -> None:
        self.backbone.save(folder, share_encoder=True)
        tensor_files.save(self.named(self.bank), folder / "styles.safetensors")
        if self.references:
            each = {str(index): vars(one) for index, one in enumerate(self.references)}
            # Novel styles share some of their base's tensors, which the file's format refuses.
            apart = {key: one.clone() for key, one in tensor_files.nest(each).items()}
            tensor_files.save(apart, folder / REFERENCES)
        fields = {
            "styles": self.names,
            "index": [*map(asdict, self.index)],
            "architecture": self.backbone.architecture.to_json(),
            "prior": asdict(self.prior),
            "training": training,
        }
        manifests.write(folder, "model", fields)

    @classmethod
    def load(cls, folder: Path) -> "Stylizer":
        def build(fields: dict[str, Any]) -> "Stylizer":
            styles = tensor_files.load(folder / "styles.safetensors")
            if any(len(tensor) != len(fields["styles"]) for tensor in styles.values()):
                raise ValueError("it does not name as many styles as styles.safetensors holds")
            backbone = Backbone.load(folder, Architecture.from_json(fields["architecture"]))
            stored = tensor_files.load(folder / REFERENCES) if REFERENCES in fields["files"] else {}
            references = [
                Reference(**{key: stored[f"{index}.{key}"] for key in Reference.__annotations__})
                for index in range(len(fields["styles"]) if stored else 0)
            ]
            prior = PriorCard.from_json(fields["prior"])
            index = indices.of_manifest(fields)
            if [slot.name for slot in indices.in_use(index).values()] != fields["styles"]:
                raise ValueError("its index does not name its styles")
            return cls(backbone, prior, fields["styles"], styles, references, index)

        return manifests.read(folder, "model", build)
