"""What the engine asks of a model. ONNX Runtime answers in `graphs.py`, and PyTorch in `model/`.

Pictures are float32 [1, 3, H, W] in -1..1, and masks [1, 1, H, W] in 0..1.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

Array = NDArray[Any]
Shares = tuple[
    tuple[int, float], ...
]  # the places of a blend's styles among the card's, each with its share
Encoded = Any  # all of a face's drawing that is the same in every style


@dataclass(frozen=True)
class ModelCard:
    styles: list[str]
    indices: list[int]  # of each in the deployed graphs. Those between are retired
    former_names: dict[str, str]  # each with its style's present one
    size: int  # of the faces that it reads
    faces: bool  # whether its pictures are faces, to be found and aligned
    letterbox: bool  # its pictures are 4:3, between black bars
    uses_detail: bool
    parses: bool  # it has a face network
    matting: bool  # its outlines come from a matting network, and may have holes
    heads: list[float]  # with strokes: the pixels across each reference's head
    places: dict[
        str, list[int]
    ]  # where `shape` and `fuse.rows` lie in a style's weights, if it has them
    split: int | None  # a fused model's first colour site

    @property
    def strokes(self) -> bool:
        return bool(self.heads)


class Painting(NamedTuple):
    """See `model/strokes/painting.py`."""

    picture: Array
    person: Array
    features: Array
    shaped: Array
    matches: Array
    mirrored: Array


class Networks(Protocol):
    card: ModelCard

    def weights(self, index: int) -> Array:
        """A style's own, [1, P]."""

    def reference(self, index: int) -> tuple[bytes, bytes]:
        """A style's picture and its backdrop, as JPEG."""

    def check_edit(self, edit: Mapping[str, float]) -> None: ...

    def edited(
        self, pictures: Sequence[Array], edit: Mapping[str, float], strokes: bool
    ) -> tuple[Sequence[Array], Any]:
        """A face, and its copies at other sizes, after an edit; and what `encode` is to add to its code."""

    def encode(self, face: Array, strokes: bool, shift: Any = 0) -> Encoded: ...

    def outline(self, face: Encoded) -> Array:
        """1 on the person."""

    def region(self, face: Encoded, name: str) -> Array: ...

    def draft(self, face: Encoded, weights: Array, likeness: float) -> Array: ...

    def larger(
        self, face: Encoded, picture: Array, weights: Array, likeness: float, scene: bool
    ) -> Array:
        """The draft of the same face at a larger size, or else of the scene around it.

        The picture's sides are multiples of a 32nd of the card's size.
        """

    def paint(
        self,
        face: Encoded,
        draft: Array,
        shares: Shares,
        controls: Mapping[str, float],
        earlier: Painting | None,
    ) -> Painting: ...
