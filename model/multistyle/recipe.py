"""The settings of fine-tuning, and the recipes."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

RecipeName = Literal[
    "likeness", "paper", "jojogan", "jojogan-paper", "mind-the-gap", "oneshot-clip"
]
_AT_LEAST_ONE = ("steps", "paired_every")
_HIGHEST = {"momentum": 0.99, "fall": 1, "window": 1}
_SHARED = ("likeness", "paper")  # the recipes with one generator for all styles
_PAIRED = (*_SHARED, "jojogan", "jojogan-paper")
# The recipes that can honour a setting. One that is not listed applies to all.
_HONOURED_BY = {
    **dict.fromkeys(("styles_per_update", "stn_rate"), _SHARED),
    **dict.fromkeys(("space", "stn_start", "window", "momentum", "fall"), ("paper",)),
    **dict.fromkeys(("discriminator_weight", "contextual_weight", "contextual_size"), _PAIRED),
    "identity_weight": _PAIRED,
    "contextual_on": _PAIRED[1:],
    **dict.fromkeys(("adapter_rate", "paired_every", "texture_weight"), ("likeness",)),
    **dict.fromkeys(("strokes_weight", "content_weight", "tone_weight"), ("likeness",)),
}


def honours(recipe: str, setting: str) -> bool:
    return recipe in _HONOURED_BY.get(setting, (recipe,))


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's. docs/settings.md explains each field."""

    recipe: RecipeName = "paper"
    steps: int = 500
    styles_per_update: int = 0  # 0: all of them
    space: Literal["s", "w+"] = "s"
    stn_start: Literal["identity", "random"] = "identity"
    generator_rate: float = 0.002
    stn_rate: float = 1e-5
    adapter_rate: float = 0.0
    momentum: float = 0.0
    fall: float = 0.0
    window: float = 1.0
    paired_every: int = 1
    discriminator_weight: float = 1.0
    contextual_weight: float = 0.005
    contextual_size: int = 256
    contextual_on: Literal["mixed", "random"] = "mixed"
    identity_weight: float = 0.0
    texture_weight: float = 0.0
    strokes_weight: float = 0.0
    content_weight: float = 0.0
    tone_weight: float = 0.0
    vgg: Literal["auto", "vgg16", "vgg19"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "float32"

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            lowest = int(name in _AT_LEAST_ONE)
            if not isinstance(value, str) and value < lowest:
                raise ValueError(f"{name} = {value}: it must be at least {lowest}")
            if not honours(self.recipe, name) and value != getattr(Recipe, name):
                able = _HONOURED_BY[name]
                raise ValueError(
                    f"{name} = {value}: only the {' or '.join(able)} recipe can use it, not {self.recipe}"
                )
        for name, highest in _HIGHEST.items():
            if (value := getattr(self, name)) > highest:
                raise ValueError(f"{name} = {value}: it must be at most {highest}")
        if not 32 <= self.contextual_size <= 256:
            raise ValueError(f"contextual_size = {self.contextual_size}: it must be from 32 to 256")

    @property
    def detail(self) -> bool:
        """Whether the detail path is on, and other faces are trained on."""
        return self.recipe == "likeness"

    @property
    def independent(self) -> bool:
        """Whether the generator is frozen, so that no style's result depends on the others."""
        return self.detail and not self.generator_rate

    @property
    def tunes_generator(self) -> bool:
        """Whether the first styles tune the generator for those that come after."""
        return self.detail and not self.independent

    @property
    def separate(self) -> bool:
        """Whether each style has a generator of its own."""
        return self.recipe not in _SHARED

    @property
    def paired(self) -> bool:
        """Whether it learns from the mixing set. The others learn through an image encoder."""
        return self.recipe in _PAIRED


RECIPES = {
    "paper": Recipe(),
    "likeness": Recipe(
        recipe="likeness",
        steps=72,
        styles_per_update=3,
        generator_rate=0.0,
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
    "jojogan": Recipe("jojogan", steps=300, contextual_weight=0.0),
    "jojogan-paper": Recipe("jojogan-paper"),
    "mind-the-gap": Recipe("mind-the-gap", steps=600, generator_rate=0.0016),
    "oneshot-clip": Recipe("oneshot-clip", steps=2000, generator_rate=0.0016),
}
# What `likeness` needs on a prior with no head start.
FROM_SCRATCH: dict[str, Any] = {"steps": 300, "generator_rate": 0.015}
# What an STN on W+ needs with a narrow generator. At the paper's rate all styles come out alike.
NARROW_W_PLUS_RATE = 3e-4
# The paper's recipe, hurried.
FAST = Recipe(
    steps=320,
    generator_rate=0.004,
    stn_rate=1e-4,
    momentum=0.5,
    fall=0.6,
    window=0.5,
    contextual_size=128,
    precision="auto",
)
