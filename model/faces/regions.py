"""The regions of an aligned face that a user can name, as soft masks [1, 1, size, size] in 0..1."""

from torch import Tensor
from torch.nn import functional as F

from polystyle.model.faces.bisenet import CLASSES, BiSeNet
from polystyle.model.faces.parsing import Parsed, along_edges
from polystyle.model.ops.maps import ramp

_FACE = ("skin", "brows", "eyes", "glasses", "nose", "teeth", "lips")
# The classes in each region, as BiSeNet names them. Where two regions overlap, the later one shows.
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
}
# The face network's parts in each of those classes, where they are not called the same.
_PARTS = {"skin": ("face", "beard", "cover"), "eyes": ("whites", "irises"), "jewellery": ()}
EDGE_CELLS = 64  # an edge fades over a few of this many cells across


def by_bisenet(parser: BiSeNet, face: Tensor, region: str) -> Tensor:
    """`face` is [1, 3, size, size] in -1..1."""
    shares = F.interpolate(parser(face).softmax(1), face.shape[2:], mode="area")
    return shares[:, [name in REGIONS[region] for name in CLASSES]].sum(1, keepdim=True)


def by_face_network(parsed: Parsed, face: Tensor, region: str) -> Tensor:
    classes = dict.fromkeys(REGIONS[region] or [region])
    share = parsed.share(*(part for name in classes for part in _PARTS.get(name, [name])))
    if region in ("eyes", "mouth"):  # with the lids and corners, where a style draws their lines
        share = F.max_pool2d(share, 5, 1, 2)
    return along_edges(ramp(share, 0.2, 0.8), (face + 1) / 2)


def softened(maps: Tensor) -> Tensor:
    reach = max(1, maps.shape[-1] // EDGE_CELLS // 2)
    for _ in range(2):
        maps = F.avg_pool2d(maps, 2 * reach + 1, 1, reach, count_include_pad=False)
    return maps
