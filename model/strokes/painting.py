"""The stroke stage from end to end, as tensor operations that export."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from polystyle.model.ops.maps import (
    blur,
    doubled,
    luma,
    mix,
    places,
    ramp,
    reduced,
    sampled,
    scaled,
)
from polystyle.model.ops.pixels import resize
from polystyle.model.strokes import eyes, finishing, patches, search, tones
from polystyle.model.strokes.content import ContentMaps, Parts
from polystyle.model.strokes.pose import Pose, flipped, posed
from polystyle.model.strokes.search import CELLS, SIDE
from polystyle.model.strokes.source import StrokeSource, guides_of


class Painting(NamedTuple):
    picture: Tensor  # [B, 3, SIZE, SIZE] in -1..1
    person: Tensor  # [B, 1, SIDE, SIDE] in 0..1, like the next
    features: Tensor  # where it follows the photo and not the patches
    shaped: Tensor  # [B, 2, SIDE, SIDE]: where each of its places lies in the photo
    matches: Tensor  # the search's result
    mirrored: Tensor  # [B, 1, 1, 1], true where the reference was turned round


class Earlier(NamedTuple):
    """What a video's last frame hands on."""

    matches: Tensor  # as `search` takes them
    mirrored: Tensor  # [B], as `posed` takes it


def paint(
    source: StrokeSource,
    content: ContentMaps,
    draft: Tensor | None,
    controls: Mapping[str, Tensor],
    earlier: Earlier | None = None,
    choose: search.Chooser = search.cheapest,
) -> Painting:
    """`draft` is the generator's drawing in -1..1; a preview has none. A video gives its `earlier` frame."""
    strength, likeness, colour, shape = (
        controls[name][:, None, None, None]
        for name in ("strength", "likeness", "keep_colour", "shape")
    )
    reference, palette = source.reference, source.palette
    small = luma(content.maps[:, :3]) if draft is None else (resize(luma(draft), SIDE) + 1) / 2
    was_mirrored = earlier.mirrored[:, None, None, None] if earlier else 0.0
    pose = posed(source, content, small, shape, strength, was_mirrored)
    parts, painted = pose.parts, 1 - reference.traits["sculpture"]
    colours = tones.colours_for(palette, pose, ramp(colour, 0, 0.5), painted)
    # The generator is good at line work, and needs no mesh.
    drafted = mix(0.7, 0.9, pose.unsure.maximum(0.7 * palette.on_paper)) * mix(
        1, 0.4, ramp(likeness, 1, 2)
    )
    plan = tones.plan(palette, pose, colours, painted, drafted * float(draft is not None))

    maps = {name: getattr(parts, name) for name in ("person", "skin", "hair", "lips", "eyes")}
    guides = guides_of(blur(plan.sought, 0.6), maps | {"barred": 0 * parts.person}, pose.at)
    held = None
    if earlier:
        turned = (2 * pose.mirrored.float() - 1) * was_mirrored < 0
        held = torch.where(turned.flatten(1), -1, earlier.matches)
    weights = _weights(source, pose, colours, likeness)
    matches = search.search(source.keys, guides, weights, held, choose)

    laid = patches.laid(source.table, matches)
    level, tint = finishing.recoloured(laid, palette, parts, colours, plan.final)
    features = finishing.features_of(palette, pose, likeness)
    level = finishing.drawn_to_the_plan(level, plan.final, features, palette, pose, likeness)
    level = finishing.hatched(level, reference.hatching, features, palette, parts, colours)
    drawn = finishing.tinted(level, tint, laid.colours, palette, pose, colours)
    eager = (1 + reference.traits["caricature"] * ramp(shape, 0, 0.5)) * ramp(likeness, 2, 1)
    drawn = eyes.laid_in(drawn, source, pose, colours, eager)
    drawn = finishing.on_the_backdrop(drawn, reference.backdrop, palette, parts)
    drawn = finishing.in_photo_colours(drawn, pose, ramp(colour, 0.5, 1))
    drawn, person, features = (
        flipped(one, pose.mirrored) for one in (drawn, parts.person, features)
    )
    return Painting(2 * drawn - 1, person, features, pose.shaped, matches, pose.mirrored)


def _weights(
    source: StrokeSource, pose: Pose, colours: tones.Colours, likeness: Tensor
) -> dict[str, Tensor]:
    """How much each of the search's maps counts, in each cell."""
    parts, contrast, palette = (
        Parts(*(reduced(one, CELLS) for one in pose.parts)),
        source.contrast,
        source.palette,
    )
    skin, rest, edges = (
        reduced(one, CELLS) for one in (pose.skin_on_skin, pose.rest_on_rest, pose.edges)
    )
    tone, mouth = (
        contrast * (parts.flesh + 0.6 * parts.hair + 0.5 * parts.clothes),
        blur(parts.teeth, 0.5),
    )
    # Deep skin on paper must be free to take shaded patches from elsewhere.
    skin = (
        skin
        * (1 - 0.8 * palette.on_paper * ramp(colours.deepened, 0, 0.3))
        * (1 - 0.8 * palette.flat)
    )
    face = blur(skin, 0.75) * blur(parts.face, 2) * (1 - mouth)
    face = face + pose.alike * (3 * blur(parts.eyes, 1.25)).clamp(max=1.0)
    place = 3.5 * (0.005 + 0.02 * blur(skin, 1.5) + face + 0.1 * blur(rest, 1.5))
    # A little hair would be seen to repeat.
    hair = 0.15 * ramp(source.coarse[:, 2:3].mean((2, 3), keepdim=True), -0.01, 0.06)
    lines = 0.5 * (0.7 * likeness - 0.7).exp() * (1 + 3.5 * edges + 3 * mouth)
    weights: dict[str, Tensor | float] = {
        "y": 1.8 * contrast, "cb": 2 * contrast, "cr": 2 * contrast, "u": place, "v": place,
        "person": 0.3, "near": 0.1, "skin": 0.15, "hair": hair, "lips": 0.06, "eyes": 0.15,
        "barred": 0.6, "shade": 0.6 * tone * (1 + 3 * mouth), "lines": tone * lines,
    }  # fmt: skip
    return {name: 0 * place + one for name, one in weights.items()}


def as_shaped(maps: Tensor, shaped: Tensor) -> Tensor:
    """Square maps of the photo, of any size, in a drawing's proportions."""
    moves = scaled(shaped - places(SIDE, maps), maps)
    return sampled(maps, places(maps.shape[-1], maps) + moves)


def at_side(photo: Tensor, side: int) -> Tensor:
    while photo.shape[-1] < side:
        photo = doubled(photo)
    return resize(photo, side)


def over_the_photo(
    drawn: Tensor, photo: Tensor, shaped: Tensor, strength: Tensor, kept: Tensor
) -> Tensor:
    """A drawing in -1..1, faded to its photo by `strength` [B] and where `kept` [B, 1, H, W] is 1."""
    under = as_shaped(torch.cat([at_side(photo, drawn.shape[-1]), scaled(kept, drawn)], 1), shaped)
    return mix(under[:, :3], drawn, strength[:, None, None, None] * (1 - under[:, 3:])).clamp(-1, 1)
