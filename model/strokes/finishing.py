"""From the reference's patches to a portrait: the person's own colours, and their features made clean.

Pictures are [B, 3, SIZE, SIZE] in 0..1. A `level` is such a picture's luma, and a `tint` its hue
at half the size.
"""

import torch
from torch import Tensor

from polystyle.model.ops.maps import (
    blur,
    blur_within,
    border_of,
    doubled,
    from_hue,
    hue,
    luma,
    mean_in,
    mix,
    places,
    ramp,
    reduced,
    scaled,
    spread_over,
    summed,
)
from polystyle.model.ops.pixels import repeated
from polystyle.model.strokes.content import Parts
from polystyle.model.strokes.palette import Palette
from polystyle.model.strokes.patches import Patches
from polystyle.model.strokes.pose import Pose
from polystyle.model.strokes.reference import SIZE
from polystyle.model.strokes.search import SIDE
from polystyle.model.strokes.tones import Colour, Colours


def recoloured(
    laid: Patches, palette: Palette, parts: Parts, colours: Colours, plan: Tensor
) -> tuple[Tensor, Tensor]:
    """The paint's level and tint, with skin and hair moved to their colours.

    Each stroke keeps its difference from its part's mean, unless it strayed in from another part.
    """
    grey, hues, flat = luma(laid.colours), hue(laid.colours), palette.flat
    # A flat style's outlines would come out jagged, so they are cleared here and drawn afresh.
    kept = 1 - flat * ramp(_borders(blur(_shapes(parts), 2)), 0.15, 0.5)
    # Of a stray patch only its lines stay, on the plan's shadows.
    shadows = blur(plan, 1) - mix(colours.hair.level, colours.skin.level, parts.flesh)
    shadows = shadows.clamp(max=0.0) * (1 - flat)
    on_skin = ramp(parts.flesh, 0.25, 0.75)
    on_hair = ramp(parts.hair + parts.flesh, 0.25, 0.75) * (1 - on_skin)
    shares, (flesh, hair, clothes) = (
        (1 - on_hair - on_skin, on_hair, on_skin),
        laid.parts.split(1, 1),
    )
    each, tints, owns = [], [], []
    for name, pure, share, own, asked in zip(
        ("clothes", "hair", "skin"), (parts.clothes, parts.hair, parts.main_skin), shares,
        (clothes, hair, flesh), (None, colours.hair, colours.skin), strict=True,
    ):  # fmt: skip
        mean = mean_in(laid.colours, pure * pure * (own * kept + 0.02))
        found = Colour(luma(mean), hue(mean))
        wanted, variety = asked or found, hues - found.hue
        off_colour = ramp(summed(variety.abs()) * grey, 0.15, 0.3)
        own = (
            mix(ramp(own, 0.3, 0.9) * kept, 1, 0.75 * (1 - flat)) * (1 - flat * off_colour) * share
        )
        lightened = ((wanted.level + 0.03) / (found.level + 0.03)).clamp(min=1.0)
        # The further a colour is moved, the less its variety of hues still fits it.
        moved = lightened * (1 + summed((wanted.hue - found.hue).abs()))
        # A hue far from the rest, such as a red ear's, would be a wound on a cheek.
        size = summed(variety.square()).sqrt() + 1e-4
        most = 2 * mean_in(size, pure * pure)
        tints.append(variety * (_limited(size, most) / size * own / moved))
        furthest = 8 * palette.spreads[name] + 0.02
        each.append([wanted.hue, wanted.level, found.level, furthest, lightened.clamp(max=1.4)])
        owns.append(own)
    values = torch.cat([torch.cat(one, 1) for one in each], 2)[..., 0]  # [B, 7, parts]
    maps = (values @ torch.cat(shares, 1).flatten(2)).unflatten(2, (SIDE, SIDE))
    tint, base, middle, furthest, gain = maps.split([3, 1, 1, 1, 1], 1)
    own, light = sum(owns[1:], owns[0]), laid.light
    stray = gain * (1 - own)
    strokes = _limited(light - scaled(middle, light), spread_over(furthest))
    lines = (light - blur(light, 2.5)).clamp(max=0.0) * spread_over(1.3 * kept * stray)
    level = scaled(base + stray * shadows, light) + strokes * spread_over(gain * own) + lines
    return level.clamp(min=0.01), sum(tints, tint)


def _limited(values: Tensor, limit: Tensor) -> Tensor:
    """limit * tanh(values / limit). PyTorch's own tanh is slow on some processors."""
    return limit * (2 * (values * (2 / limit)).sigmoid() - 1)


def features_of(palette: Palette, pose: Pose, likeness: Tensor) -> Tensor:
    """[B, 1, SIDE, SIDE] in 0..1: where patches alone would smear what people look at."""
    parts = pose.parts
    eyes = 3.2 * blur(parts.eyes, 2) + 1.6 * blur(parts.teeth, 1.5)
    lines = pose.edges * (0.1 + 0.15 * palette.on_paper + 0.6 * parts.glasses)
    features = eyes + lines + 0.55 * blur(parts.lips + parts.brows, 1)
    return features.clamp(max=0.9) * mix(0.6, 1, likeness.clamp(max=1.0))


