"""What fusing two drawings of a face should give: the strokes of one, in the colours of the other."""

from torch import Tensor
from torch.nn import functional as F

from polystyle.model.styles.controls import blurred
from polystyle.runtime.drawing.colours import lightness

CELLS, WIDEST_STROKE = 128, 7  # down a picture, and in those cells


def strokes_in_colours(
    structure: Tensor, colours: Tensor, under: Tensor | None = None, share: float = 1
) -> Tensor:
    """Drawings [B, 3, H, W] in -1..1, in register. Below a `share` of 1, the strokes of `under` show."""
    grey = lightness(colours)
    replaced = grey - _without_strokes(grey)

    def strokes_of(drawing: Tensor) -> Tensor:
        """Where the colours are blank, as a sketch's paper is, they fade too."""
        strokes = lightness(drawing) - _without_strokes(lightness(drawing))
        own, wanted = (blurred(one.abs(), 24) + 0.003 for one in (strokes, replaced))
        return strokes * (wanted / own).pow(0.7).clamp(max=2)

    strokes = share * strokes_of(structure)
    if under is not None:  # a plain mean of two unrelated textures would be fainter than either
        strokes = strokes + (1 - share**2) ** 0.5 * strokes_of(under)
    return (grey - replaced + strokes + blurred(colours - grey, CELLS)).clamp(-1, 1)


def _without_strokes(grey: Tensor) -> Tensor:
    """By a median: a blur would leave a halo where dark hair meets white paper."""
    small = F.avg_pool2d(grey, max(1, grey.shape[2] // CELLS))
    padded = F.pad(small, (WIDEST_STROKE // 2,) * 4, "replicate")
    middle = F.unfold(padded, WIDEST_STROKE).mT.contiguous().median(2).values
    return F.interpolate(middle.view(small.shape), grey.shape[2:], mode="bilinear")
