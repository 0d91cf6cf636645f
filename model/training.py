"""What every training loop here shares: seeding by step, and stopping on a broken loss."""

import hashlib
from collections.abc import Callable, Mapping

import torch
from torch import Tensor

from polystyle.model.errors import LossNotFinite

# Told the steps done, the steps in all and the latest loss terms.
Report = Callable[[int, int, Mapping[str, float]], None]


def seed_for(*path: object) -> int:
    """A seed that depends only on its arguments, so a resumed run draws what an unbroken one does."""
    return int.from_bytes(hashlib.sha256(repr(path).encode()).digest()[:7])


def require_finite(losses: Mapping[str, Tensor], where: str) -> None:
    if broken := [name for name, loss in losses.items() if not loss.isfinite()]:
        raise LossNotFinite(
            f"Training stopped: the {broken[0]} loss is not finite at {where}. "
            "Lower the learning rates or the loss weights."
        )


def backward(losses: Mapping[str, Tensor], where: str) -> dict[str, float]:
    """Backpropagates the sum of the terms, and returns each term's value."""
    require_finite(losses, where)
    torch.stack([loss.float() for loss in losses.values()]).sum().backward()
    return {name: loss.item() for name, loss in losses.items()}
