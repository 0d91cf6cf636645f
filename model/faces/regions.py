"""The parts of an aligned face, as soft masks [1, 1, size, size] in 0..1."""

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.networks.bisenet import CLASSES, BiSeNet

_FACE = ("skin", "brows", "eyes", "glasses", "nose", "teeth", "lips")
# The parser's classes in each region. Where two regions overlap, the later one shows.
PARSED = {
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
}
BUILT_IN = tuple(PARSED)[:9]
EDGE_CELLS = 64  # an edge fades over a few of this many cells across


def parsed(parser: BiSeNet, face: Tensor) -> dict[str, Tensor]:
    """`face` is [1, 3, size, size] in -1..1."""
    shares = F.interpolate(parser(face).softmax(1), face.shape[2:], mode="area")
    return {
        region: shares[:, [name in own for name in CLASSES]].sum(1, keepdim=True)
        for region, own in PARSED.items()
    }


def built_in(face: Tensor, person: Tensor) -> dict[str, Tensor]:
    """From where things lie in the frame, the person's outline, and the colours of cheeks and crown."""
    line = torch.linspace(-1, 1, face.shape[-1], device=face.device)
    x, y = line, line[:, None]

    def oval(across: float, down: float, width: float, height: float, soft: float = 0.3) -> Tensor:
        distance = torch.hypot((x.abs() - across) / width, (y - down) / height)
        return ((1 - distance) / soft + 0.5).clamp(0, 1)[None, None]

    features = oval(0, 0.25, 0.36, 0.52).maximum(oval(0.24, -0.05, 0.2, 0.16))
    cheeks = oval(0.24, 0.22, 0.12, 0.12).maximum(oval(0, 0.05, 0.08, 0.2))
    from_skin = _unlike(face, cheeks)
    from_hair = _unlike(face, person * oval(0, -0.7, 0.5, 0.3) * _ramp(from_skin, 1, 3) + 1e-5)
    bare = _ramp(from_skin, 2.5, 1.7) * oval(0, 0.1, 0.5, 0.7, 0.15)
    bare = bare.maximum(_ramp(from_skin, 3.6, 2.6) * _ramp(from_hair - from_skin, -0.2, 0.6))
    own_face = features.maximum(bare * oval(0, 0.05, 0.68, 0.82, 0.15)) * person
    skin = own_face.maximum(bare * oval(0, 0.4, 0.8, 1.1) * person)
    # Below the mouth, hair has the crown's colour and hangs from more of the same.
    rest, like_hair = person - skin, _ramp(from_hair, 2.2, 1.4)
    beside_the_jaw = (rest * like_hair * ((y - 0.4).abs() < 0.1)).sum(2, keepdim=True)
    hanging = softened(_ramp(beside_the_jaw, 0.02 * len(line), 0.06 * len(line)))
    hair = rest * _ramp(y, 0.55, 0.35).maximum(like_hair * hanging)
    return {
        "surround": 1 - own_face,
        "person": person,
        "background": 1 - person,
        "clothes": rest - hair,
        "hair": hair,
        "skin": skin,
        "face": own_face,
        "eyes": oval(0.245, -0.08, 0.21, 0.16),
        "mouth": oval(0, 0.47, 0.28, 0.16),
    }


def _ramp(values: Tensor, at_zero: float, at_one: float) -> Tensor:
    return ((values - at_zero) / (at_one - at_zero)).clamp(0, 1)


def _unlike(face: Tensor, sample: Tensor) -> Tensor:
    """How far each colour is from those under the `sample` mask, in their spreads."""
    light = softened((face + 1) / 2) + 0.05
    traits = torch.cat([light.mean(1, keepdim=True).log(), light.log().diff(dim=1)], 1)
    weights = sample / sample.sum()
    gaps = traits - (weights * traits).sum((2, 3), keepdim=True)
    floors = face.new_tensor([0.2, 0.04, 0.04])[:, None, None]
    spread = (weights * gaps.square()).sum((2, 3), keepdim=True).sqrt() + floors
    return (gaps / spread).norm(dim=1, keepdim=True)


def softened(maps: Tensor) -> Tensor:
    reach = max(1, maps.shape[-1] // EDGE_CELLS // 2)
    for _ in range(2):
        maps = F.avg_pool2d(maps, 2 * reach + 1, 1, reach, count_include_pad=False)
    return maps
