"""What a user asks of a drawing: a style or a blend, the controls, and which part of the picture."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from logging import getLogger
from typing import NamedTuple, TypedDict

from polystyle.components.drawing import regions
from polystyle.components.media.pictures import name_key
from polystyle.model.errors import UsageError
from polystyle.model.latent import directions
from polystyle.model.strokes.reference import LARGEST, too_small
from polystyle.model.styles.controls import Controls
from polystyle.model.stylizer import Mixture, Stylizer

log = getLogger(__name__)
MAX_BLEND_LENGTH, LARGEST_EDIT, SMALLEST = 1000, 5, 128
PHOTO, REGIONS = "none", "regions"  # the style that is none, and the name of a picture of regions


class DrawingKeywords(TypedDict, total=False):
    """The fields of `Options`, as the Python API takes them."""

    strength: float
    likeness: float
    keep_colour: float | None
    shape: float | None
    size: int | None
    strokes: bool | None
    keep_background: bool
    aligned: bool
    whole: bool
    scene: bool
    face: int | None
    edit: Mapping[str, float]
    regions: Mapping[str, str]
    structure: float | None
    colour: float | None
    rows: Sequence[float] | None


@dataclass(frozen=True)
class Options(Controls):
    keep_background: bool = False
    aligned: bool = False
    whole: bool = False
    scene: bool = False
    face: int | None = None  # counted from the left, from 1
    edit: Mapping[str, float] = field(default_factory=dict)  # amounts, by direction
    regions: Mapping[str, str] = field(default_factory=dict)  # styles, by region or mask file
    # A fused model's weights: for its structure sites, its colour sites, or each site.
    structure: float | None = None
    colour: float | None = None
    rows: Sequence[float] | None = None
    size: int | None = None  # of the result's long side
    strokes: bool | None = None  # None: if the model has them

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scene and not self.whole:
            raise UsageError("--scene draws the whole picture, so give --whole too.")
        if self.scene and self.keep_background:
            raise UsageError("--scene redraws the background. Leave out --keep-background.")
        if self.size is not None and not (
            type(self.size) is int and SMALLEST <= self.size <= LARGEST
        ):
            raise UsageError(
                f"--size is a whole number from {SMALLEST} to {LARGEST}, so it cannot be {self.size}."
            )
        if self.face is not None and self.face < 1:
            raise UsageError("Faces are counted from the left, starting at 1.")
        for name, amount in self.edit.items():
            if not abs(amount) <= LARGEST_EDIT:
                raise UsageError(
                    f"An edit runs from -{LARGEST_EDIT} to {LARGEST_EDIT}, so {name} cannot be {amount}."
                )
        if self.rows is not None and (self.structure, self.colour) != (None, None):
            raise UsageError("--rows gives every weight. Leave out --structure and --colour.")
        for weight in (self.structure, self.colour, *(self.rows or ())):
            if not 0 <= (weight or 0) <= 1:
                raise UsageError(
                    f"Structure, colour and rows run from 0 to 1, so none can be {weight}."
                )
        if self.regions and self.shape:
            raise UsageError(
                "Each style would move the face its own way. Leave out --shape or --region."
            )
        if len(self.regions) > regions.MOST_REGIONS:
            raise UsageError(f"That is over the limit of {regions.MOST_REGIONS} regions.")

    @property
    def steers(self) -> bool:
        return any(one is not None for one in (self.structure, self.colour, self.rows))

    def uses_strokes(self, stylizer: Stylizer) -> bool:
        return bool(stylizer.references) and self.strokes is not False

    def check_for(self, stylizer: Stylizer) -> None:
        if self.strokes and not stylizer.references:
            raise UsageError(
                "This model holds no references to take strokes from. Train it with --set strokes=true."
            )
        strokes = self.uses_strokes(stylizer)
        asked = {"--likeness": self.likeness != 1, "--shape": self.shape} if not strokes else {}
        for flag in (flag for flag, given in (asked | {"--scene": self.scene}).items() if given):
            if not stylizer.uses_detail:
                raise UsageError(f"{flag} needs a model that was trained with the likeness recipe.")
        if self.shape and "shape" not in stylizer.control_names(strokes):
            raise UsageError("This model holds no face shapes. Train it again to use --shape.")
        stylizer.backbone.require_plain_weights(bool(self.edit) and stylizer.uses_detail, "edit")
        for name in self.edit:
            directions.find(stylizer.backbone, name)
        if self.steers and not stylizer.backbone.extrinsic:
            raise UsageError(
                "--structure, --colour and --rows need a model from `polystyle fuse`. For the photo's "
                "own colours, use --keep-colour."
            )
        sites = stylizer.backbone.generator.spec.w_rows
        if self.rows is not None and len(self.rows) != sites:
            raise UsageError(f"--rows takes {sites} weights for this model, not {len(self.rows)}.")


def parse_edits(texts: Sequence[str]) -> dict[str, float]:
    """From `smile=1.5`, or `smile` for an amount of 1."""
    edits: dict[str, float] = {}
    for text in texts:
        name, equals, amount = (part.strip() for part in text.replace(":", "=").partition("="))
        try:
            edits[name] = edits.get(name, 0) + float(amount if equals else 1)
        except ValueError:
            raise UsageError(
                f"--direction takes a name and a number, such as smile=1.5, not '{text}'."
            ) from None
    return edits


def parse_rows(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [*map(float, text.strip("[] ").replace(",", " ").split())]
    except ValueError:
        raise UsageError(
            f"--rows takes numbers, such as 0,0,0.5,1, not '{str(text)[:200]}'."
        ) from None


class Style(NamedTuple):
    name: str  # as the model spells it, or the blend as it was given
    stem: str  # for a file
    mixture: Mixture
    # Drawn over it in turn, each in its own style or else as the photo.
    patches: tuple[tuple[regions.Region, Mixture | None], ...] = ()
    bare: bool = False  # only the patches are drawn

    @property
    def of_the_background(self) -> Mixture | None:
        own = [mixture for region, mixture in self.patches if region in ("surround", "background")]
        return [None if self.bare else self.mixture, *own][-1]


def styles_for(stylizer: Stylizer, asked: Sequence[str] | None, options: Options) -> list[Style]:
    """What to draw: a picture for each style, or one of regions that name their own."""
    options.check_for(stylizer)

    def named(texts: Sequence[str] | None) -> list[Style]:
        found = styles_named(stylizer, texts)
        if options.size and options.uses_strokes(stylizer) and not options.whole:
            for one in found:
                _notice_small_references(one, options.size)
        return [one._replace(mixture=_as_asked(stylizer, one.mixture, options)) for one in found]

    patches = [
        (
            regions.find(region, stylizer.prior.faces),
            None if style.casefold() == PHOTO else named([style])[0].mixture,
        )
        for region, style in options.regions.items()
    ]
    patches.sort(key=lambda patch: regions.rank(patch[0]))
    drawn = [(region, mixture) for region, mixture in patches if mixture]
    if "background" in (region for region, _ in drawn) and options.whole and not options.scene:
        raise UsageError("To draw a whole picture's background, give --scene too.")
    if drawn and not asked:
        return [Style(REGIONS, REGIONS, drawn[0][1], tuple(patches), bare=True)]
    return [one._replace(patches=tuple(patches)) for one in named(asked)]


def _notice_small_references(style: Style, size: int) -> None:
    if too_small(head := min(float(one.head) for one, _ in style.mixture.references), size):
        log.warning(
            "The reference of '%s' is only %.0f px across the head, so at --size %d its strokes are "
            "enlarged and soft. Train on a larger copy of it.", style.name, head, size,
        )  # fmt: skip


def _as_asked(stylizer: Stylizer, style: Mixture, options: Options) -> Mixture:
    weights = style.weights
    if not (options.steers and (path := stylizer.backbone.extrinsic)):
        return style if options.uses_strokes(stylizer) else Mixture(weights)
    rows, split = stylizer.named(weights)["fuse.rows"].clone(), path.spec.split
    given = {(0, split): options.structure, (split, None): options.colour, (0, None): options.rows}
    for sites, weight in given.items():
        if weight is not None:
            rows[0, slice(*sites)] = rows.new_tensor(weight)
    return Mixture(stylizer.with_rows(weights, rows))


def styles_named(stylizer: Stylizer, asked: Sequence[str] | None) -> list[Style]:
    """Each of these styles or blends, or else all the model's styles."""
    rows, styles = {name_key(name): row for row, name in enumerate(stylizer.names)}, []
    for text in asked or stylizer.names:
        parts = _parts(text, rows, stylizer.names)
        total = sum(share for _, share in parts)
        shares = {row: sum(s for own, s in parts if own == row) / total for row, _ in parts}
        mixture = stylizer.mixture(shares)
        if name_key(text) in rows:
            styles.append(Style(name := stylizer.names[parts[0][0]], name, mixture))
        else:  # Windows allows no colon in a file's name
            stem = "+".join(f"{stylizer.names[row]}-{share / total:.3g}" for row, share in parts)
            styles.append(Style(text, stem, mixture))
    return styles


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
    raise UsageError(
        f"The model has no style '{text[:200]}'. {hint} A blend reads like ink:0.7+oil:0.3."
    )
