"""The plan of a drawing: what colour skin and hair will be, and how light each place."""

from typing import NamedTuple

from torch import Tensor

from polystyle.model.ops.maps import blur, blur_within, hue, luma, mean_in, mix, ramp, spread_in
from polystyle.model.strokes.palette import Palette
from polystyle.model.strokes.pose import Pose

# Their hues. A photo's own is partly its white balance.
LIGHT_SKIN, DEEP_SKIN = (1.15, 0.96, 0.82), (1.36, 0.9, 0.6)
# The share of its luma that the deepest skin loses: in one colour, and in many.
DEEPENING = (0.265, 0.395)


class Colour(NamedTuple):
    level: Tensor  # [B, 1, 1, 1]: luma
    hue: Tensor  # [B, 3, 1, 1]


class Colours(NamedTuple):
    """Single values are [B, 1, 1, 1]."""

    skin: Colour
    hair: Colour
    lips: Tensor  # their hue
    black: Tensor  # the range of luma
    white: Tensor
    own: Tensor  # how far they are the person's own
    depth: Tensor  # how much of the person's depth of skin shows
    deepened: Tensor  # the luma that the skin has lost by it


class TonePlan(NamedTuple):
    """Luma [B, 1, SIDE, SIDE]."""

    sought: Tensor  # in the reference's levels, for choosing patches by
    final: Tensor  # in the drawing's


def colours_for(palette: Palette, pose: Pose, own: Tensor, painted: Tensor) -> Colours:
    """`own` is 0 for the reference's colours and 1 for the person's. Stone or metal is not `painted`."""
    means, colourful, photo = palette.means, palette.colourful, pose.photo
    own, depth = own * painted, own * painted * pose.depth
    own_skin, own_hair, own_lips = (
        mean_in(photo, part.square())
        for part in (pose.parts.main_skin, pose.parts.hair, pose.parts.lips)
    )
    # A dark painting lightens for a light face, and every painting darkens for a dark one.
    usual = luma(means["skin"])
    light = usual + 0.85 * own * (0.72 - usual).clamp(min=0.0)
    deepened = light * depth * mix(*DEEPENING, colourful)
    pale, deep = (photo.new_tensor(one)[:, None, None] for one in (LIGHT_SKIN, DEEP_SKIN))
    pale = mix(hue(means["skin"]), pale, colourful * (1 - usual / (light + 1e-3)).clamp(min=0.0))
    skin = Colour(
        light - deepened, mix(pale, mix(hue(own_skin), deep, 0.6), 0.8 * colourful * depth)
    )

    black = mix(
        palette.darkest, palette.darkest.clamp(max=0.06), painted * mix(0.2, 0.9, colourful)
    )
    black = black * (1 - 0.2 * palette.on_paper)  # thin lines look lighter than they are
    white, usual = palette.lightest.maximum(light), luma(means["hair"])
    level = mix(black, white, (luma(own_hair) / 0.8).clamp(0.1, 0.9))
    level = mix(usual, level, 0.72 * own * (1 - 0.3 * palette.on_paper))
    # Dark hair's hue says little of how the artist would paint fair hair.
    tint = mix(hue(means["hair"]), palette.hue_at(level), ramp(level - usual, 0.05, 0.3))
    hair = Colour(level, mix(tint, hue(own_hair), 0.6 * own * colourful))

    # A pale mouth in a deep face would be a caricature, so lips are reckoned from the skin.
    theirs, ours = hue(means["lips"]) / hue(means["skin"]), hue(own_lips) / hue(own_skin)
    redder = mix(ours, theirs, 0.5 * (1 - depth) * ramp(theirs[:, :1], 1, 1.05))
    return Colours(
        skin, hair, skin.hue * mix(redder, 1, 0.3 * depth), black, white, own, depth, deepened
    )


