"""Saving a training so that it can go on after a break, and clearing such files away."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors.torch import load

from polystyle.model.io.tensor_files import group, nest, numbered, serialize
from polystyle.model.training.optimizers import Optimizers
from polystyle.model.training.process_group import ALONE, ProcessGroup
from polystyle.runtime.errors import LossNotFinite
from polystyle.runtime.media.files import drop_older, write_whole

WORK_PER_SAVE = 50  # saving takes at most one part in this many of the training's time
KEPT_DAYS = 7  # a checkpoint that nobody resumes goes after this long

History = list[dict[str, float]]  # each step's losses


class Checkpointer:
    def __init__(
        self,
        file: Path | None,
        optimizers: Mapping[str, Optimizers],
        network: torch.nn.Module | None = None,
        process_group: ProcessGroup = ALONE,
    ) -> None:
        """Restores from `file` if it exists. Only a group's first process is given one.

        It holds the optimisers' weights, or all of `network`, whose buffers may change too.
        """
        self.file, self.optimizers, self.next_save = file, optimizers, 0.0
        trained = numbered([p for one in optimizers.values() for p in one.parameters])
        self.weights = network.state_dict() if network else trained
        self.history: History = []
        self.seconds, self.clock = 0.0, time.monotonic()  # the time that those steps took
        if stored := process_group.share(file.read_bytes() if file and file.exists() else b""):
            self._restore(load(stored))

    def record(self, losses: dict[str, float], last: bool) -> None:
        self.history.append(losses)
        started = time.monotonic()
        self.seconds, self.clock = self.seconds + started - self.clock, started
        if self.file and (last or started >= self.next_save):
            history = bytearray(json.dumps(self.history), "ascii")
            states = {name: one.tensors() for name, one in self.optimizers.items()}
            tensors = nest({"weights": self.weights, **states})
            tensors["history"] = torch.frombuffer(history, dtype=torch.uint8)
            tensors["seconds"] = torch.tensor(self.seconds)
            write_whole(self.file, serialize(tensors))
            self.next_save = started + WORK_PER_SAVE * (time.monotonic() - started)

    @torch.no_grad()
    def _restore(self, tensors: dict[str, torch.Tensor]) -> None:
        self.history = json.loads(tensors["history"].numpy().tobytes())
        self.seconds = float(tensors["seconds"])
        for key, value in group(tensors, "weights").items():
            self.weights[key].copy_(value)
        for name, one in self.optimizers.items():
            one.restore(group(tensors, name))


@contextmanager
def checkpoint_in(folder: Path, key: str) -> Iterator[Path]:
    """The file for the training that has this checksum. A diverged one must not be resumed."""
    drop_older([*others_in(folder, key), *folder.glob(".*.partial")], KEPT_DAYS)
    checkpoint = folder / f"{key}.checkpoint"
    try:
        yield checkpoint
    except LossNotFinite:
        discard(checkpoint)
        raise


def others_in(folder: Path, key: str) -> list[Path]:
    return [file for file in folder.glob("*.checkpoint") if not file.name.startswith(key)]


def part_of(checkpoint: Path, name: object) -> Path:
    """The file for one part of a training."""
    return checkpoint.with_stem(f"{checkpoint.stem}-{name}")


def discard(checkpoint: Path) -> None:
    """With those of its parts."""
    for file in checkpoint.parent.glob(f"{checkpoint.stem}*.checkpoint"):
        file.unlink(missing_ok=True)
