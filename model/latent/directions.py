"""Directions in W+ along which a face changes: named ones, SeFa's, and ones fitted to examples."""

import re

import torch
from torch import Tensor

from polystyle.model.backbone import Backbone
from polystyle.model.io.tensor_files import group
from polystyle.model.networks.generator import Generator
from polystyle.model.networks.modulated import StyledConv
from polystyle.runtime.errors import UsageError

SEFA_ROWS = {"coarse": slice(0, 2), "middle": slice(2, 6), "fine": slice(6, 14), "all": slice(None)}
SEFA_LENGTH = 0.8  # of an edit by 1, in distances of a usual code from the average
MARGIN_WEIGHT = 0.05
_SEFA_NAME = re.compile(rf"sefa-({'|'.join(SEFA_ROWS)})-([1-9]\d{{0,3}})")


def named(backbone: Backbone) -> dict[str, Tensor]:
    return group(backbone.editing, "direction")


def find(backbone: Backbone, name: str) -> Tensor:
    """[w_rows, w_dim]: what an edit by 1 adds to a code."""
    generator, known = backbone.generator, named(backbone)
    if (key := name.casefold()) in known:
        return known[key].to(generator.device)
    if (found := _SEFA_NAME.fullmatch(key)) and int(found[2]) <= generator.spec.w_dim:
        return sefa(generator, SEFA_ROWS[found[1]])[int(found[2]) - 1]
    raise UsageError(
        f"The model has no direction '{name[:100]}'. It has {', '.join([*known, 'sefa-ROWS-N'])}, "
        f"where ROWS is {', '.join(SEFA_ROWS)} and N counts from 1."
    )


def sefa(generator: Generator, rows: slice) -> Tensor:
    """Shen and Zhou's: the directions to which these rows' layers answer most, [w_dim, w_rows, w_dim]."""
    chosen = torch.zeros(generator.spec.w_rows, 1, device=generator.device)
    chosen[rows] = 1
    affines: list[Tensor] = [
        layer.conv.modulation.weight
        for row, layer in enumerate(generator.layers)
        if isinstance(layer, StyledConv) and chosen[generator.w_row(row)]
    ]
    if not affines:
        raise UsageError("This generator is too small to have those rows.")
    stacked = torch.nn.functional.normalize(torch.cat(affines).double())
    axes = torch.linalg.eigh(stacked.T @ stacked).eigenvectors.T.flip(0).float()
    axes = (
        axes * axes.gather(1, axes.abs().argmax(1, keepdim=True)).sign()
    )  # the same on any machine
    return SEFA_LENGTH * generator.usual_codes()[:, 0].std(0).norm() * axes[:, None] * chosen


def fit(having: Tensor, lacking: Tensor) -> Tensor:
    """InterfaceGAN's: the normal of a linear SVM between two sets of codes [N, w_rows, w_dim].

    An edit by 1 goes as far along it as the sets' means lie apart.
    """
    codes, gap = torch.cat([having, lacking]).cpu(), (having.mean(0) - lacking.mean(0)).cpu()
    points = (codes - codes.mean(0)).flatten(1)
    points = points / points.norm(dim=1).mean()
    # Each set counts equally, whatever its size.
    sides = torch.cat(
        [torch.ones(len(having)) / len(having), -torch.ones(len(lacking)) / len(lacking)]
    )
    normal, offset = (
        torch.zeros(points.shape[1], requires_grad=True),
        torch.zeros(1, requires_grad=True),
    )
    solver = torch.optim.LBFGS([normal, offset], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        solver.zero_grad()
        misses = (1 - sides.sign() * (points @ normal + offset)).relu()
        value = (sides.abs() * misses.square()).sum() + MARGIN_WEIGHT * normal.square().sum()
        value.backward()
        return value

    solver.step(loss)
    unit = torch.nn.functional.normalize(normal.detach(), dim=0).view_as(gap)
    return unit * (unit * gap).sum()
