"""The one settings object. docs/settings.md explains each key."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

import torch
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from polystyle.components.config.names import MODEL_NAME
from polystyle.model.fistnet.recipe import FUSIONS, Fusion
from polystyle.model.multistyle.recipe import RECIPES, Recipe
from polystyle.model.ops import hardware
from polystyle.runtime.request import MIN_SIZE

USUAL_MASK = "m1"
FinderName = Literal["auto", "builtin", "yunet"]
Positive = Annotated[int, Field(ge=1)]
Margin = Annotated[float, Field(ge=0)]


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )


class ValidateSettings(Section):
    min_size: Positive = MIN_SIZE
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
    skin_shift: Margin = 0.85
    skin_min_faces: Positive = 5
    onnx_error: Margin = 2e-3
    alarm: bool = False


class RegisterSettings(Section):
    experiment: str = Field(default="polystyle", min_length=1, max_length=200)
    name: str = Field(default=MODEL_NAME, pattern=r"^[\w][\w .-]{0,199}$")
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
        if name.startswith("cuda") and (fault := hardware.gpu_fault()):
            raise ValueError(fault.rstrip("."))
        present = ["auto", "cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
        if name not in present and f"{name}:0" not in present:
            raise ValueError(f"this machine has {', '.join(present)}")
        return name

    @property
    def torch_device(self) -> torch.device:
        return hardware.best_device() if self.device == "auto" else torch.device(self.device)

    def as_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)

    def flat(self) -> dict[str, Any]:
        return flatten(self.as_dict())


def section_of(key: str) -> str:
    return key.partition(".")[0]


def flatten(nested: Mapping[Any, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        inner = value if isinstance(value, dict) else {None: value}
        flat |= {str(key) if name is None else f"{key}.{name}": v for name, v in inner.items()}
    return flat
