"""The parts that a model's graphs are made of. Each is traced when it is first needed."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from polystyle.model import larger
from polystyle.model.export.graph_parts import Graph, traced
from polystyle.model.faces import matting, parsing, regions
from polystyle.model.faces.face_network import FaceNetwork
from polystyle.model.faces.parsing import Parsed, parse
from polystyle.model.networks.detail_encoder import PERSON, ROW_32, ROW_64, margin_at
from polystyle.model.strokes import painting
from polystyle.model.strokes.content import ContentMaps, content_of
from polystyle.model.strokes.reference import SIZE
from polystyle.model.strokes.search import CELLS, SIDE
from polystyle.model.strokes.source import source_of
from polystyle.model.styles import controls
from polystyle.model.stylizer import Stylizer
from polystyle.runtime.request import RANGES

DETAIL_NAMES = {ROW_32: "detail_coarse", ROW_64: "detail_fine", PERSON: "person"}
CONTENT_NAMES = ("face_maps", "face_mesh", "face_traits")
PAINTING_NAMES = ("painted", *painting.Painting._fields[1:])


def usual_controls(stylizer: Stylizer, batch: int) -> dict[str, Tensor]:
    """The generator graph's controls, at the values with which it draws what `stylize.onnx` does."""
    strokes, size = bool(stylizer.references), stylizer.backbone.size
    usual = controls.usual(torch.device("cpu"), strokes)
    scalars = {name: usual[name].repeat(batch) for name in stylizer.control_names(strokes)}
    return scalars | {"keep_background": torch.zeros(batch, 1, size, size)}


def usual_rows(stylizer: Stylizer, batch: int) -> dict[str, Tensor]:
    """A fused model's further input: the weight of each site of its extrinsic path."""
    rows = stylizer.named(stylizer.bank[[0] * batch]).get("fuse.rows")
    return {} if rows is None else {"row_weights": rows.clone()}


