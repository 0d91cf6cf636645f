"""The stroke stage from end to end, as tensor operations that export."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from polystyle.model.faces import proportions
from polystyle.model.faces.parsing import yaw
from polystyle.model.pixels import resize
from polystyle.model.strokes import eyes, finishing, search, tones
from polystyle.model.strokes.maps import (
    blur,
    doubled,
    luma,
    mean_in,
    mix,
    places,
    ramp,
    sampled,
    scaled,
    spread_out,
)
from polystyle.model.strokes.P import D, p
from polystyle.model.strokes.search import SIDE
from polystyle.model.strokes.sitter import Parts, Sitter
from polystyle.model.strokes.source import Source, guides_of

EXAGGERATION = 0.7  # the most of a reference's proportions that a face can take and stay itself


class Painting(NamedTuple):
    picture: Tensor  # [B, 3, SIZE, SIZE] in -1..1
    person: Tensor  # [B, 1, SIDE, SIDE] in 0..1, like the next
    features: Tensor  # where it follows the photo and not the patches
    shaped: Tensor  # [B, 2, SIDE, SIDE]: where each of its places lies in the photo
    offsets: Tensor  # the search's result
    mirrored: Tensor  # [B, 1, 1, 1], true where the reference was turned round


def paint(
    source: Source,
    sitter: Sitter,
    draft: Tensor | None,
    controls: Mapping[str, Tensor],
    earlier: Painting | None = None,
    choose: search.Chooser = search.cheapest,
) -> Painting:
    """`draft` is the generator's drawing in -1..1; a preview has none. A video gives its `earlier` frame."""
    likeness, colour, shape = (
        controls[n][:, None, None, None] for n in ("likeness", "keep_colour", "shape")
    )
    reference, here = source.reference, places(SIDE, sitter.maps)
    seen, rating = sitter.traits[:, :, None, None].split(1, 1)
    trust = seen * reference.traits["trust"]

    # Up to half of `shape` passes on only what real faces do not do.
    amount = mix(reference.traits["caricature"] * ramp(shape, 0, 0.5), 1, ramp(shape, 0.5, 1))
    amount = EXAGGERATION * amount * seen * controls["strength"][:, None, None, None]
    shifts = proportions.shifts(sitter.mesh, reference.moves) * amount[:, 0]
    mesh = sitter.mesh + shifts
    shaped = here - resize(spread_out(mesh, shifts, 0.12), SIDE)
    drafted = sitter.maps[:, :3] if draft is None else (resize(draft, SIDE) + 1) / 2
    maps = sampled(torch.cat([drafted, sitter.maps], 1), shaped)

    # References face right. It is the sitter who is mirrored, so that a source needs no work.
    turn = (
        -yaw(mesh)[:, None, None, None] * ramp(yaw(reference.mesh), 0.03, 0.08)[:, None, None, None]
    )
    mirrored = turn > (0.03 if earlier is None else 0.03 + 0.1 * (1 - 2 * earlier.mirrored.float()))
    maps = torch.where(mirrored, maps.flip(3), maps)
    mesh = torch.where(mirrored[:, 0], proportions.mirrored(mesh), mesh)
    drafted, photo, parts = maps[:, :3], maps[:, 3:6], Parts(*maps[:, 6:].split(1, 1))

    at = here + trust * resize(spread_out(mesh, reference.mesh - mesh, 0.15), SIDE)
    alike = trust * (-((yaw(mesh) - yaw(reference.mesh)) / 0.4).square()).exp()[:, None, None, None]
    lighting, their_skin = sampled(torch.cat([source.grey, source.parts[:, :1]], 1), at).split(1, 1)
    both = alike * parts.skin * their_skin * (1 - parts.cover)
    unsure = (1 - trust).maximum(blur(parts.cover, 2))
    plan = tones.plan(
        source, photo, parts, drafted, depth=_depth(rating, photo, parts), own=ramp(colour, 0, 0.5),
        lighting=lighting, lit=both,
        drafted=mix(p("draft", 0.6), 0.9, unsure) * (1 - 0.6 * ramp(likeness, 1, 2)) * float(draft is not None),
    )  # fmt: skip

    edges = _edges(luma(photo), parts)
    own = {"skin": parts.skin, "barred": 0 * parts.person} | {
        n: getattr(parts, n) for n in ("person", "hair", "lips", "eyes")
    }
    weights = _weights(
        source,
        parts,
        edges,
        both * (1 - source.palette.on_paper * ramp(plan.deepened, 0, 0.3) * p("free", 0.8)),
        alike,
        likeness,
    )
    held = earlier.offsets if earlier and earlier.mirrored.equal(mirrored) else None
    offsets = search.search(
        source.levels, guides_of(blur(plan.sought, 0.6), own, at), weights, held, choose
    )

    patches = search.painted(reference.picture, offsets)
    D.update(raw=patches, plan=plan.final * parts.person)
    level, tint = finishing.recoloured(
        patches, search.painted(source.parts, offsets), source, parts, plan
    )
    features = finishing.features_of(parts, edges) * mix(0.6, 1, likeness.clamp(max=1))
    level = finishing.with_features(
        level, source, parts, plan, features, likeness, unsure * parts.person
    )
    figure = finishing.tinted(level, tint, patches, photo, source, parts, plan)
    figure = eyes.laid_in(
        figure,
        photo,
        source,
        mesh,
        parts,
        plan,
        alike * reference.traits["caricature"] * ramp(shape, 0, 0.5) * ramp(likeness, 2, 1),
    )
    drawn = finishing.outlined(figure, source, parts)
    drawn = finishing.in_photo_colours(drawn, photo, parts, ramp(colour, 0.5, 1))
    drawn, person, features = (
        torch.where(mirrored, one.flip(3), one) for one in (drawn, parts.person, features)
    )
    return Painting(2 * drawn - 1, person, features, shaped, offsets, mirrored)


