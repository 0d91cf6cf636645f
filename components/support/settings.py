"""The one settings object, and how presets, a file and single values are layered into it."""

import difflib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from polystyle.components.support.methods import (
    USUAL_MASK,
    fusion_values,
    recipe_values,
    unhonoured,
    values_of,
)
from polystyle.components.support.yaml_files import read_yaml
from polystyle.model import prior as priors
from polystyle.model.errors import UsageError
from polystyle.model.finetune.recipe import FAST, RECIPES, Recipe
from polystyle.model.fusion.recipe import FUSIONS, Fusion

PROJECT_FILE = Path("params.yaml")
FinderName = Literal["auto", "builtin", "yunet"]
Positive = Annotated[int, Field(ge=1)]
Margin = Annotated[float, Field(ge=0)]


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )


class ValidateSettings(Section):
    min_size: Positive = 64
    skip_bad: bool = False


class AlignSettings(Section):
    finder: FinderName = "auto"
    aligned: bool = False


class InvertSettings(Section):
    method: Literal["encoder", "optimise", "search"] = "encoder"
    steps: Positive = 1000


class MixSettings(Section):
    mask: str = Field(default=USUAL_MASK, max_length=200)
    draws: Annotated[Positive, Field(le=100_000)] = 500


class LibrarySettings(Section):
    steps: Positive = 130
    grow: bool = True


class EvaluateSettings(Section):
    likeness: Literal["auto", "arcface", "dinov2"] = "auto"
    fid_weights: Literal["auto", "standard", "imagenet"] = "auto"


class ExportSettings(Section):
    tolerance: float = Field(default=2e-3, gt=0)
    float16: bool = True
    float16_tolerance: float = Field(default=0.05, gt=0)


class ReviewSettings(Section):
    commercial: bool = False
    sifid_margin: Margin = 0.25
    likeness_margin: Margin = 0.03
    likeness_over_strangers: Margin = 0.05
    skin_margin: Margin = 0.03
    skin_min_faces: Positive = 5
    onnx_error: Margin = 2e-3


class RegisterSettings(Section):
    experiment: str = Field(default="polystyle", min_length=1, max_length=200)
    name: str = Field(default="polystyle", pattern=r"^[\w][\w .-]{0,199}$")
    promote: bool = False


class Settings(Section):
    prior: str = "mini"
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    device: str = "auto"
    processes: Annotated[Positive, Field(le=64)] = 1
    image_encoder: Literal["auto", "clip", "dinov2"] = "auto"
    strokes: Literal["auto"] | bool = "auto"
    # Two steps share their names with pydantic's own methods.
    validation: ValidateSettings = Field(default=ValidateSettings(), alias="validate")
    align: AlignSettings = AlignSettings()
    invert: InvertSettings = InvertSettings()
    mix: MixSettings = MixSettings()
    finetune: Recipe = RECIPES["likeness"]
    library: LibrarySettings = LibrarySettings()
    teachers: tuple[str, ...] = ()
    fuse: Fusion = FUSIONS["detail"]
    evaluate: EvaluateSettings = EvaluateSettings()
    export: ExportSettings = ExportSettings()
    review: ReviewSettings = ReviewSettings()
    registration: RegisterSettings = Field(default=RegisterSettings(), alias="register")

    @field_validator("teachers", mode="before")
    @classmethod
    def _listed(cls, given: object) -> object:
        """`--set` gives them as one text."""
        return given.split(",") if given and isinstance(given, str) else given or ()

    @field_validator("strokes", mode="wrap")
    @classmethod
    def _one_message(cls, given: object, check: Callable[[object], object]) -> object:
        try:
            return check(given)
        except ValidationError:
            raise ValueError("it takes auto, true or false") from None

    @field_validator("device")
    @classmethod
    def _present(cls, name: str) -> str:
        present = ["auto", "cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
        if name not in present and f"{name}:0" not in present:
            raise ValueError(f"this machine has {', '.join(present)}")
        return name

    @property
    def torch_device(self) -> torch.device:
        best = "cuda" if torch.cuda.is_available() else "cpu"
        return torch.device(best if self.device == "auto" else self.device)

    def as_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)

    def flat(self) -> dict[str, Any]:
        return flatten(self.as_dict())


PRESETS: dict[str, dict[str, Any]] = {
    "paper": values_of("paper") | fusion_values("paper"),
    "fast": values_of("paper") | recipe_values(FAST),
    "quick": {
        "finetune.steps": 60, "library.steps": 60, "invert.steps": 100, "fuse.batch": 1,
        "fuse.intrinsic_steps": 60, "fuse.structure_steps": 20, "fuse.style_steps": 100, "fuse.photos": 40,
    },
}  # fmt: skip


