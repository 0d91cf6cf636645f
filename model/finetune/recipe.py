"""The settings of fine-tuning, and the two recipes."""

from dataclasses import dataclass, fields, replace
from typing import Literal


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's. docs/settings.md explains each field."""

    recipe: Literal["paper", "likeness"] = "paper"
    steps: int = 500
    styles_per_update: int = 0  # 0: all of them
    optimizer: Literal["adam", "muon"] = "adam"
    generator_rate: float = 0.002
    stn_rate: float = 1e-5
    adapter_rate: float = 0
    paired_every: int = 1
    discriminator_weight: float = 1
    contextual_weight: float = 0.005
    contextual_size: int = 256
    style_weight: float = 0
    stroke_weight: float = 0
    content_weight: float = 0
    vgg: Literal["auto", "vgg16", "vgg19"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "float32"

    def __post_init__(self) -> None:
        lowest = {"steps": 1, "paired_every": 1}
        for field in fields(self):
            value = getattr(self, field.name)
            if not isinstance(value, str) and value < lowest.get(field.name, 0):
                raise ValueError(
                    f"{field.name} = {value}: it must be at least {lowest.get(field.name, 0)}"
                )
        if self.contextual_size not in (64, 128, 256):
            raise ValueError(f"contextual_size = {self.contextual_size}: it must be 64, 128 or 256")
        for name in (
            "adapter_rate",
            "style_weight",
            "stroke_weight",
            "content_weight",
            "paired_every",
        ):
            if not self.detail and getattr(self, name) != getattr(Recipe, name):
                raise ValueError(
                    f"{name} = {getattr(self, name)}: only the likeness recipe can use it"
                )

    @property
    def detail(self) -> bool:
        """Whether the detail path is on, and other faces are practised on."""
        return self.recipe == "likeness"


RECIPES = {
    "paper": Recipe(),
    "likeness": replace(
        Recipe(),
        recipe="likeness",
        steps=300,
        styles_per_update=3,
        optimizer="muon",
        generator_rate=0.02,
        stn_rate=2e-4,
        adapter_rate=0.01,
        paired_every=4,
        discriminator_weight=2,
        contextual_weight=0.2,
        contextual_size=128,
        style_weight=1,
        stroke_weight=1,
        content_weight=1,
        precision="auto",
    ),
}
