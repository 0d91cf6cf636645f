"""From the reference's patches to a portrait: the sitter's own colours, and their features made clean."""

import torch
from torch import Tensor

from polystyle.model.pixels import repeated, resize
from polystyle.model.strokes.maps import (
    blur,
    blur_within,
    border_of,
    doubled,
    hue,
    luma,
    mean_in,
    mix,
    ramp,
    scaled,
)
from polystyle.model.strokes.P import p
from polystyle.model.strokes.reference import SIZE
from polystyle.model.strokes.search import SIDE
from polystyle.model.strokes.sitter import Parts
from polystyle.model.strokes.source import Source, hue_at
from polystyle.model.strokes.tones import Colour, Plan


def recoloured(
    patches: Tensor, came_from: Tensor, source: Source, parts: Parts, plan: Plan
) -> tuple[Tensor, Tensor]:
    """Paint [B, 3, SIZE, SIZE] to its luma and hue, with skin and hair moved to the plan's colours.

    Each stroke keeps its difference from its part's mean, unless it strayed in from another part:
    `came_from` is the source's parts, laid out as the paint.
    """
    grey, hues, small = luma(patches), hue(patches), resize(patches, SIDE)
    level, tint, palette = grey, hues, source.palette
    # A flat style's outlines would come out jagged, so they are cleared here and drawn afresh.
    kept = 1 - palette.flat * ramp(
        border_of(blur(_shapes(parts), 2)).amax(1, keepdim=True), 0.15, 0.5
    )
    lines = 1.3 * (grey - blur(grey, 2.5)).clamp(max=0.0) * scaled(kept, grey)
    for name, pure, whole, own, wanted in zip(
        ("clothes", "hair", "skin"),
        (parts.clothes, parts.hair, parts.skin * (0.3 + parts.face)),
        (1 - parts.hair - parts.flesh, parts.hair + parts.flesh, parts.flesh),
        came_from.split(1, 1)[::-1],
        (None, plan.hair, plan.skin),
        strict=True,
    ):
        found = mean_in(small, pure * pure * (own * kept + 0.02))
        wanted = wanted or Colour(luma(found), hue(found))
        own = ramp(own, 0.3, 0.9) * kept
        share, own = scaled(torch.cat([ramp(whole, 0.25, 0.75), own], 1), patches).split(1, 1)
        own = own + (1 - own) * p("stray", 0.4) * (1 - palette.flat)
        variety = hues - hue(found)
        own = own * (
            1 - palette.flat * ramp((variety * grey).abs().sum(1, keepdim=True), 0.15, 0.3)
        )
        furthest = p("lim", 5) * palette.spreads[name] + 0.02
        strokes = mix(lines, furthest * ((grey - luma(found)) / furthest).tanh(), own)
        # The further a colour is moved, the less its variety of hues still fits it.
        moved = (wanted.hue - hue(found)).abs().sum(1, keepdim=True)
        fitting = ((luma(found) + 0.03) / (wanted.level + 0.03)).clamp(max=1.0) / (
            1 + p("fit", 1) * moved
        )
        level = mix(level, (wanted.level + strokes).clamp(min=0.01), share)
        tint = mix(tint, wanted.hue + variety * (fitting * own), share)
    return level, tint


def _shapes(parts: Parts) -> Tensor:
    """[B, 2, SIDE, SIDE]: the person and their flesh, with smooth edges that are equally soft everywhere."""
    return blur(ramp(blur(torch.cat([parts.person, parts.flesh], 1), 2), 0.45, 0.55), 1.4)


def outlined(figure: Tensor, source: Source, parts: Parts) -> Tensor:
    """The figure on the reference's backdrop, within a line if the reference has one."""
    palette = source.palette
    shapes = scaled(_shapes(parts), figure)
    inside = mix(
        ramp(scaled(blur(parts.person, 0.7), figure), 0.25, 0.5),
        ramp(shapes[:, :1], 0.4, 0.6),
        palette.flat,
    )
    drawn = mix(source.reference.backdrop, figure, inside)
    ink = (palette.darkest + 0.03) * hue_at(palette.curve, palette.darkest) - 0.03
    return mix(
        drawn,
        0.55 * ink,
        palette.outlined * ramp(border_of(shapes).amax(1, keepdim=True), 0.72, 0.88),
    )


