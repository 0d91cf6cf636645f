"""How faces differ in shape, whichever way they are turned."""

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.faces.mesh import MIRRORED, POINTS

_FLIP = torch.tensor([-1.0, 1, 1])
# The features that move whole: what goes with each, and how much of its growth is passed on.
_WHOLE = {
    **{f"{side} eye": ((f"{side} eye", f"{side} iris"), 1.0) for side in ("left", "right")},
    **{f"{side} brow": ((f"{side} brow",), 0.0) for side in ("left", "right")},
    "lips": (("lips", "mouth"), 0.4),
}


def _centres() -> Tensor:
    """[points, points]: from a mesh to the middle of the feature that each point goes with."""
    matrix = torch.eye(len(MIRRORED))
    for feature, (group, _) in _WHOLE.items():
        matrix[[point for name in group for point in POINTS[name]]] = matrix[POINTS[feature]].mean(
            0
        )
    return matrix


_CENTRES = _centres()


def mirrored(mesh: Tensor) -> Tensor:
    return mesh[..., MIRRORED, :] * _FLIP[: mesh.shape[-1]].to(mesh)


def turned_like(mesh: Tensor, other: Tensor) -> Tensor:
    """Meshes [..., points, 3], turned, scaled and shifted to lie nearest to another."""
    own, wanted = (one - one.mean(-2, keepdim=True) for one in (mesh, other))
    left, _, right = torch.linalg.svd(own.mT @ wanted)
    scale = (wanted.square().sum((-2, -1), True) / own.square().sum((-2, -1), True)).sqrt()
    return scale * own @ left @ right + other.mean(-2, keepdim=True)


def frontal(mesh: Tensor, mean: Tensor) -> Tensor:
    """Seen from the front, at the size of the `mean` mesh, and the same on both sides."""
    turned = turned_like(mesh, mean)
    return (turned + mirrored(turned)) / 2


def of_real_faces(meshes: Tensor, modes: int) -> tuple[Tensor, Tensor]:
    """Their mean [points, 3], and the main ways that they differ from it [modes, points, 3]."""
    mean = (meshes + mirrored(meshes)).mean(0) / 2
    mean = (shapes := frontal(meshes, mean)).mean(0)
    rows = torch.cat([(shapes - mean).flatten(1), torch.zeros(modes, mean.numel())])
    _, sizes, ways = torch.linalg.svd(rows, full_matrices=False)
    return mean, (ways * sizes[:, None] / len(meshes) ** 0.5)[:modes].unflatten(1, mean.shape)


def strangeness(shape: Tensor, mean: Tensor, variations: Tensor) -> Tensor:
    """How far a frontal mesh lies from real faces, which themselves score about 1."""
    ways = variations.flatten(1)
    return (ways @ (shape - mean).flatten() / (ways.square().sum(1) + 1e-9)).square().mean().sqrt()


def moves_towards(shape: Tensor, mean: Tensor) -> Tensor:
    """[points, 3]: how a frontal mesh differs from the mean, as a shift (x, y) and a growth.

    Eyes, brows and the mouth move and grow whole, so that no smile, frown or blink is passed on.
    """
    moves = F.pad((shape - mean)[:, :2], (0, 1))
    for feature, (group, share) in _WHOLE.items():
        own = [point for name in group for point in POINTS[name]]
        sizes = (one[POINTS[feature], :2].std(0).norm() for one in (shape, mean))
        moves[own] = moves[POINTS[feature]].mean(0)
        moves[own, 2] = share * (next(sizes) / next(sizes) - 1)
    return moves.clamp(-torch.tensor([0.15, 0.15, 0.3]), torch.tensor([0.15, 0.15, 0.6]))


def shifts(mesh: Tensor, moves: Tensor) -> Tensor:
    """[B, points, 2]: where those moves take the points of another face, as it is turned."""
    points = mesh[..., :2]
    width = points[:, POINTS["right iris"][0]] - points[:, POINTS["left iris"][0]]
    seen = torch.stack([2 * width[:, 0], torch.ones_like(width[:, 0])], 1)[:, None]
    return moves[..., :2] * seen + moves[..., 2:] * (points - _CENTRES.to(points) @ points)
