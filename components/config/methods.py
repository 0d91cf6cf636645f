"""The settings that each method brings with it, those that it reads, and those that it refuses."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any, Literal

from polystyle.components.config.settings import USUAL_MASK, Settings, section_of
from polystyle.model import bundled_networks
from polystyle.model.fistnet.recipe import FUSIONS
from polystyle.model.multistyle import masks
from polystyle.model.multistyle.recipe import FROM_SCRATCH, RECIPES, Recipe, honours
from polystyle.model.prior import PriorCard
from polystyle.model.weights import records
from polystyle.runtime.errors import UsageError

# What a baseline's authors do before fine-tuning, where it is not what the paper does.
_BEFORE_TUNING = {
    "jojogan": {"mix.mask": "jojogan"},
    "mind-the-gap": {"invert.method": "optimise"},
    "oneshot-clip": {"invert.method": "search"},
}
_NOT_READ_BY: dict[str | None, tuple[str, ...]] = {
    "styles": ("teachers", "fuse"),
    "fusion": ("processes", "image_encoder", "strokes", "invert", "mix", "finetune", "library"),
}
METHODS = ("multistyle", "jojogan", "mind-the-gap", "oneshot-clip")


def values_of(recipe: str, head_start: bool = True) -> dict[str, Any]:
    """All that naming a recipe brings with it, on a prior with or without a head start."""
    chosen = RECIPES[recipe]
    own = recipe_values(
        replace(chosen, **FROM_SCRATCH) if chosen.detail and not head_start else chosen
    )
    return (
        own | {"mix.mask": USUAL_MASK, "invert.method": "encoder"} | _BEFORE_TUNING.get(recipe, {})
    )


def recipe_values(recipe: Recipe) -> dict[str, Any]:
    return {f"finetune.{key}": value for key, value in asdict(recipe).items()}


def fusion_values(recipe: str) -> dict[str, Any]:
    return {f"fuse.{key}": value for key, value in asdict(FUSIONS[recipe]).items()}


def with_method(
    method: str | None, preset: str | None, values: Mapping[str, Any]
) -> dict[str, Any]:
    """`values`, with the recipe that `--method` stands for."""
    if method is None:
        return dict(values)
    if method not in METHODS:
        raise UsageError(f"There is no method '{method}'. Choose from {', '.join(METHODS)}.")
    if preset == "fast" and method != "multistyle":
        raise UsageError(
            f"--preset fast hurries the paper's recipe, not {method}. Give one of the two."
        )
    as_in_paper = method == "jojogan" and preset == "paper"
    recipe = values.get("finetune.recipe", "jojogan-paper" if as_in_paper else method)
    if not str(recipe).startswith(
        (method, "paper", "likeness") if method == "multistyle" else method
    ):
        raise UsageError(
            f"finetune.recipe = {recipe} is not --method {method}. Give one of the two."
        )
    return {**values, "finetune.recipe": recipe}


def kind_of(recipe: object, fusion: bool) -> str | None:
    """`fusion`, a baseline's method, or None for our own models."""
    baselines = (method for method in METHODS[1:] if str(recipe).startswith(method))
    return "fusion" if fusion else next(baselines, None)


def has_strokes(choice: Literal["auto"] | bool, recipe: Recipe, card: PriorCard) -> bool:
    able = card.has_face_network or bundled_networks.suits(card)
    return recipe.detail and able if choice == "auto" else choice


def reads(pipeline: str | None, key: str) -> bool:
    return section_of(key) not in _NOT_READ_BY.get(pipeline, ())


def in_effect(settings: Settings, pipeline: str | None = None) -> dict[str, Any]:
    """The settings that can change what this pipeline does, or either, by dotted key."""
    idle = without_effect(settings)
    return {k: v for k, v in settings.flat().items() if k not in idle and reads(pipeline, k)}


def without_effect(settings: Settings) -> set[str]:
    """The keys that the other settings leave nothing to do."""
    recipe, inversion = settings.finetune, settings.invert.method
    idle_if = {
        "processes library.steps": recipe.separate,
        "image_encoder": recipe.paired and inversion != "search",
        "invert.method": recipe.detail,
        "invert.steps": inversion == "encoder",
        "mix.mask mix.draws finetune.vgg": not recipe.paired,
        "finetune.styles_per_update": recipe.independent,
        "finetune.contextual_size finetune.contextual_on": not recipe.contextual_weight,
        # In the paper's recipe, a style that is added to a frozen generator comes out much weaker.
        "library.grow": recipe.recipe == "paper",
        "fuse.identity_weight fuse.norm_weight": settings.fuse.detail,
        "export.float16_tolerance": not settings.export.float16,
    }
    foreign = {f"finetune.{key}" for key in vars(recipe) if not honours(recipe.recipe, key)}
    return foreign | {key for keys, idle in idle_if.items() if idle for key in keys.split()}


def refusals(settings: Settings, card: PriorCard) -> Iterator[str]:
    """Each setting that this prior or this method could not follow."""
    recipe, mask, inversion = settings.finetune, settings.mix.mask, settings.invert.method
    if recipe.detail and not card.has_detail:
        yield (
            f"finetune.recipe 'likeness' needs a detail encoder, which the prior {card.name} lacks. "
            "Add --preset paper."
        )
    elif recipe.detail and not (recipe.generator_rate or card.has_head_start):
        yield (
            f"finetune.generator_rate = 0 needs a head start, which the prior {card.name} lacks. Set "
            f"{' and '.join(f'finetune.{key} = {value}' for key, value in FROM_SCRATCH.items())}."
        )
    if settings.strokes is True and not card.faces:
        yield f"strokes = true: they are laid on faces, and the prior {card.name} draws none."
    if recipe.identity_weight and not card.faces:
        yield f"finetune.identity_weight compares faces, and the prior {card.name} draws none."
    if recipe.separate and settings.processes > 1:
        yield f"processes = {settings.processes}: {recipe.recipe} trains one style at a time. Leave it at 1."
    if recipe.detail and inversion != "encoder":
        yield f"invert.method = {inversion}: the detail path needs the encoder's code. Add --preset paper."
    if settings.image_encoder != "auto" and recipe.paired and inversion != "search":
        yield f"image_encoder = {settings.image_encoder}: the {recipe.recipe} recipe uses none."
    if not recipe.paired and recipe.vgg == "vgg19":
        yield f"finetune.vgg = vgg19: {recipe.recipe} uses VGG16."
    try:
        rows = masks.random_rows(mask, card.size)
    except ValueError as error:
        yield f"Bad setting mix.mask = {mask!r}: {error}."
        return
    in_w_plus = recipe.space == "w+" or recipe.recipe == "jojogan"
    if mask != USUAL_MASK and not recipe.paired:
        yield f"mix.mask = {mask}: {recipe.recipe} does not learn from mixed codes."
    elif in_w_plus and masks.splits_a_w_row(rows, card.size):
        yield f"mix.mask = {mask} parts two layers that read one W+ row, which only a recipe in S can do."


def stand_in_note(training: Mapping[str, Any]) -> str:
    """What must follow a method's name if it did not run as its authors made it."""
    stood_in = records.DINOV2.name in training["image_encoders"]
    return " with DINOv2-small in place of CLIP" * stood_in
