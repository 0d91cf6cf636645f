"""The one settings object, and how presets, a file and single values are layered into it."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from polystyle.components.support.yaml_files import read_yaml
from polystyle.model import prior as priors
from polystyle.model.errors import UsageError
from polystyle.model.finetune.recipe import RECIPES, Recipe

FinderName = Literal["auto", "builtin", "yunet"]
Positive = Annotated[int, Field(ge=1)]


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


class MixSettings(Section):
    draws: Annotated[Positive, Field(le=100_000)] = 500


class EvaluateSettings(Section):
    likeness: Literal["auto", "arcface", "dinov2"] = "auto"
    fid_weights: Literal["auto", "standard", "imagenet"] = "auto"


class ExportSettings(Section):
    tolerance: float = Field(default=2e-3, gt=0)


class RegisterSettings(Section):
    experiment: str = Field(default="polystyle", min_length=1, max_length=200)
    name: str = Field(default="polystyle", pattern=r"^[\w][\w .-]{0,199}$")


class Settings(Section):
    prior: str = "mini"
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    device: str = "auto"
    # Two steps share their names with pydantic's own methods.
    validation: ValidateSettings = Field(default=ValidateSettings(), alias="validate")
    align: AlignSettings = AlignSettings()
    mix: MixSettings = MixSettings()
    finetune: Recipe = RECIPES["likeness"]
    evaluate: EvaluateSettings = EvaluateSettings()
    export: ExportSettings = ExportSettings()
    registration: RegisterSettings = Field(default=RegisterSettings(), alias="register")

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
        return _flatten(self.as_dict())


PRESETS: dict[str, dict[str, Any]] = {
    "paper": {f"finetune.{key}": value for key, value in asdict(RECIPES["paper"]).items()},
    "quick": {"finetune.steps": 100},
}


def resolve(
    preset: str | None = None, config: Path | None = None, values: Mapping[str, Any] | None = None
) -> Settings:
    """Defaults, then the `config` file, then the preset, then `values` by dotted key."""
    if preset is not None and preset not in PRESETS:
        raise UsageError(f"There is no preset '{preset}'. Choose {' or '.join(PRESETS)}.")
    layers = [
        _read_config(config) if config else {},
        PRESETS[preset] if preset else {},
        values or {},
    ]
    chosen = Settings().flat()
    _refuse_misfits((pair for layer in layers for pair in layer.items()), chosen)
    prior = next((str(one["prior"]) for one in reversed(layers) if "prior" in one), chosen["prior"])
    card = priors.describe(prior)

    for layer in [{"finetune.recipe": "likeness" if card.has_detail else "paper"}, *layers]:
        recipe = layer.get("finetune.recipe")
        if recipe != chosen["finetune.recipe"] and recipe in list(RECIPES):
            chosen |= _flatten(
                {"finetune": asdict(RECIPES[recipe])}
            )  # a recipe brings its own values
        chosen |= layer
    try:
        settings = Settings.model_validate(_nest(chosen))
    except ValidationError as error:
        raise UsageError("\n".join(map(_explain, error.errors()))) from error
    if settings.finetune.detail and not card.has_detail:
        raise UsageError(
            f"finetune.recipe 'likeness' needs a detail encoder, which the prior {card.name} lacks. "
            "Add --preset paper."
        )
    return settings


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
    return _flatten(kept)


def _refuse_misfits(given: Iterable[tuple[str, Any]], known: Mapping[str, Any]) -> None:
    faults = []
    for key, value in given:
        if key not in known:
            near = difflib.get_close_matches(key, known, 1)
            hint = f"Did you mean {near[0]}?" if near else "`polystyle settings` lists them."
            faults.append(f"There is no setting '{key}'. {hint}")
        elif isinstance(value, bool) and not isinstance(
            known[key], bool
        ):  # it would pass for 1 or 0
            faults.append(f"Bad setting {key} = {value}: it takes a value such as {known[key]}.")
    if faults:
        raise UsageError("\n".join(faults))


def _explain(fault: Mapping[str, Any]) -> str:
    key, message = ".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")
    if key == "finetune":  # the recipe's own checks start with the field's name
        return f"Bad setting finetune.{message}."
    return f"Bad setting {key} = {fault['input']!r}: {message}."


def _flatten(nested: Mapping[Any, Any]) -> dict[str, Any]:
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