def features_of(parts: Parts, edges: Tensor) -> Tensor:
    """[B, 1, SIDE, SIDE] in 0..1: where patches alone would smear what people look at."""
    eyes = p("eyef", 3.2) * blur(parts.eyes, 2) + 1.6 * blur(parts.teeth, 1.5)
    lines = p("lipf", 0.45) * blur(parts.lips + parts.brows, 1) + edges * (
        p("edgef", 0.25) + p("glassf", 0.6) * parts.glasses
    )
    return (eyes + lines).clamp(0.0, p("feat", 0.9))


def with_features(
    level: Tensor,
    source: Source,
    parts: Parts,
    plan: Plan,
    features: Tensor,
    likeness: Tensor,
    unsure: Tensor,
) -> Tensor:
    """The paint's luma, drawn towards the plan's: in all bands on the features, and in the broad ones elsewhere."""
    looser, closer = likeness.clamp(max=1), (likeness - 1).clamp(min=0)
    face = blur(parts.face, 2)
    shares = torch.cat(
        [
            features.maximum(
                p("hfine", 0.1) * parts.hair + 0.5 * unsure + p("cfine", 0.3) * closer * face
            ),
            features.maximum(
                face * mix(p("base", 0.4) * looser, 0.85, closer)
                + p("hbase", 0.2) * parts.hair
                + 0.5 * unsure
            ).clamp(max=1),
            face * mix(p("low", 0.35) * looser, 0.9, closer)
            + (parts.person - face).clamp(min=0) * (p("hlow", 0.45) + 0.4 * closer),
            ramp(parts.person, 0.3, 0.8),
            parts.skin * (1 - features) * source.palette.on_paper * plan.deepened,
        ],
        1,
    )
    fine, middle, broad, person, shaded = scaled(shares, level).split(1, 1)
    # The reference has few patches whose strands run the sitter's way, so theirs are laid on top.
    strands = (
        p("strands", 0.5)
        * parts.hair.square()
        * (plan.final - blur_within(plan.final, parts.hair + 0.01, 2))
    )
    gap = (doubled(plan.final) - level) * person
    level = level + doubled(strands)
    near, far = blur(gap, 1.2), blur(gap, p("big", 8))
    level = level + fine * (gap - near) + middle * (near - far) + broad * far
    # Overlapping patches cost some contrast.
    near, far = blur(level, 1.5), blur(level, 6)
    level = level + person * (p("sharp", 0.2) * (level - near) + p("mid", 0.35) * (near - far))
    # On paper, depth comes from more strokes, as bold as the reference's own.
    hatching = source.reference.hatching
    bold = hatching.square().mean((2, 3), keepdim=True).sqrt() + 1e-3
    return (
        level
        - (p("hatch", 0.6) * shaded / bold).clamp(max=p("hmax", 0.6))
        * repeated(hatching, SIZE, SIZE)
    ).clamp(0.0, 1.0)


def tinted(
    level: Tensor,
    tint: Tensor,
    patches: Tensor,
    photo: Tensor,
    source: Source,
    parts: Parts,
    plan: Plan,
) -> Tensor:
    """The figure in colour. Lips, eyes and teeth take hues of their own."""
    colourful = source.palette.colourful
    # In one medium, darker means more of it: red chalk does not turn grey.
    curve = source.palette.curve
    tint = mix(hue(patches) + hue_at(curve, level) - hue_at(curve, luma(patches)), tint, colourful)
    eyes = mix(hue(source.palette.lightest), hue(photo), 0.6)
    lips, clear = 0.8 * colourful * parts.lips, colourful * (parts.eyes + parts.teeth).clamp(max=1)
    own = scaled(torch.cat([lips * plan.lips + clear * eyes, lips + clear], 1), level)
    return ((tint * (1 - own[:, 3:]) + own[:, :3]) * (level + 0.03) - 0.03).clamp(0, 1)


def in_photo_colours(drawn: Tensor, photo: Tensor, parts: Parts, share: Tensor) -> Tensor:
    """This share of each part's broad colours becomes the photo's. The strokes stay."""
    masks = [parts.flesh, (parts.person - parts.flesh).clamp(min=0), 1 - parts.person]
    gap = resize(photo - resize(drawn, SIDE), SIDE // 4)
    changes = [
        one * scaled(blur_within(gap, resize(one * one, SIDE // 4) + 1e-3, 2.5), one)
        for one in masks
    ]
    return (drawn + scaled(share * (changes[0] + changes[1] + changes[2]), drawn)).clamp(0, 1)
