"""The settings of fine-tuning, and the two recipes."""

from dataclasses import asdict, dataclass
from typing import Literal

_AT_LEAST_ONE = ("steps", "paired_every")
_LIKENESS_ONLY = (
    "adapter_rate", "paired_every", "texture_weight", "strokes_weight", "content_weight", "tone_weight",
)  # fmt: skip


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's. docs/settings.md explains each field."""

    recipe: Literal["paper", "likeness"] = "paper"
    steps: int = 500
    styles_per_update: int = 0  # 0: all of them
    generator_rate: float = 0.002
    stn_rate: float = 1e-5
    adapter_rate: float = 0.0
    paired_every: int = 1
    discriminator_weight: float = 1.0
    contextual_weight: float = 0.005
    contextual_size: int = 256
    texture_weight: float = 0.0
    strokes_weight: float = 0.0
    content_weight: float = 0.0
    tone_weight: float = 0.0
    vgg: Literal["auto", "vgg16", "vgg19"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "float32"

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            lowest = 1 if name in _AT_LEAST_ONE else 0
            if not isinstance(value, str) and value < lowest:
                raise ValueError(f"{name} = {value}: it must be at least {lowest}")
            if name in _LIKENESS_ONLY and not self.detail and value != getattr(Recipe, name):
                raise ValueError(f"{name} = {value}: only the likeness recipe can use it")
        if not 32 <= self.contextual_size <= 256:
            raise ValueError(f"contextual_size = {self.contextual_size}: it must be from 32 to 256")

    @property
    def detail(self) -> bool:
        """Whether the detail path is on, and other faces are practised on."""
        return self.recipe == "likeness"


RECIPES = {
    "paper": Recipe(),
    "likeness": Recipe(
        recipe="likeness",
        steps=280,
        styles_per_update=3,
        generator_rate=0.015,
        stn_rate=2e-4,
        adapter_rate=0.07,
        paired_every=6,
        discriminator_weight=9.0,
        contextual_weight=1.0,
        contextual_size=64,
        texture_weight=1.0,
        strokes_weight=2.5,
        content_weight=0.7,
        tone_weight=0.9,
        precision="auto",
    ),
}
