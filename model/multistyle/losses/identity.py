"""The identity loss. It needs a whole face and another to hold it to, so each method calls it itself."""

from torch import Tensor

from polystyle.model.faces.arcface import ArcFace
from polystyle.model.ops.pixels import grey


def identity_distance(arcface: ArcFace, drawn: Tensor, person: Tensor) -> Tensor:
    """In grey, so that a style's colours cost nothing."""
    return 1 - (arcface(grey(drawn)) * arcface(grey(person))).sum(1).mean()