def resolve(
    preset: str | None = None,
    config: Path | None = None,
    values: Mapping[str, Any] | None = None,
    find_prior: Callable[[str], str] = str,
) -> Settings:
    """Defaults, then the `config` file, then the preset, then `values` by dotted key."""
    layers, chosen = layers_of(preset, config, values), Settings().flat()
    prior = next((str(one["prior"]) for one in reversed(layers) if "prior" in one), chosen["prior"])
    card = priors.describe(find_prior(prior))

    usual = "likeness" if card.has_detail else "paper"
    chosen |= values_of(usual, card.has_head_start)
    chosen |= fusion_values("detail" if card.has_detail else "paper")
    for layer in layers:
        now = chosen["finetune.recipe"]
        if (recipe := layer.get("finetune.recipe", now)) == "multistyle":
            recipe = now if now in ("paper", "likeness") else usual
        fusion, brought = layer.get("fuse.recipe"), dict[str, Any]()
        if recipe != now and recipe in list(RECIPES):
            brought |= values_of(recipe, card.has_head_start)
        if fusion != chosen["fuse.recipe"] and fusion in list(FUSIONS):
            brought |= fusion_values(str(fusion))
        if preset == "quick":  # a draft stays one, whichever recipe is named after it
            brought |= {key: value for key, value in PRESETS["quick"].items() if key in brought}
        chosen |= {**brought, **layer, "finetune.recipe": recipe}
    settings = _validated(chosen)
    if faults := list(unhonoured(settings, card)):
        raise UsageError("\n".join(faults))
    return settings


def layers_of(
    preset: str | None, config: Path | None, values: Mapping[str, Any] | None
) -> list[Mapping[str, Any]]:
    """What each of the three says, by dotted key. An unknown key is refused."""
    if preset is not None and preset not in PRESETS:
        raise UsageError(f"There is no preset '{preset}'. Choose from {', '.join(PRESETS)}.")
    layers = [
        _read_config(config) if config else {},
        PRESETS[preset] if preset else {},
        values or {},
    ]
    _refuse_misfits((pair for layer in layers for pair in layer.items()), Settings().flat())
    return layers


def check_values(preset: str | None, values: Mapping[str, Any]) -> None:
    """Refuses what is wrong whatever machine and file these values will meet."""
    _, chosen, given = layers_of(preset, None, values)
    flat = {**chosen, **given, "device": "auto"}
    recipe = str(flat.get("finetune.recipe"))
    _validated(values_of(recipe if recipe in RECIPES else "likeness") | _fusion_of(flat) | flat)


def _fusion_of(flat: Mapping[str, Any]) -> dict[str, Any]:
    return fusion_values("paper" if flat.get("fuse.recipe") == "paper" else "detail")


def registered_name(config: Path | None) -> str:
    given = layers_of(None, config, None)[0]
    if not config and PROJECT_FILE.is_file():  # perhaps another tool's, so no other key is read
        content = read_yaml(PROJECT_FILE, UsageError)
        given = flatten(content) if isinstance(content, dict) else {}
    return str(given.get("register.name", RegisterSettings().name))


def review_changes(config: Path | None, values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the review's settings that a file or `values` name."""
    layers = layers_of(None, config, values)
    given = {k: v for layer in layers for k, v in layer.items() if k.startswith("review.")}
    if others := sorted(values.keys() - given.keys()):
        raise UsageError(f"Only review.* settings apply to a review, not {others[0]}.")
    return _validated(given).review.model_dump(exclude_unset=True)


def _validated(flat: Mapping[str, Any]) -> Settings:
    try:
        return Settings.model_validate(_nest(flat))
    except ValidationError as error:
        raise UsageError("\n".join(map(_explain, error.errors()))) from error


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` texts to a mapping. The values stay text until they are validated."""
    values = {}
    for assignment in assignments:
        key, equals, values[key] = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise UsageError(
                f"--set takes KEY=VALUE, such as finetune.steps=50, not '{assignment}'."
            )
    return values


def to_yaml(settings: Settings) -> str:
    return yaml.safe_dump(settings.as_dict(), sort_keys=False, allow_unicode=True)


def _read_config(path: Path) -> dict[str, Any]:
    content = read_yaml(path, UsageError)
    if not isinstance(content, dict | None):
        raise UsageError(f"{path} should hold settings as `key: value` lines, like params.yaml.")
    sections = Settings().as_dict()
    # A section whose every line is commented out reads as null.
    kept = {
        k: v
        for k, v in (content or {}).items()
        if not (v is None and isinstance(sections.get(k), dict))
    }
    return flatten(kept)


def _refuse_misfits(given: Iterable[tuple[str, Any]], known: Mapping[str, Any]) -> None:
    faults = []
    for key, value in given:
        if key not in known:
            near = difflib.get_close_matches(key, known, 1)
            hint = f"Did you mean {near[0]}?" if near else "`polystyle settings` lists them."
            faults.append(f"There is no setting '{key}'. {hint}")
        elif (
            isinstance(value, bool) and key != "strokes" and not isinstance(known[key], bool)
        ):  # it would pass for 1 or 0
            faults.append(f"Bad setting {key} = {value}: it takes a value such as {known[key]}.")
    if faults:
        raise UsageError("\n".join(faults))


def _explain(fault: Mapping[str, Any]) -> str:
    key, message = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
    if key in ("finetune", "fuse"):  # a recipe's own checks start with the field's name
        return f"Bad setting {key}.{message}."
    return f"Bad setting {key} = {fault['input']!r}: {message}."


def flatten(nested: Mapping[Any, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        inner = value if isinstance(value, dict) else {None: value}
        flat |= {str(key) if name is None else f"{key}.{name}": v for name, v in inner.items()}
    return flat


def _nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    return nested
