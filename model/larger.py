"""Drawing past the prior's square. Above the detail path the generator is only convolutions."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.networks.detail_encoder import ROW_32, margin_at
from polystyle.model.networks.generator import Canvas, picture_of
from polystyle.model.ops import augment, colour
from polystyle.model.ops.pixels import mirror_out
from polystyle.model.styles import controls
from polystyle.model.styles.detail_styles import draw_styled
from polystyle.model.stylizer import Stylizer

# A scene is marked as what lies around a face: hair and clothes.
AROUND_A_FACE, SCENE_AS_PERSON = (0.0, 0.5), 0.6


def draw_larger(
    stylizer: Stylizer,
    style_weights: Tensor,
    face: Tensor,
    picture: Tensor,
    likeness: Tensor,
    *,
    scene: bool,
) -> Tensor:
    """`picture` [1, 3, H, W] is the aligned `face` at a larger size, or else the `scene` around it."""
    backbone, generator = stylizer.backbone, stylizer.backbone.generator
    assert backbone.detail is not None
    cell, (height, width) = backbone.size // 32, picture.shape[2:]
    picture = F.pad(picture, (0, -width % cell, 0, -height % cell), "replicate")
    pattern = colour.pattern_under(picture, colour.split(face)[1])
    detail = controls.fade(backbone.detail.of_pattern(pattern, margin_at(backbone.size)), likeness)
    for row, person in backbone.person(face).items():
        person = torch.full_like(person, SCENE_AS_PERSON) if scene else person
        detail[row] = mirror_out(
            _scaled(person, [2 * side // cell for side in picture.shape[2:]]), 2
        )
    steering = stylizer.steered(backbone.encoder(face), weights := stylizer.named(style_weights))
    s, cells = generator.to_s(steering.w_plus), [side // cell for side in picture.shape[2:]]
    start = generator.draw(s, stop=ROW_32, sites=steering.sites)
    below = (start.features, picture_of(start))
    features, rgb = (_scaled(_surroundings(maps) if scene else maps, cells) for maps in below)
    drawn = draw_styled(
        generator, weights, s, detail, start=Canvas(ROW_32, features, rgb), steering=steering,
        marks=face.new_tensor(AROUND_A_FACE) if scene else None,
    )  # fmt: skip
    return drawn[:, :, :height, :width].clamp(-1, 1)


def with_finer_strokes(drawn: Tensor, larger: Tensor) -> Tensor:
    """A drawing at the size of a larger one of the same picture, which lends only what is too fine for it.

    A style is learned at one size. Drawn larger, its strokes shrink and it looks like the photograph.
    """
    reduced = F.interpolate(larger, drawn.shape[2:], mode="bicubic", antialias=True)
    return (larger + F.interpolate(drawn - reduced, larger.shape[2:], mode="bicubic")).clamp(-1, 1)


def _surroundings(maps: Tensor) -> Tensor:
    outside = 1 - augment.oval(maps, 0.55, 0.7)
    return (maps * outside).sum((2, 3), keepdim=True) / outside.sum()


def _scaled(maps: Tensor, size: Sequence[int]) -> Tensor:
    scaled = F.interpolate(maps, list(size), mode="bilinear")
    return scaled.contiguous(memory_format=torch.channels_last)
