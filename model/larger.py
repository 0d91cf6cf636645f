"""Drawing past the prior's square. Above the detail path the generator is only convolutions."""

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.networks.detail_encoder import PERSON, ROW_32, margin_at
from polystyle.model.networks.generator import Canvas, picture_of
from polystyle.model.ops import augment, colour
from polystyle.model.ops.maps import mix
from polystyle.model.ops.pixels import mirror_out
from polystyle.model.styles import controls
from polystyle.model.styles.detail_styles import draw_styled
from polystyle.model.stylizer import Stylizer

SCENE_AS_PERSON = 0.6  # a scene is marked as what lies around a face: hair and clothes


def draw_larger(
    stylizer: Stylizer,
    picture: Tensor,
    style_weights: Tensor,
    likeness: Tensor,
    scene: Tensor,
    face: Tensor,
    w_plus: Tensor,
    person: Tensor | None = None,
) -> Tensor:
    """`picture` [1, 3, H, W] is the aligned `face` at a larger size, or if `scene` is 1, what is around it.

    Its sides are multiples of a 32nd of the face's. `w_plus` and `person` are the face's.
    """
    backbone, generator = stylizer.backbone, stylizer.backbone.generator
    assert backbone.detail is not None
    cells = [side // (backbone.size // 32) for side in picture.shape[2:]]
    pattern = colour.pattern_under(picture, colour.split(face)[1])
    detail = controls.fade(backbone.detail.of_pattern(pattern, margin_at(backbone.size)), likeness)
    if person is not None:
        marked = mix(person[:, :, 2:-2, 2:-2], SCENE_AS_PERSON, scene)
        detail[PERSON] = mirror_out(_scaled(marked, [2 * side for side in cells]), 2)
    steering = stylizer.steered(w_plus, weights := stylizer.named(style_weights))
    s = generator.to_s(steering.w_plus)
    start = generator.draw(s, stop=ROW_32, sites=steering.sites)
    below = (start.features, picture_of(start))
    features, rgb = (_scaled(mix(maps, _surroundings(maps), scene), cells) for maps in below)
    canvas = Canvas(ROW_32, features, rgb)
    drawn = draw_styled(generator, weights, s, detail, start=canvas, steering=steering, scene=scene)
    return drawn.clamp(-1, 1)


def _surroundings(maps: Tensor) -> Tensor:
    outside = 1 - augment.oval(maps, 0.55, 0.7)
    return (maps * outside).sum((2, 3), keepdim=True) / outside.sum()


def _scaled(maps: Tensor, size: list[int]) -> Tensor:
    return F.interpolate(maps, size, mode="bilinear").contiguous(memory_format=torch.channels_last)
