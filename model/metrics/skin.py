"""How light a face's skin looks in its photograph."""

import torch
from torch import Tensor

# Both cheeks and the forehead in the FFHQ frame, as (top, bottom, left, right) in 256ths. The median
# over all three outlasts a highlight, a fringe or a beard.
_PATCHES = ((146, 178, 78, 102), (146, 178, 154, 178), (78, 98, 108, 148))
_LUMINANCE = torch.tensor([0.2126, 0.7152, 0.0722])


def skin_lightness(face: Tensor) -> float:
    """The median CIELAB L* (0 to 100) of an aligned face's skin, from uint8 [3, size, size]."""
    patches = ([edge * face.shape[-1] // 256 for edge in patch] for patch in _PATCHES)
    rgb = torch.cat([face[:, a:b, c:d].flatten(1) for a, b, c, d in patches], 1) / 255
    linear = torch.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    luminance = float((_LUMINANCE @ linear).median())
    return 116 * luminance ** (1 / 3) - 16 if luminance > 216 / 24389 else 24389 / 27 * luminance
