"""The one drawing request, which the command line, the API, the studio and the service all fill in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from .errors import UsageError

RANGES = {"strength": 1, "likeness": 2, "keep_colour": 1, "shape": 1}  # the controls, each from 0
SMALLEST, SIZE, LARGEST = 128, 512, 2048  # of a drawing. With strokes it is usually SIZE
MIN_SIZE = 64  # the pixels across a head that can be drawn well
TIGHTEST, WIDEST = 0.6, 1.6
FORMATS = {"png": "png", "jpg": "jpg", "jpeg": "jpg", "webp": "webp"}  # and their suffixes
# Where two overlap, the later one shows. `model/faces/regions.py` says what each holds.
REGION_NAMES = (
    "surround", "person", "background", "clothes", "hair", "skin", "face", "eyes", "mouth", "hat",
    "neck", "ears", "nose", "brows", "lips", "glasses", "beard", "cover",
)  # fmt: skip
LARGEST_EDIT, MOST_REGIONS, MOST_FACES = 5, 32, 300


class DrawingKeywords(TypedDict, total=False):
    """The fields of a `DrawingRequest`, as the Python API takes them."""

    strength: float
    likeness: float
    keep_colour: float | None
    shape: float | None
    size: int | None
    format: str | None
    transparent: bool
    crop: float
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
class DrawingRequest:
    strength: float = 1
    likeness: float = 1
    keep_colour: float | None = None  # None for the usual amount
    shape: float | None = None
    size: int | None = None  # of the result's long side
    format: str | None = None
    transparent: bool = False
    crop: float = 1  # the side of what is shown, over an aligned face's
    strokes: bool | None = None  # None: if the model has them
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

    def __post_init__(self) -> None:
        self._check_values()
        clashes = {
            "--scene draws the whole picture, so give --whole too.": self.scene and not self.whole,
            "--scene redraws the background. Leave out --keep-background.":
                self.scene and self.keep_background,
            "--transparent leaves no background. Leave out --scene and --keep-background.":
                self.transparent and (self.scene or self.keep_background),
            "A JPEG cannot be transparent. Give --format png or webp.":
                self.transparent and self.suffix == ".jpg",
            "--whole keeps all of the picture. Leave out --crop.": self.whole and self.crop != 1,
            "--rows gives every weight. Leave out --structure and --colour.":
                self.rows is not None and (self.structure, self.colour) != (None, None),
            "Each style would move the face its own way. Leave out --shape or --region.":
                self.regions and self.shape,
        }  # fmt: skip
        for message in (message for message, clash in clashes.items() if clash):
            raise UsageError(message)

    def _check_values(self) -> None:
        for name, highest in RANGES.items():
            if not 0 <= (value := getattr(self, name) or 0) <= highest:
                raise UsageError(f"{name} runs from 0 to {highest}, so it cannot be {value}.")
        if self.size is not None and not (
            type(self.size) is int and SMALLEST <= self.size <= LARGEST
        ):
            raise UsageError(
                f"--size is a whole number from {SMALLEST} to {LARGEST}, so it cannot be {self.size}."
            )
        if self.format is not None and not self.suffix:
            raise UsageError(f"--format is png, jpg or webp, so it cannot be '{self.format[:20]}'.")
        if not TIGHTEST <= self.crop <= WIDEST:
            raise UsageError(
                f"--crop runs from {TIGHTEST} to {WIDEST}, so it cannot be {self.crop}."
            )
        if self.face is not None and self.face < 1:
            raise UsageError("Faces are counted from the left, starting at 1.")
        for name, amount in self.edit.items():
            if not abs(amount) <= LARGEST_EDIT:
                raise UsageError(
                    f"An edit runs from -{LARGEST_EDIT} to {LARGEST_EDIT}, so {name} cannot be {amount}."
                )
        for weight in (self.structure, self.colour, *(self.rows or ())):
            if not 0 <= (weight or 0) <= 1:
                raise UsageError(
                    f"Structure, colour and rows run from 0 to 1, so none can be {weight}."
                )
        if len(self.regions) > MOST_REGIONS:
            raise UsageError(f"That is over the limit of {MOST_REGIONS} regions.")

    @property
    def suffix(self) -> str:
        """Of a still picture's file."""
        known = FORMATS.get("png" if self.format is None else self.format.lower().lstrip("."))
        return f".{known}" if known else ""

    @property
    def steers(self) -> bool:
        return any(one is not None for one in (self.structure, self.colour, self.rows))

    def controls(self, strokes: bool) -> dict[str, float]:
        """With strokes, a drawing usually has the person's depth of skin and a cartoon's proportions.

        A head that goes back on its own neck keeps its proportions.
        """
        given = {name: getattr(self, name) for name in RANGES}
        given |= {"shape": self.shape or 0} if self.whole else {}
        return {name: float(0.5 * strokes if one is None else one) for name, one in given.items()}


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


def parse_regions(texts: Sequence[str]) -> dict[str, str]:
    """From `hair=ink`. Either side may hold an equals sign of its own."""
    found: dict[str, str] = {}
    for text in texts:
        if "=" not in text:
            raise UsageError(f"--region takes REGION=STYLE, such as hair=ink, not '{text[:200]}'.")
        cuts = [
            (text[:n].strip(), text[n + 1 :].strip()) for n, c in enumerate(text[:500]) if c == "="
        ]
        # A region's name is never looked for as a file: a service's callers must learn nothing of those.
        masks = (
            cut
            for cut in cuts[1:]
            if cuts[0][0].casefold() not in REGION_NAMES and _is_file(cut[0])
        )
        region, style = next(masks, text.split("=", 1))
        if found.setdefault(region.strip(), style.strip()) != style.strip():
            raise UsageError(
                f"The region {region} is given two styles. For a blend, write ink+oil."
            )
    return found


def named_regions(texts: Sequence[str]) -> dict[str, str]:
    """For a server, where a mask's name would be that of one of its own files."""
    for region in (text.partition("=")[0].strip() for text in texts):
        if region.casefold() not in REGION_NAMES:
            raise UsageError(
                f"There is no region '{region[:100]}'. Give one of {', '.join(REGION_NAMES)}."
            )
    return parse_regions(texts)


def _is_file(text: str) -> bool:
    return len(text.encode(errors="replace")) < 256 and Path(text).is_file()