def _depth(rating: Tensor, photo: Tensor, parts: Parts) -> Tensor:
    """From 0 for light skin to 1 for deep. A photo's lightness is largely its lighting, so it counts for less."""
    grey = luma(photo)
    lit = mean_in(grey, (parts.face * parts.skin * (1 - parts.glasses)).square() * grey)
    return mix(ramp(rating, 0.15, 0.8), ramp(lit, 0.68, 0.38).square(), p("photodepth", 0.25))


def _edges(grey: Tensor, parts: Parts) -> Tensor:
    """About 1 on the face's stronger lines."""
    edges = blur((grey - blur(grey, 2.5)).square(), 1.5).sqrt()
    return (edges / (1.7 * mean_in(edges, parts.face) + 1e-3)).clamp(max=1.3) * blur(
        parts.face, 3
    ).maximum(parts.skin)


def _weights(
    source: Source, parts: Parts, edges: Tensor, both: Tensor, alike: Tensor, likeness: Tensor
) -> dict[str, Tensor | float]:
    """How much each of the search's maps counts, at each place."""
    contrast = (0.17 / source.palette.spreads["person"].clamp(min=0.09)).square()
    mouth, tone = (
        blur(parts.teeth, 1),
        contrast * (parts.flesh + p("lhair", 0.6) * parts.hair + p("lcloth", 0.5) * parts.clothes),
    )
    place = blur(both, 1.5) * blur(parts.face, 4) * (1 - mouth) + p("eyeplace", 1) * alike * (
        3 * blur(parts.eyes, 2.5)
    ).clamp(max=1)
    place = p("place", 2) * (p("place0", 0.02) + place)
    return {
        "y": p("y", 1.2) * contrast, "cb": p("cb", 2) * contrast, "cr": p("cb", 2) * contrast, "u": place, "v": place,
        "person": p("wperson", 0.3), "skin": p("wskin", 0.15), "hair": p("whair", 0.15), "lips": 0.06, "eyes": 0.15, "barred": 0.6, "near": p("near", 0.1),
        "shade": p("shade", 0.6) * tone * (1 + 3 * mouth),
        "lines": p("lines", 1.1) * (0.7 * likeness - 0.7).exp() * tone * (1 + p("ledge", 3.5) * edges + 3 * mouth),
    }  # fmt: skip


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
