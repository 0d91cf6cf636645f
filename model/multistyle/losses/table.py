"""Every term of the loss, and its weight. A new one is one file here and one row.

A `PairedTerm` joins every recipe that learns from the mixing set. An `UnpairedTerm` joins `likeness`.
"""

from collections.abc import Callable

from polystyle.model.multistyle.losses.content import Content
from polystyle.model.multistyle.losses.contextual import Contextual
from polystyle.model.multistyle.losses.discriminator import DiscriminatorStages
from polystyle.model.multistyle.losses.paired import PairedTerm
from polystyle.model.multistyle.losses.strokes import Strokes
from polystyle.model.multistyle.losses.texture import Texture
from polystyle.model.multistyle.losses.tone import Overshoot, Tone
from polystyle.model.multistyle.losses.unpaired import UnpairedTerm
from polystyle.model.multistyle.recipe import Recipe

TERMS: dict[str, tuple[type[PairedTerm] | type[UnpairedTerm], Callable[[Recipe], float]]] = {
    "discriminator": (DiscriminatorStages, lambda recipe: recipe.discriminator_weight),
    "contextual": (Contextual, lambda recipe: recipe.contextual_weight),
    "texture": (Texture, lambda recipe: recipe.texture_weight),
    "strokes": (Strokes, lambda recipe: recipe.strokes_weight),
    "content": (Content, lambda recipe: recipe.content_weight),
    "tone": (Tone, lambda recipe: recipe.tone_weight),
    "overshoot": (Overshoot, lambda _: 20),
}
