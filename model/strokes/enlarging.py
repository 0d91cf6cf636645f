"""Strokes past the usual square: a larger drawing, and a scene."""

from torch import Tensor
from torch.nn import functional as F

from polystyle.model.ops.maps import blur, luma, mix, ramp, scaled
from polystyle.model.ops.pixels import resize
from polystyle.model.strokes import reference, search
from polystyle.model.strokes.painting import Painting, as_shaped
from polystyle.model.strokes.reference import SIZE, Shares
from polystyle.model.strokes.source import StrokeSource, guides_of

CELL = 16  # a scene's sides are a multiple of this for the search
SCENE_WEIGHTS = dict.fromkeys(search.TERMS, 0.0) | {
    "person": 0.3,
    "lips": 0.3,
    "eyes": 0.5,
    "barred": 0.6,
}


def enlarged(painting: Painting, shares: Shares, photo: Tensor) -> Tensor:
    """At the size of this larger `photo`, with what it and the reference have that SIZE lacks."""
    side = photo.shape[-1]
    drawn = F.interpolate(painting.picture, (side, side), mode="bicubic")
    features = as_shaped(_finer(luma(photo), SIZE * 3 // 4), painting.shaped)
    strokes = 0 * features
    if (own := min(side, reference.finest(shares))) > SIZE:
        picture = reference.picture_of(shares, own).to(photo)
        fine = _finer(picture, SIZE)
        # Behind the person, only where the backdrop is the reference's own background.
        gap = resize(picture, SIZE) - reference.picture_of(shares, SIZE, "backdrop").to(photo)
        behind = fine * scaled(ramp(blur(gap.abs().mean(1, keepdim=True), 6), 0.07, 0.04), fine)
        figure = search.painted(fine, painting.offsets)
        if painting.mirrored:
            behind, figure = behind.flip(3), figure.flip(3)
        strokes = mix(behind, figure, scaled(painting.person, fine))
        strokes = F.interpolate(strokes, (side, side), mode="bicubic")
    return (drawn + mix(strokes, 0.7 * features, scaled(painting.features, photo))).clamp(-1, 1)


def _finer(pictures: Tensor, size: int) -> Tensor:
    """What they have that a copy of this size would lack."""
    small = F.interpolate(pictures, (size, size), mode="bicubic", antialias=True)
    return pictures - F.interpolate(small, pictures.shape[2:], mode="bicubic")


def scene(source: StrokeSource, draft: Tensor, earlier: Tensor | None) -> tuple[Tensor, Tensor]:
    """A draft [1, 3, H, W] in -1..1 at twice its size, in the reference's strokes; and the search's offsets.

    Nothing in a scene is like a part of a face, so the draft keeps its colours and its larger shapes.
    """
    height, width = draft.shape[2:]
    draft = F.pad((draft + 1) / 2, (0, -width % CELL, 0, -height % CELL), "replicate")
    grey = blur(luma(draft), 0.6)
    maps = dict.fromkeys(reference.MAPS, 0 * grey) | {"person": 1 + 0 * grey}
    tones = {"y": 1.2, "cb": 2, "cr": 2, "shade": 0.6, "lines": 1.6}
    weights = SCENE_WEIGHTS | {name: weight * source.contrast for name, weight in tones.items()}
    guides = guides_of(grey, maps, 0 * draft[:, :2])
    offsets = search.search(source.levels, guides, weights, earlier)
    patches = search.painted(source.reference.picture, offsets)
    gap = F.interpolate(draft, scale_factor=2, mode="bicubic") - patches
    drawn = patches + 0.25 * gap + 0.3 * blur(gap, 2) + 0.35 * blur(gap, 8)
    return (2 * drawn[:, :, : 2 * height, : 2 * width] - 1).clamp(-1, 1), offsets
