"""What a style keeps of its reference, to paint with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from polystyle.model.faces.face_network import PARTS_SIZE
from polystyle.model.faces.mesh import MEDIAPIPE
from polystyle.model.ops.maps import mixed, reduced, scaled
from polystyle.model.ops.pixels import batch_of, from_pillow, to_pillow
from polystyle.runtime.request import SIZE as SIZE

HATCHING_SIZE = 64  # of a tile
PICTURE_BYTES, BACKDROP_BYTES = 270_000, 70_000
# "barred" is what nobody else should get: a hat, spectacles, the rim past the picture's edge.
MAPS = ("person", "skin", "hair", "lips", "eyes", "barred")
# How far its mesh can be trusted; 1 for stone or metal; 1 if no real face has its proportions.
TRAITS = ("trust", "sculpture", "caricature")
_TO_RGB = np.array([[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]], np.float32)
_POINTS = len(MEDIAPIPE)
_ROW = [
    torch.Size(shape)
    for shape in (
        (1, SIZE, SIZE), (2, SIZE // 2, SIZE // 2), (1, SIZE, SIZE), (2, SIZE // 4, SIZE // 4),
        (len(MAPS), PARTS_SIZE, PARTS_SIZE), (1, HATCHING_SIZE, HATCHING_SIZE), (_POINTS, 2),
        (_POINTS, 3), (len(TRAITS), 1, 1),
    )
]  # fmt: skip
ROW_LENGTH = sum(shape.numel() for shape in _ROW)


@dataclass(frozen=True, eq=False)
class Reference:
    """As it is stored. Stored models depend on these layouts: a change needs a new format."""

    picture: Tensor  # a JPEG stream: aligned, facing right, at SIZE or a power of two above it
    backdrop: Tensor  # a JPEG stream: its background alone, at SIZE
    maps: Tensor  # a PNG stream: MAPS, one below the other
    hatching: Tensor  # uint8 [1, 64, 64]: the strokes that it shades with, around 128
    mesh: Tensor  # [points, 2]
    moves: Tensor  # [points, 3]: see faces/proportions.py
    traits: Tensor  # [TRAITS]
    head: Tensor  # []: the pixels across its frame, in the picture that it was cut from

    def trait(self, name: str) -> float:
        return float(self.traits[TRAITS.index(name)])

    @property
    def meshed(self) -> bool:
        return self.trait("trust") > 0.3

    def row(self) -> Tensor:
        """float16 [1, ROW_LENGTH], as the graphs take it."""
        parts = []
        for stream, coarser in ((self.picture, 2), (self.backdrop, 4)):
            colours = opened(stream).resize((SIZE, SIZE), Image.Resampling.LANCZOS).convert("YCbCr")
            parts += [from_pillow(colours)[:1], from_pillow(colours.reduce(coarser))[1:]]
        parts += [
            from_pillow(opened(self.maps))[0],
            self.hatching,
            self.mesh,
            self.moves,
            self.traits,
        ]
        return torch.cat([one.flatten().half() for one in parts])[None]

    def recoloured(self, change: Callable[[Tensor], Tensor]) -> "Reference":
        """`change` takes and gives pictures [1, 3, H, W] in -1..1."""
        picture, backdrop = (
            to_pillow(change(batch_of(opened(one)))[0]) for one in (self.picture, self.backdrop)
        )
        return replace(self, picture=as_jpeg(picture), backdrop=as_jpeg(backdrop, BACKDROP_BYTES))


# The references of a style or a blend, each with its share.
Shares = tuple[tuple[Reference, float], ...]


def row_of(shares: Shares) -> Tensor:
    return torch.stack([share * one.row().float() for one, share in shares]).sum(0)


def picture_of(shares: Shares, side: int, stream: str = "picture") -> Tensor:
    """[1, 3, side, side] in -1..1."""
    pictures = (
        share
        * batch_of(opened(getattr(one, stream)).resize((side, side), Image.Resampling.LANCZOS))
        for one, share in shares
    )
    return torch.stack([*pictures]).sum(0)


def finest(shares: Shares) -> int:
    """The largest side at which any of them has real strokes."""
    return max(opened(one.picture).width for one, _ in shares)


def merged(shares: Shares) -> Reference:
    """A blend as one reference, to be stored."""
    if len(shares) == 1:
        return shares[0][0]
    own = unpack(row_of(shares))
    return Reference(
        as_jpeg(to_pillow(picture_of(shares, finest(shares))[0])),
        as_jpeg(to_pillow(picture_of(shares, SIZE, "backdrop")[0]), BACKDROP_BYTES),
        as_png([*own.maps.values()]), as_hatching(own.hatching), own.mesh[0], own.moves[0],
        torch.cat([*own.traits.values()]).flatten(), min(one.head for one, _ in shares),
    )  # fmt: skip


class Unpacked(NamedTuple):
    light: Tensor  # [B, 1, SIZE, SIZE] in 0..1: the picture's luma
    picture: Tensor  # [B, 3, SIZE / 2, SIZE / 2] in 0..1
    backdrop: Tensor  # [B, 3, SIZE, SIZE] in 0..1
    maps: dict[str, Tensor]  # each [B, 1, 128, 128] in 0..1
    hatching: Tensor  # [B, 1, 64, 64] how much darker it is than its mean
    mesh: Tensor  # [B, points, 2]
    moves: Tensor  # [B, points, 3]
    traits: dict[str, Tensor]  # each [B, 1, 1, 1]


def unpack(rows: Tensor) -> Unpacked:
    """All of a row is linear, so that a weighted sum of rows is a blend."""
    parts = rows.split([shape.numel() for shape in _ROW], 1)
    *colours, maps, hatching, mesh, moves, traits = (
        part.unflatten(1, shape) for part, shape in zip(parts, _ROW, strict=True)
    )
    return Unpacked(
        colours[0] / 255, _from_ycbcr(reduced(colours[0], SIZE // 2), colours[1]), _from_ycbcr(*colours[2:]),

        dict(zip(MAPS, (maps / 255).split(1, 1), strict=True)), (hatching - 128) / 255, mesh, moves,
        dict(zip(TRAITS, traits.split(1, 1), strict=True)),
    )  # fmt: skip


def _from_ycbcr(y: Tensor, chroma: Tensor) -> Tensor:
    return mixed(_TO_RGB, torch.cat([y / 255, scaled((chroma - 128) / 255, y)], 1)).clamp(0.0, 1.0)


def opened(stream: Tensor) -> Image.Image:
    picture = Image.open(BytesIO(stream.numpy().tobytes()), formats=["JPEG", "PNG"])
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def as_jpeg(picture: Image.Image, most_bytes: int = PICTURE_BYTES) -> Tensor:
    """At the best quality that fits. A large picture is halved before its strokes would suffer."""
    for quality in (96, 93, 89, 84, 78, 70, 55, 35, 15, 5)[: 6 if picture.width > SIZE else None]:
        if len(stream := _stream(picture, "JPEG", quality=quality)) <= most_bytes:
            return stream
    return as_jpeg(picture.resize((picture.width // 2,) * 2, Image.Resampling.LANCZOS), most_bytes)


def as_png(maps: Sequence[Tensor]) -> Tensor:
    """Maps [1, 1, side, side] in 0..1."""
    tall = (255 * torch.cat([*maps], 2)[0, 0].clamp(0, 1)).round().byte()
    return _stream(Image.fromarray(tall.numpy()), "PNG")


def as_hatching(strokes: Tensor) -> Tensor:
    return (128 + 255 * strokes[0]).round().clamp(0, 255).byte()


def _stream(picture: Image.Image, kind: str, **options: int) -> Tensor:
    picture.save(stream := BytesIO(), kind, optimize=True, **options)
    return torch.frombuffer(bytearray(stream.getvalue()), dtype=torch.uint8)
