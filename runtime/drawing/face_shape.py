"""A reference's proportions, as a few smooth and symmetric warps of an aligned face.

Stored models depend on `MOVES`: a change needs a new format.
"""

import numpy as np

from ..networks import Array

# Each move's place and reach, in half frames from the middle, and which way it pushes.
MOVES = {
    "forehead width": (0.50, -0.40, 0.28, "across"),
    "cheek width": (0.52, 0.15, 0.25, "across"),
    "jaw width": (0.38, 0.58, 0.20, "across"),
    "chin length": (0.00, 0.76, 0.18, "down"),
    "brow height": (0.25, -0.22, 0.12, "down"),
    "eye spacing": (0.245, -0.06, 0.17, "across"),
    "eye size": (0.245, -0.06, 0.13, "outwards"),
    "nose length": (0.00, 0.22, 0.14, "down"),
    "mouth width": (0.17, 0.47, 0.13, "across"),
    "mouth height": (0.00, 0.47, 0.17, "down"),
}
FARTHEST = 0.4  # of a move's reach: further, and the picture could fold
FIELD_SIDE = 64


def _fields() -> Array:
    """[moves, 2, FIELD_SIDE, FIELD_SIDE]: how far each place goes, as (x, y), at an amount of 1."""
    line = (np.arange(FIELD_SIDE) + 0.5) * 2 / FIELD_SIDE - 1
    x, y = np.meshgrid(line, line)
    still_rim, fields = ((1 - abs(x)) * 6).clip(max=1) * ((1 - abs(y)) * 6).clip(max=1), []
    for right, down, reach, way in MOVES.values():
        offset = np.stack([x - right, y - down]) / reach
        push = offset if way == "outwards" else np.eye(2)[int(way == "down"), :, None, None]
        field = push * np.exp(-np.square(offset).sum(0) / 2)
        mirrored = field[..., ::-1] * np.array([-1, 1])[:, None, None]
        fields.append(FARTHEST * reach * still_rim * (field + mirrored if right else field))
    return np.array(fields, np.float32)


FIELDS = _fields()


def moves_for(amounts: Array) -> Array:
    """From each move's amount in -1..1, to where each place comes from, as `arrays.moved` takes it."""
    return -np.einsum("m,mcyx->yxc", amounts, FIELDS)