def plan(
    palette: Palette, pose: Pose, colours: Colours, painted: Tensor, drafted: Tensor
) -> TonePlan:
    """The photo's light and shade at the reference's contrast, with a share of the draft's lines."""
    grey, parts = luma(pose.photo), pose.parts
    masks = {"skin": parts.main_skin**2, "hair": parts.hair**2, "clothes": parts.clothes**2}
    middles = {name: mean_in(grey, mask) + 1e-3 for name, mask in masks.items()}
    usual = {name: luma(palette.means[name]) for name in masks}
    gains = {
        name: (palette.spreads[name].clamp(min=0.04) / spread_in(grey, mask)).clamp(0.3, 1.8)
        for name, mask in masks.items()
    }
    shading = {name: grey - middle for name, middle in middles.items()}

    # Whatever the skin's contrast, pupils, lashes and frames reach the darkest, and teeth are light.
    pupils = mean_in(grey, (parts.eyes + 0.02 * parts.brows) * (-10 * grey / middles["skin"]).exp())
    span = middles["skin"] - pupils.minimum(0.5 * middles["skin"])
    softer = mix(0.3, 1, painted) * (1 - 0.6 * (parts.skin + parts.lips) * (1 - parts.glasses))
    darkness = softer * (-shading["skin"] / span).clamp(0.0, 1.1).square()
    enamel = parts.teeth * ramp(
        grey / (mean_in(grey, (parts.teeth * grey).square()) + 1e-3), 0.5, 0.95
    )
    # The reference's broad light comes over where the two faces match.
    unlit = pose.lighting - usual["skin"] - gains["skin"] * shading["skin"]
    relit = blur(pose.skin_on_skin * unlit, 8) / (blur(pose.skin_on_skin, 8) + 0.2)
    relit = 1 + relit / (usual["skin"] + 0.01)
    clothes, around = parts.clothes, parts.person + 0.01
    dressed = clothes * (usual["clothes"] + gains["clothes"] * shading["clothes"])
    # The generator smears teeth, and in a painting it loses strands of hair.
    weak = 0.6 * blur(parts.teeth, 1) + 0.25 * parts.hair * palette.colourful * (1 - palette.flat)
    drafted, draft = drafted * (1 - weak), pose.draft
    lines = draft - blur_within(draft, around, 6)

    def levels(skin: Tensor, skin_gain: Tensor, hair: Tensor, hair_gain: Tensor) -> Tensor:
        flesh = skin * relit + skin_gain * shading["skin"]
        flesh = flesh - darkness * (skin - skin_gain * span - colours.black).clamp(min=0.0)
        pale_lips = (mean_in(flesh, parts.lips.square()) - 0.85 * skin).clamp(min=0.0)
        flesh = flesh - parts.lips * colours.depth * pale_lips
        flesh = flesh + 0.8 * enamel * (mix(colours.white, skin, 0.4) - flesh).clamp(min=0.0)
        total = parts.flesh * flesh + (parts.hair + 1e-3) * (hair + hair_gain * shading["hair"])
        total = (total + dressed) / (parts.flesh + parts.hair + clothes + 1e-3)
        total = total.maximum(colours.black - 0.02).minimum(colours.white + 0.04)
        return total + drafted * (lines - total + blur_within(total, around, 6))

    # On paper, deep skin is sought among the reference's shaded patches.
    shaded = usual["skin"] - 0.6 * palette.on_paper * colours.deepened
    sought = levels(
        shaded, gains["skin"], mix(usual["hair"], colours.hair.level, 0.3), gains["hair"]
    )
    # Deep skin is modelled by its highlights, so it keeps the photo's contrast.
    sheen = mix(
        gains["skin"], gains["skin"].clamp(min=0.9), colours.depth * mix(0.5, 1, palette.colourful)
    )
    lightened = (colours.skin.level + colours.deepened) / (usual["skin"] + 0.01)
    sheen, strands = sheen * lightened.clamp(1.0, 1.5), gains["hair"].clamp(min=0.6)
    return TonePlan(sought, levels(colours.skin.level, sheen, colours.hair.level, strands))
