"""The resumable loop behind every training, with its seeds and its check for a broken loss."""

import hashlib
from collections.abc import Callable, Mapping
from logging import getLogger

import torch
from torch import Tensor

from polystyle.model.ops import hardware
from polystyle.model.training.checkpoints import Checkpointer
from polystyle.runtime.errors import LossNotFinite

log = getLogger(__name__)

# Told the steps done, the steps in all and the latest loss terms.
Report = Callable[[int, int, Mapping[str, float]], None]


def train_steps(
    checkpointer: Checkpointer,
    steps: int,
    take_step: Callable[[int], dict[str, float]],
    report: Report,
) -> None:
    """Takes the steps that the checkpoint lacks. Each must seed itself, and returns its losses."""
    hardware.keep_freed_memory()
    hardware.make_repeatable()
    if 0 < (done := len(checkpointer.history)) < steps:
        log.info("Resuming from step %d.", done)
    for step in range(done, steps):
        checkpointer.record(losses := take_step(step), last=step + 1 == steps)
        report(step + 1, steps, losses)


def as_part(report: Report, before: int, total: int) -> Report:
    """For some of a training's `total` steps, which come after `before` others."""
    return lambda done, _, losses: report(before + done, total, losses)


def seed_for(*path: object) -> int:
    """A seed that depends only on its arguments, so a resumed run draws what an unbroken one does.

    To reword a label in `path` changes the weights that a seed gives.
    """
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
