"""The regions of an aligned face that a user can name, as soft masks [1, 1, size, size] in 0..1."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.faces.bisenet import CLASSES, BiSeNet
from polystyle.model.faces.mesh import GLASSES, channels
from polystyle.model.faces.parsing import along_edges
from polystyle.model.ops.maps import constant, mix, ramp
from polystyle.runtime.request import REGION_NAMES

_FACE = ("skin", "brows", "eyes", "glasses", "nose", "teeth", "lips")
# The classes in each region, as BiSeNet names them.
REGIONS = {
    "surround": tuple(name for name in CLASSES if name not in _FACE),
    "person": CLASSES[1:],
    "background": ("background",),
    "clothes": ("clothes",),
    "hair": ("hair",),
    "skin": (*_FACE, "ears", "neck"),
    "face": _FACE,
    "eyes": ("eyes", "brows", "glasses"),
    "mouth": ("teeth", "lips"),
    **{name: (name,) for name in ("hat", "neck", "ears", "nose", "brows", "lips", "glasses")},
    "beard": (),  # which BiSeNet counts as skin
    "cover": (),  # a hand or a thing in front of the face
}
# The face network's parts in each of those classes, where they are not called the same.
_PARTS = {"skin": ("face", "beard", "cover"), "eyes": ("whites", "irises"), "jewellery": ()}


def by_bisenet(parser: BiSeNet, face: Tensor, region: str) -> Tensor:
    """`face` is [1, 3, size, size] in -1..1."""
    shares = F.interpolate(parser(face).softmax(1), face.shape[2:], mode="area")
    return shares[:, [name in REGIONS[region] for name in CLASSES]].sum(1, keepdim=True)


def by_face_network(parts: Tensor, face: Tensor, region: Tensor) -> Tensor:
    """`parts` are the face network's, and `region` [B] holds indices of the runtime's `REGION_NAMES`."""
    chosen = F.embedding(region, constant(_selections(), parts))
    share = (chosen[:, None, :-1] @ parts.flatten(2)).unflatten(2, parts.shape[2:])
    share = mix(share, F.max_pool2d(share, 5, 1, 2), chosen[:, -1:, None, None])
    return along_edges(ramp(share, 0.2, 0.8), (face + 1) / 2)


def _selections() -> NDArray[np.float32]:
    """For each region, a 1 for each of its parts; and last, a 1 if it is to be widened."""
    found = np.zeros((len(REGION_NAMES), GLASSES + 2), np.float32)
    for row, region in zip(found, REGION_NAMES, strict=True):
        classes = REGIONS[region] or [region]
        row[channels(*(part for name in classes for part in _PARTS.get(name, [name])))] = 1
        row[-1] = region in (
            "eyes",
            "mouth",
        )  # the lids and corners, where a style draws their lines
    return found
