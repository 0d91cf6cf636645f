"""FISTNet's settings, and its two recipes."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

FEWEST_IN_A_SET, MOST_IN_A_SET = 10, 5000
FEWEST_TEACHERS, MOST_TEACHERS = 2, 6
_RANGES = {"batch": (1, 256), "photos": (2, 20_000), "offset_directions": (0, 16)}
# The first stage that a setting changes. Any other setting changes them all.
STAGES = ("intrinsic", "colour", "structure", "style")
_FIRST_USED = {
    "colour_start": "colour",
    "structure_steps": "structure",
    **dict.fromkeys(("style_steps", "photos", "gate", "identity_weight", "norm_weight"), "style"),
}


@dataclass(frozen=True)
class Fusion:
    """The defaults are the paper's. docs/fusion.md explains each field."""

    recipe: Literal["detail", "paper"] = "paper"
    batch: int = 32
    intrinsic_steps: int = 600
    offset_directions: int = 1
    colour_start: bool = True
    structure_steps: int = 2400
    style_steps: int = 1500
    photos: int = 400
    gate: bool = True
    identity_weight: float = 1.0
    norm_weight: float = 0.015
    precision: Literal["auto", "float32", "bfloat16"] = "float32"

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            lowest, highest = _RANGES.get(name, (0, 10**7))
            if not isinstance(value, str) and not lowest <= value <= highest:
                raise ValueError(f"{name} = {value}: it must be from {lowest} to {highest}")
        for name in ("identity_weight", "norm_weight"):
            if self.detail and (value := getattr(self, name)):
                raise ValueError(f"{name} = {value}: only the paper recipe can use it, not detail")

    @property
    def detail(self) -> bool:
        return self.recipe == "detail"

    def up_to(self, stage: str) -> dict[str, Any]:
        """The settings that this stage's result depends on."""
        done = STAGES[: STAGES.index(stage) + 1]
        return {k: v for k, v in asdict(self).items() if _FIRST_USED.get(k, STAGES[0]) in done}


FUSIONS = {
    "paper": Fusion(),
    "detail": Fusion(
        "detail", batch=1, intrinsic_steps=500, structure_steps=100, style_steps=600, photos=300,
        identity_weight=0.0, norm_weight=0.0, precision="auto",
    ),
}  # fmt: skip