class Parts:
    def __init__(self, stylizer: Stylizer, traces: Path, shared_traces: Path) -> None:
        """Both folders are for this code alone, and `traces` for this architecture too."""
        self.stylizer, self.backbone, self.traces, self.shared = (
            stylizer,
            stylizer.backbone,
            traces,
            shared_traces,
        )
        # An example batch of 1 would be taken as fixed.
        self.image, self.style = (
            torch.zeros(2, 3, *(self.backbone.size,) * 2),
            stylizer.bank[[0, 0]],
        )
        self.w_plus, self.detail = stylizer.encode(self.image)
        self.maps = {DETAIL_NAMES[row]: one for row, one in self.detail.items()}
        self.fading = {name: one for name, one in self.maps.items() if name != "person"}
        self.given = usual_controls(stylizer, 2)

    def _own(
        self, function: Callable[..., Any], inputs: Mapping[str, Tensor], *outputs: str
    ) -> Graph:
        return traced(function, self.stylizer, inputs, outputs, self.traces / function.__name__)

    def _common(
        self, function: Callable[..., Any], inputs: Mapping[str, Tensor], *outputs: str
    ) -> Graph:
        """One that has no weights, and so serves every model of this size."""
        return traced(
            function,
            None,
            inputs,
            outputs,
            self.shared / f"{function.__name__}-{self.backbone.size}",
        )

    @property
    def face_network(self) -> FaceNetwork:
        assert self.backbone.face is not None
        return self.backbone.face

    @cached_property
    def parsed(self) -> Parsed:
        return parse(self.face_network, self.image)

    @cached_property
    def parsing(self) -> Graph:
        def read(image: Tensor) -> tuple[Tensor, ...]:
            return (parsed := parse(self.face_network, image)).parts, *content_of(image, parsed)

        trace = self.shared / f"parse-{self.face_network.width}-{self.backbone.size}"
        return traced(
            read, self.face_network, {"image": self.image}, ["parts", *CONTENT_NAMES], trace
        )

    @cached_property
    def encoding(self) -> Graph:
        def encode(image: Tensor, *parts: Tensor) -> tuple[Tensor, ...]:
            if not self.stylizer.uses_detail:
                return (self.backbone.encoder(image),)
            seen = Parsed(parts[0], image, image) if parts else None  # only its parts are read
            code, found = self.backbone.encode(image, margin_at(self.backbone.size), seen)
            return code, *found.values()

        marked = self.backbone.face and self.backbone.architecture.marks_person
        parts = {"parts": self.parsed.parts} if marked else {}
        return self._own(encode, {"image": self.image, **parts}, "w_plus", *self.maps)

    @cached_property
    def fade(self) -> list[Graph]:
        def fade(likeness: Tensor, *found: Tensor) -> tuple[Tensor, ...]:
            return tuple(controls.fade(dict(enumerate(found)), likeness).values())

        faded = [f"faded_{name}" for name in self.fading]
        return (
            [self._own(fade, {"likeness": self.given["likeness"], **self.fading}, *faded)]
            if faded
            else []
        )

    def weighing(self, rows: Mapping[str, Tensor]) -> Graph:
        return self._own(
            self.stylizer.with_rows, {"stored_weights": self.style, **rows}, "own_weights"
        )

    @cached_property
    def drawing(self) -> Graph:
        def draw(weights: Tensor, code: Tensor, *found: Tensor) -> Tensor:
            return self.stylizer.draw(code, dict(zip(self.detail, found, strict=True)), weights)

        taken = {
            f"faded_{name}" if name in self.fading else name: one for name, one in self.maps.items()
        }
        return self._own(draw, {"own_weights": self.style, "w_plus": self.w_plus, **taken}, "drawn")

    @cached_property
    def controlling(self) -> Graph:
        """Without strokes."""

        def finish(drawn: Tensor, photo: Tensor, weights: Tensor, *values: Tensor) -> Tensor:
            return self.stylizer.apply_controls(
                drawn, photo, weights, dict(zip(self.given, values, strict=True))
            )

        pictures = {"drawn": self.image, "image": self.image}
        return self._own(
            finish, {**pictures, "style_weights": self.style, **self.given}, "stylized"
        )

    @cached_property
    def larger(self) -> Graph:
        def draw_larger(*inputs: Tensor) -> Tensor:
            return larger.draw_larger(self.stylizer, *inputs)

        size, one = self.backbone.size, torch.ones(1)
        inputs = {
            "picture": torch.zeros(1, 3, 2 * size, 3 * size),
            "own_weights": self.style[:1],
            "likeness": one,
        }
        inputs |= {"scene": one, "image": self.image[:1], "w_plus": self.w_plus[:1]}
        inputs |= {"person": self.detail[PERSON][:1]} if PERSON in self.detail else {}
        return traced(
            draw_larger,
            self.stylizer,
            inputs,
            ["drawn"],
            self.traces / "larger",
            {"picture": size // 32},
        )

    @cached_property
    def outline(self) -> Graph:
        def outline(parts: Tensor, image: Tensor) -> Tensor:
            return parsing.outline(Parsed(parts, image, image), image)

        def matte(image: Tensor) -> Tensor:
            assert self.backbone.matting is not None
            return matting.outline(self.backbone.matting(image), image)

        if self.backbone.matting:
            return self._own(matte, {"image": self.image}, "outline")
        return self._common(outline, {"parts": self.parsed.parts, "image": self.image}, "outline")

    @cached_property
    def region(self) -> Graph:
        inputs = {"parts": self.parsed.parts, "image": self.image, "region": torch.tensor([0, 1])}
        return self._common(regions.by_face_network, inputs, "mask")

    @cached_property
    def _source(self) -> tuple[Tensor, dict[str, Tensor], pytree.TreeSpec]:
        """An example's row, its source's tensors by name, and how those make up a `StrokeSource`."""
        row = self.stylizer.references[0].row().float().repeat(2, 1)
        tensors, layout = pytree.tree_flatten(source_of(row))
        return row, {f"source_{number}": one for number, one in enumerate(tensors)}, layout

    @cached_property
    def source(self) -> Graph:
        def prepare(row: Tensor) -> list[Tensor]:
            return pytree.tree_leaves(source_of(row))

        return self._common(prepare, {"reference": self._source[0]}, *self._source[1])

    @cached_property
    def paint(self) -> Graph:
        _, source, layout = self._source

        def paint(
            draft: Tensor, matches: Tensor, mirrored: Tensor, *rest: Tensor
        ) -> tuple[Tensor, ...]:
            own = pytree.tree_unflatten(rest[-len(source) :], layout)
            values, earlier = (
                dict(zip(RANGES, rest[3:], strict=False)),
                painting.Earlier(matches, mirrored),
            )
            return tuple(painting.paint(own, ContentMaps(*rest[:3]), draft, values, earlier))

        inputs = {
            "drawn": self.image,
            "earlier_matches": _no_matches(),
            "was_mirrored": torch.zeros(2),
        }
        inputs |= zip(CONTENT_NAMES, content_of(self.image, self.parsed), strict=True)
        return self._common(
            paint, inputs | {name: self.given[name] for name in RANGES} | source, *PAINTING_NAMES
        )

    @cached_property
    def fading_to_the_photo(self) -> Graph:
        inputs = {
            "painted": torch.zeros(2, 3, SIZE, SIZE),
            "image": self.image,
            "shaped": torch.zeros(2, 2, SIDE, SIDE),
        }
        inputs |= {name: self.given[name] for name in ("strength", "keep_background")}
        return self._common(painting.over_the_photo, inputs, "stylized")


def _no_matches() -> Tensor:
    return torch.full((2, CELLS * CELLS), -1)
