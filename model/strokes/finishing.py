"""From the reference's patches to a portrait: the person's own colours, and their features made clean.

Pictures are [B, 3, SIZE, SIZE] in 0..1. A `level` is such a picture's luma, and a `tint` its hue.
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
    scaled,  # fmt: skip
)
from polystyle.model.ops.pixels import repeated, resize
from polystyle.model.strokes.content import Parts
from polystyle.model.strokes.palette import Palette
from polystyle.model.strokes.pose import Pose
from polystyle.model.strokes.reference import SIZE
from polystyle.model.strokes.search import SIDE
from polystyle.model.strokes.tones import Colour, Colours


def recoloured(
    patches: Tensor,
    came_from: Tensor,
    palette: Palette,
    parts: Parts,
    colours: Colours,
    plan: Tensor,
) -> tuple[Tensor, Tensor]:
    """The paint's level and tint, with skin and hair moved to their colours.

    Each stroke keeps its difference from its part's mean, unless it strayed in from another part:
    `came_from` is the source's parts, laid out as the paint.
    """
    grey, hues, small, flat = luma(patches), hue(patches), resize(patches, SIDE), palette.flat
    # A flat style's outlines would come out jagged, so they are cleared here and drawn afresh.
    borders = border_of(blur(_shapes(parts), 2)).amax(1, keepdim=True)
    kept = 1 - flat * ramp(borders, 0.15, 0.5)
    # Of a stray patch only its lines stay, on the plan's shadows.
    shadows = blur(plan, 1) - mix(colours.hair.level, colours.skin.level, parts.flesh)
    stray = 1.3 * (grey - blur(grey, 2.5)).clamp(max=0.0) * scaled(kept, grey)
    stray = stray + scaled(shadows, grey).clamp(max=0.0) * (1 - flat)
    level, tint, (flesh, hair, clothes) = grey, hues, came_from.split(1, 1)
    for name, pure, whole, own, asked in (
        ("clothes", parts.clothes, 1 - parts.hair - parts.flesh, clothes, None),
        ("hair", parts.hair, parts.hair + parts.flesh, hair, colours.hair),
        ("skin", parts.main_skin, parts.flesh, flesh, colours.skin),
    ):
        mean = mean_in(small, pure * pure * (own * kept + 0.02))
        found = Colour(luma(mean), hue(mean))
        wanted, variety = asked or found, hues - found.hue
        both = torch.cat([ramp(whole, 0.25, 0.75), ramp(own, 0.3, 0.9) * kept], 1)
        share, own = scaled(both, patches).split(1, 1)
        off_colour = ramp((variety * grey).abs().sum(1, keepdim=True), 0.15, 0.3)
        own = mix(own, 1, 0.75 * (1 - flat)) * (1 - flat * off_colour)
        furthest = 8 * palette.spreads[name] + 0.02
        strokes = mix(stray, furthest * ((grey - found.level) / furthest).tanh(), own)
        lightened = ((wanted.level + 0.03) / (found.level + 0.03)).clamp(min=1.0)
        level = mix(
            level, (wanted.level + strokes * lightened.clamp(max=1.4)).clamp(min=0.01), share
        )
        # The further a colour is moved, the less its variety of hues still fits it.
        moved = lightened * (1 + (wanted.hue - found.hue).abs().sum(1, keepdim=True))
        # A hue far from the rest, such as a red ear's, would be a wound on a cheek.
        size = variety.square().sum(1, keepdim=True).sqrt() + 1e-4
        most = 2 * mean_in(resize(size, SIDE), pure * pure)
        tint = mix(
            tint, wanted.hue + variety * ((size / most).tanh() * most / size * own / moved), share
        )
    return level, tint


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
    shares = torch.cat(
        [fine.clamp(max=1.0), middle.clamp(max=1.0), broad, ramp(parts.person, 0.3, 0.8)], 1
    )
    fine, middle, broad, person = scaled(shares, level).split(1, 1)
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
    amount = scaled(0.6 * (palette.on_paper * shaded / bold).clamp(max=1.0), level)
    return (level - amount * repeated(hatching, SIZE, SIZE)).clamp(0.0, 1.0)


def tinted(
    level: Tensor, tint: Tensor, patches: Tensor, palette: Palette, pose: Pose, colours: Colours
) -> Tensor:
    """The figure in colour. Lips, eyes and teeth take hues of their own."""
    colourful, parts = palette.colourful, pose.parts
    # In one medium, darker means more of it: red chalk does not turn grey.
    tint = mix(
        hue(patches) + palette.hue_at(level) - palette.hue_at(luma(patches)), tint, colourful
    )
    whites = mix(palette.hue_at(palette.lightest), hue(pose.photo), 0.6)
    lips, clear = (
        0.8 * colourful * parts.lips,
        colourful * (parts.eyes + parts.teeth).clamp(max=1.0),
    )
    own = scaled(torch.cat([lips * colours.lips + clear * whites, lips + clear], 1), level)
    return from_hue(level, tint * (1 - own[:, 3:]) + own[:, :3])


def on_the_backdrop(figure: Tensor, backdrop: Tensor, palette: Palette, parts: Parts) -> Tensor:
    """Within a line, if the reference has one."""
    shapes, soft = scaled(_shapes(parts), figure), scaled(blur(parts.person, 1.2), figure)
    drawn = mix(
        backdrop, figure, mix(ramp(soft, 0.22, 0.47), ramp(shapes[:, :1], 0.4, 0.6), palette.flat)
    )
    ink = 0.55 * from_hue(palette.darkest, palette.hue_at(palette.darkest))
    return mix(
        drawn, ink, palette.outlined * ramp(border_of(shapes).amax(1, keepdim=True), 0.72, 0.88)
    )


def in_photo_colours(drawn: Tensor, pose: Pose, share: Tensor) -> Tensor:
    """This share of each part's broad colours becomes the photo's. The strokes stay."""
    parts, gap = pose.parts, resize(pose.photo - resize(drawn, SIDE), SIDE // 4)
    flesh, rest, behind = (
        mask * scaled(blur_within(gap, resize(mask * mask, SIDE // 4) + 1e-3, 2.5), mask)
        for mask in (parts.flesh, (parts.person - parts.flesh).clamp(min=0.0), 1 - parts.person)
    )
    return (drawn + scaled(share * (flesh + rest + behind), drawn)).clamp(0.0, 1.0)


def _shapes(parts: Parts) -> Tensor:
    """[B, 2, SIDE, SIDE]: the person and their flesh, with smooth edges that are equally soft all round."""
    return blur(ramp(blur(torch.cat([parts.person, parts.flesh], 1), 2), 0.45, 0.55), 1.4)
