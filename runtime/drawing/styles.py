"""From the styles, blends and regions that a request names to what is drawn."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from logging import getLogger
from typing import NamedTuple

from ..errors import UnknownStyle, UsageError
from ..media.pictures import name_key
from ..networks import Array, ModelCard, Networks, Shares
from ..request import REGION_NAMES, DrawingRequest
from . import regions
from .enlarging import too_small

log = getLogger(__name__)
MAX_BLEND_LENGTH = 1000
PHOTO, REGIONS = "none", "regions"  # the style that is none, and the name of a picture of regions


class Blend(NamedTuple):
    """A style, or a blend of several, as it was named."""

    name: str  # as the model spells it, or the blend as it was given
    stem: str  # for a file
    shares: Shares


class Mixture(NamedTuple):
    shares: Shares
    weights: Array  # [1, P]

    def towards(self, other: "Mixture", share: float) -> "Mixture":
        shares = Counter({index: (1 - share) * own for index, own in self.shares})
        shares += Counter({index: share * own for index, own in other.shares})
        return Mixture(
            tuple(sorted(shares.items())), self.weights + share * (other.weights - self.weights)
        )


class Style(NamedTuple):
    name: str
    stem: str
    mixture: Mixture
    # Drawn over it in turn, each in its own style or else as the photo.
    patches: tuple[tuple[regions.Region, Mixture | None], ...] = ()
    bare: bool = False  # only the patches are drawn

    @property
    def of_the_background(self) -> Mixture | None:
        own = [mixture for region, mixture in self.patches if region in ("surround", "background")]
        return [None if self.bare else self.mixture, *own][-1]


def uses_strokes(card: ModelCard, request: DrawingRequest) -> bool:
    return card.strokes and request.strokes is not False


def styles_for(
    networks: Networks, asked: Sequence[str] | None, request: DrawingRequest
) -> list[Style]:
    """A picture for each style, or one of regions that name their own."""
    _check(card := networks.card, request)
    networks.check_edit(request.edit)

    def named(texts: Sequence[str] | None) -> list[Style]:
        blends = blends_named(card.styles, texts, card.former_names)
        return [
            Style(one.name, one.stem, _mixture(networks, one.shares, request)) for one in blends
        ]

    patches = [
        (
            regions.find(region, card.faces),
            None if style.casefold() == PHOTO else named([style])[0].mixture,
        )
        for region, style in request.regions.items()
    ]
    patches.sort(key=lambda patch: regions.rank(patch[0]))
    drawn = [(region, mixture) for region, mixture in patches if mixture]
    if "background" in (region for region, _ in drawn):
        if request.transparent:
            raise UsageError("--transparent leaves no background, so it cannot have a style.")
        if request.whole and not request.scene:
            raise UsageError("To draw a whole picture's background, give --scene too.")
    if drawn and not asked:
        return [Style(REGIONS, REGIONS, drawn[0][1], tuple(patches), bare=True)]
    return [one._replace(patches=tuple(patches)) for one in named(asked)]


def notice_small_references(
    card: ModelCard, styles: Sequence[Style], request: DrawingRequest
) -> None:
    for style in styles if uses_strokes(card, request) and not request.whole else ():
        head = min(card.heads[index] for index, _ in style.mixture.shares)
        if request.size and too_small(head, request.size):
            log.warning(
                "The reference of '%s' is only %.0f px across the head, so at --size %d its strokes are "
                "enlarged and soft. Train on a larger copy of it.", style.name, head, request.size,
            )  # fmt: skip


def _check(card: ModelCard, request: DrawingRequest) -> None:
    if request.strokes and not card.strokes:
        raise UsageError(
            "This model holds no references to take strokes from. Train it with --set strokes=true."
        )
    strokes = uses_strokes(card, request)
    asked = (
        {}
        if strokes
        else {
            "--likeness": request.likeness != 1,
            "--shape": request.shape,
            "--scene": request.scene and not card.faces,
        }
    )
    for flag in (flag for flag, given in asked.items() if given):
        if not card.uses_detail:
            raise UsageError(f"{flag} needs a model that was trained with the likeness recipe.")
    if request.shape and not strokes and "shape" not in card.places:
        raise UsageError("This model holds no face shapes. Train it again to use --shape.")
    if not card.faces and (request.transparent or request.crop != 1):
        raise UsageError("This model draws no faces, so it cannot take --transparent or --crop.")
    masked = {
        "--whole": request.whole,
        "--transparent": request.transparent,
        "--keep-background": request.keep_background,
        "A --crop above 1": request.crop > 1,
        "A named --region": any(name.casefold() in REGION_NAMES for name in request.regions),
    }
    for flag in (
        flag for flag, given in masked.items() if given and card.faces and not card.parses
    ):
        raise UsageError(
            f"{flag} needs a face network. This model is for commercial use and has none of its own, "
            "so the bundled one is barred. `polystyle prior train-all` makes a prior that has one."
        )
    if request.steers and card.split is None:
        raise UsageError(
            "--structure, --colour and --rows need a model from `polystyle fuse`. For the photo's "
            "own colours, use --keep-colour."
        )
    if request.rows is not None and len(request.rows) != (
        sites := len(range(*card.places["fuse.rows"]))
    ):
        raise UsageError(f"--rows takes {sites} weights for this model, not {len(request.rows)}.")


def _mixture(networks: Networks, shares: Shares, request: DrawingRequest) -> Mixture:
    each = [share * networks.weights(index) for index, share in shares]
    weights, split = sum(each[1:], each[0]), networks.card.split
    if request.steers:
        rows = weights[0, slice(*networks.card.places["fuse.rows"])]
        given = {
            (0, split): request.structure,
            (split, None): request.colour,
            (0, None): request.rows,
        }
        for sites, weight in given.items():
            if weight is not None:
                rows[slice(*sites)] = weight
    return Mixture(shares, weights)


def blends_named(
    names: Sequence[str], asked: Sequence[str] | None, former_names: Mapping[str, str]
) -> list[Blend]:
    """Each of these styles or blends, or else all of a model's `names`.

    A style that is asked for by a former name answers under it.
    """
    spelt = {name_key(name): name for name in (*former_names, *names)}
    rows, blends = {name_key(name): row for row, name in enumerate(names)}, []
    rows |= {name_key(old): rows[name_key(name)] for old, name in former_names.items()}
    for text in asked or names:
        parts = _parts(text, rows, names)
        total = sum(share for _, share in parts)
        summed = {row: sum(s for own, s in parts if own == row) / total for row, _ in parts}
        shares = tuple((row, share) for row, share in sorted(summed.items()) if share)
        if name_key(text) in rows:
            blends.append(Blend(name := spelt[name_key(text)], name, shares))
        else:  # Windows allows no colon in a file's name
            stem = "+".join(f"{names[row]}-{share / total:.3g}" for row, share in parts)
            blends.append(Blend(text, stem, shares))
    return blends


def _parts(text: str, rows: dict[str, int], names: Sequence[str]) -> list[tuple[int, float]]:
    """The rows and shares in `ink:0.7+oil:0.3`. A style's own name may hold `+` or `:`."""
    if name_key(text) in rows:
        return [(rows[name_key(text)], 1)]
    known = "|".join(re.escape(key) for key in sorted(rows, key=len, reverse=True))
    part = re.compile(rf"\s*({known})\s*(?::\s*([0-9]{{1,6}}\.?[0-9]*|\.[0-9]+)%?)?\s*(\+|\Z)")
    rest, parts = name_key(text), []
    while len(text) <= MAX_BLEND_LENGTH and (found := part.match(rest)):
        parts.append((rows[found[1]], found[2]))
        if not found[3]:
            shares = [float(share or 1) for _, share in parts]
            if sum(shares) and len({share is None for _, share in parts}) == 1:
                return [(row, share) for (row, _), share in zip(parts, shares, strict=True)]
            raise UsageError(f"In '{text}', give each style a share above 0, or give none a share.")
        rest = rest[found.end() :]
    near = [name for name in names if name_key(text) in name_key(name) or name_key(name) in rest]
    quoted = ", ".join(f"'{name}'" for name in (near if len(near) == 1 else names))
    hint = f"Did you mean {quoted}?" if len(near) == 1 else f"It has: {quoted}."
    raise UnknownStyle(
        f"The model has no style '{text[:200]}'. {hint} A blend reads like ink:0.7+oil:0.3."
    )
