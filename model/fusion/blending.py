"""What fusing two drawings of a face should give: the strokes of one, in the colours of the other."""

from torch import Tensor
from torch.nn import functional as F

from polystyle.model.controls import blurred, lightness

CELLS, WIDEST_STROKE = 128, 7  # down a picture, and in those cells


def strokes_in_colours(structure: Tensor, colours: Tensor) -> Tensor:
    """Two drawings [B, 3, H, W] in -1..1, in register."""
    greys = lightness(structure), lightness(colours)
    strokes, replaced = (grey - _without_strokes(grey) for grey in greys)
    # Where the colours are blank, as a sketch's paper is, the strokes must fade too.
    own, wanted = (blurred(one.abs(), 24) + 0.003 for one in (strokes, replaced))
    strokes = strokes * (wanted / own).pow(0.7).clamp(max=2)
    hues = blurred(colours - greys[1], CELLS)
    return (greys[1] - replaced + strokes + hues).clamp(-1, 1)


def _without_strokes(grey: Tensor) -> Tensor:
    """By a median: a blur would leave a halo where dark hair meets white paper."""
    small = F.avg_pool2d(grey, max(1, grey.shape[2] // CELLS))
    padded = F.pad(small, (WIDEST_STROKE // 2,) * 4, "replicate")
    middle = F.unfold(padded, WIDEST_STROKE).mT.contiguous().median(2).values
    return F.interpolate(middle.view(small.shape), grey.shape[2:], mode="bilinear")
