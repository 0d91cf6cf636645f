"""Two simpler ways to a sketch, which FISTNet is measured against."""

from copy import deepcopy

from torch import Tensor

from polystyle.model.networks.generator import Generator
from polystyle.model.styles.controls import blurred
from polystyle.runtime.drawing.colours import lightness

SWAPPED_FROM = 32


def pencil(faces: Tensor) -> Tensor:
    """The usual filter: a grey picture divided by its own blur. In and out in -1..1."""
    grey = (lightness(faces) + 1) / 2
    return (2 * (grey / (blurred(grey, 32) + 0.004)).clamp(max=1) - 1).expand_as(faces)


def swap_layers(plain: Generator, tuned: Generator) -> Generator:
    """Toonify's blend: the plain generator's coarse layers, under the tuned one's fine layers."""
    blend, coarse = deepcopy(tuned), plain.rows_up_to(SWAPPED_FROM // 2)
    pairs = zip([blend.input, *blend.layers[:coarse]], [plain.input, *plain.layers], strict=False)
    for own, theirs in pairs:
        own.load_state_dict(theirs.state_dict())
    return blend