def drawn_to_the_plan(
    level: Tensor, plan: Tensor, features: Tensor, palette: Palette, pose: Pose, likeness: Tensor
) -> Tensor:
    """On the features it takes all of the plan's bands, and elsewhere some of the broad ones."""
    parts, (x, y) = pose.parts, places(SIDE, level).split(1, 1)
    usual, closer = likeness.clamp(max=1.0) * (1 - 0.4 * palette.flat), ramp(likeness, 1, 2)
    # People are known by the middle of the face. Towards its rim the strokes are freer.
    face = blur(parts.face, 2) * ramp((x / 0.55).square() + ((y - 0.15) / 0.6).square(), 1.45, 0.75)
    rest, unsure = (
        (parts.flesh + parts.hair - face).clamp(min=0.0),
        0.75 * pose.unsure * parts.person,
    )
    # A flat style's skin is bare, and any line that a patch brought to it is a blemish.
    features = features.maximum(0.6 * palette.flat * parts.skin)
    fine = features.maximum(0.3 * closer * face + 0.1 * parts.hair + unsure)
    middle = features.maximum(mix(0.92 * usual, 0.95, closer) * face + 0.15 * parts.hair + unsure)
    broad = mix(0.6 * usual, 0.9, closer) * face + mix(0.35, 0.85, closer) * rest
    fine, middle, broad = (spread_over(one.clamp(max=1.0)) for one in (fine, middle, broad))
    person = scaled(ramp(parts.person, 0.3, 0.8), level)
    gap = (doubled(plan) - level) * person
    near, far = blur(gap, 2.6), blur(gap, 8)
    level = level + fine * (gap - near) + middle * (near - far) + broad * far
    # The reference has few patches whose strands run the person's way, so theirs are laid on top.
    strands = parts.hair.square() * (plan - blur_within(plan, parts.hair + 0.01, 2.9))
    level = level + doubled(strands * (0.3 + 0.1 * palette.on_paper))
    # Overlapping patches cost some contrast.
    near, far = blur(level, 1.5), blur(level, 6)
    return level + person * (0.2 * (level - near) + 0.4 * (near - far))


def hatched(
    level: Tensor,
    hatching: Tensor,
    features: Tensor,
    palette: Palette,
    parts: Parts,
    colours: Colours,
) -> Tensor:
    """On paper, depth comes from more strokes, up to as bold as the reference's own."""
    darkened = (luma(palette.means["hair"]) - colours.hair.level).clamp(min=0.0)
    shaded = parts.skin * (1 - features) * colours.deepened + parts.hair * darkened
    bold = hatching.square().mean((2, 3), keepdim=True).sqrt() + 1e-3
    amount = spread_over(0.6 * (palette.on_paper * shaded / bold).clamp(max=1.0))
    return (level - amount * repeated(hatching, SIZE, SIZE)).clamp(0.0, 1.0)


def tinted(
    level: Tensor, tint: Tensor, patches: Tensor, palette: Palette, pose: Pose, colours: Colours
) -> Tensor:
    """The figure in colour. Lips, eyes and teeth take hues of their own."""
    colourful, parts = palette.colourful, pose.parts
    # In one medium, darker means more of it: red chalk does not turn grey.
    along = palette.hue_at(reduced(level, SIDE)) - palette.hue_at(luma(patches))
    tint = mix(hue(patches) + along, tint, colourful)
    whites = mix(palette.hue_at(palette.lightest), hue(pose.photo), 0.6)
    lips, clear = (
        0.8 * colourful * parts.lips,
        colourful * (parts.eyes + parts.teeth).clamp(max=1.0),
    )
    tint = tint * (1 - lips - clear) + lips * colours.lips + clear * whites
    return from_hue(level, scaled(tint, level))


def on_the_backdrop(figure: Tensor, backdrop: Tensor, palette: Palette, parts: Parts) -> Tensor:
    """Within a line, if the reference has one."""
    shapes, soft = scaled(_shapes(parts), figure), scaled(blur(parts.person, 1.2), figure)
    inside = mix(ramp(soft, 0.22, 0.47), ramp(shapes[:, :1], 0.4, 0.6), palette.flat)
    ink = 0.55 * from_hue(palette.darkest, palette.hue_at(palette.darkest))
    return mix(
        mix(backdrop, figure, inside), ink, palette.outlined * ramp(_borders(shapes), 0.72, 0.88)
    )


def in_photo_colours(drawn: Tensor, pose: Pose, share: Tensor) -> Tensor:
    """This share of each part's broad colours becomes the photo's. The strokes stay."""
    if not (torch.compiler.is_exporting() or share.any()):
        return drawn
    parts, gap = pose.parts, reduced(pose.photo, SIDE // 4) - reduced(drawn, SIDE // 4)
    flesh, rest, behind = (
        mask * scaled(blur_within(gap, reduced(mask * mask, SIDE // 4) + 1e-3, 2.5), mask)
        for mask in (parts.flesh, (parts.person - parts.flesh).clamp(min=0.0), 1 - parts.person)
    )
    return (drawn + scaled(share * (flesh + rest + behind), drawn)).clamp(0.0, 1.0)


def _borders(shapes: Tensor) -> Tensor:
    return torch.maximum(*border_of(shapes).split(1, 1))


def _shapes(parts: Parts) -> Tensor:
    """[B, 2, SIDE, SIDE]: the person and their flesh, with smooth edges that are equally soft all round."""
    return blur(ramp(blur(torch.cat([parts.person, parts.flesh], 1), 2), 0.45, 0.55), 1.4)
