"""The plan of a drawing: what colour skin and hair will be, and how light each place."""

from typing import NamedTuple

from torch import Tensor

from polystyle.model.strokes.maps import blur, blur_within, hue, luma, mean_in, mix, ramp, spread_in
from polystyle.model.strokes.P import p
from polystyle.model.strokes.sitter import Parts
from polystyle.model.strokes.source import Source

DEEP_SKIN = (1.36, 0.9, 0.6)  # its hue. A photo's own is partly its white balance


class Colour(NamedTuple):
    level: Tensor  # [B, 1, 1, 1]: luma
    hue: Tensor  # [B, 3, 1, 1]


class Plan(NamedTuple):
    skin: Colour
    hair: Colour
    lips: Tensor  # their hue
    own: Tensor  # [B, 1, 1, 1]: how far those are the sitter's own
    deepened: Tensor  # [B, 1, 1, 1]: the luma that the skin has lost to the sitter's depth
    sought: (
        Tensor  # [B, 1, SIDE, SIDE]: the luma that patches are chosen by, in the reference's levels
    )
    final: Tensor  # the same, in the drawing's


def plan(
    source: Source, photo: Tensor, parts: Parts, draft: Tensor, *,
    depth: Tensor, own: Tensor, lighting: Tensor, lit: Tensor, drafted: Tensor,
) -> Plan:  # fmt: skip
    """`own` is 0 for the reference's colours and 1 for the sitter's `depth` of skin and their hair.

    `lighting` is the reference's luma laid on the sitter, which counts where it is `lit`. The generator's
    `draft` gives the share `drafted` of the lines.
    """
    palette, grey = source.palette, luma(photo)
    means, colourful, painted = (
        palette.means,
        palette.colourful,
        1 - source.reference.traits["sculpture"],
    )
    masks = {"skin": parts.skin * (0.3 + parts.face), "hair": parts.hair, "clothes": parts.clothes}
    masks = {name: one * one for name, one in masks.items()}
    theirs = {name: mean_in(photo, one) for name, one in masks.items()}
    usual = {name: luma(means[name]) for name in masks}
    gains = {
        name: (palette.spreads[name].clamp(min=0.04) / spread_in(grey, one)).clamp(0.3, 1.8)
        for name, one in masks.items()
    }

    # Stone and metal have one colour for everyone. A dark painting lightens for a light sitter.
    own, depth = own * painted, own * painted * depth
    light = usual["skin"] + p("lift", 0.7) * own * (0.72 - usual["skin"]).clamp(min=0)
    deepened = light * depth * mix(p("mono", 0.28), p("deep", 0.43), colourful)
    deep = mix(hue(theirs["skin"]), photo.new_tensor(DEEP_SKIN)[:, None, None], 0.6)
    skin = Colour(
        light - deepened, mix(hue(means["skin"]), deep, p("shue", 0.8) * colourful * depth)
    )
    white = luma(palette.lightest).maximum(light)
    black = mix(
        palette.darkest, palette.darkest.clamp(max=0.06), painted * mix(0.2, 0.9, colourful)
    )
    fair = mix(black, white, (luma(theirs["hair"]) / 0.8).clamp(0.1, 0.9))
    hair = Colour(
        mix(usual["hair"], fair, p("hairown", 0.9) * own),
        mix(hue(means["hair"]), hue(theirs["hair"]), p("hairhue", 0.85) * own * colourful),
    )
    # A pale mouth in a deep face would be a caricature, so lips are always reckoned from the skin.
    painted_lips, own_lips = (
        hue(means["lips"]) / hue(means["skin"]),
        hue(mean_in(photo, parts.lips**2)) / hue(theirs["skin"]),
    )
    lips = skin.hue * mix(
        own_lips, painted_lips, 0.5 * (1 - depth) * ramp(painted_lips[:, :1], 1, 1.05)
    )

    # Whatever the skin's contrast, pupils, lashes and frames reach the reference's darkest.
    middle = luma(theirs["skin"]) + 1e-3
    pupils = mean_in(grey, (parts.eyes + 0.02 * parts.brows) * (-10 * grey / middle).exp()).minimum(
        0.5 * middle
    )
    darkness = ((middle - grey) / (middle - pupils)).clamp(0.0, 1.1).square()
    darkness = darkness * mix(0.3, 1, painted) * (1 - 0.6 * parts.skin * (1 - parts.glasses))
    relit = blur(lit * (lighting - usual["skin"] - gains["skin"] * (grey - middle)), 8) / (
        blur(lit, 8) + 0.2
    )
    enamel = parts.teeth * ramp(
        grey / (mean_in(grey, parts.teeth.square() * grey.square()) + 1e-3), 0.5, 0.95
    )
    drafted = drafted * (1 - 0.6 * blur(parts.teeth, 1))
    clothes, around = parts.clothes, parts.person + 0.01
    drafted_lines = luma(draft) - blur_within(luma(draft), around, 6)
    dressed = usual["clothes"] + gains["clothes"] * (grey - luma(theirs["clothes"]))

    def levels(
        skin_level: Tensor, skin_gain: Tensor, hair_level: Tensor, hair_gain: Tensor
    ) -> Tensor:
        short = (skin_level - skin_gain * (middle - pupils) - black).clamp(min=0)
        flesh = (
            skin_level * (1 + p("relit", 0.7) * relit / (usual["skin"] + 0.01))
            + skin_gain * (grey - middle)
            - darkness * short
        )
        bright = mix(white, skin_level, 0.4) - flesh
        flesh = flesh + p("teeth", 0.8) * enamel * bright.clamp(min=0.0)
        locks = hair_level + hair_gain * (grey - luma(theirs["hair"]))
        total = parts.flesh * flesh + (parts.hair + 1e-3) * locks + clothes * dressed
        total = (
            (total / (parts.flesh + parts.hair + clothes + 1e-3))
            .maximum(black - 0.02)
            .minimum(white + 0.04)
        )
        return total + drafted * (drafted_lines - total + blur_within(total, around, 6))

    # Deep skin is modelled by its highlights, so it keeps the photo's contrast.
    sheen = mix(gains["skin"], gains["skin"].clamp(min=0.9), depth * mix(0.5, 1, colourful))
    return Plan(
        skin, hair, lips, own, deepened,
        levels(usual["skin"] - p("denser", 0.8) * palette.on_paper * deepened, gains["skin"], mix(usual["hair"], hair.level, 0.3), gains["hair"]),
        levels(skin.level, sheen, hair.level, gains["hair"].clamp(min=p("hgain", 0.6))),
    )  # fmt: skip
