"""How far a training has come: all that it needs to go on after a break."""

import json
import time
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load

from polystyle.model.files import write_whole
from polystyle.model.finetune.team import Team
from polystyle.model.optimizers import Optimizers
from polystyle.model.tensor_files import group, nest, numbered, serialize

# Saving takes at most one part in this many of the training's time.
WORK_PER_SAVE = 50


class Progress:
    def __init__(
        self, optimizers: Mapping[str, Optimizers], checkpoint: Path | None, team: Team
    ) -> None:
        """Resumes from `checkpoint` if it exists. Only the team's first process is given one."""
        self.optimizers, self.checkpoint, self.next_save = optimizers, checkpoint, 0.0
        self.weights = numbered([p for one in optimizers.values() for p in one.parameters])
        self.history: list[dict[str, float]] = []  # each finished step's losses
        self.seconds, self.clock = 0.0, time.monotonic()  # the time that those steps took
        stored = checkpoint.read_bytes() if checkpoint and checkpoint.exists() else b""
        if stored := team.share(stored):
            self._restore(load(stored))

    def record(self, losses: dict[str, float], last: bool) -> None:
        self.history.append(losses)
        started = time.monotonic()
        self.seconds, self.clock = self.seconds + started - self.clock, started
        if self.checkpoint and (last or started >= self.next_save):
            history = torch.frombuffer(
                bytearray(json.dumps(self.history), "ascii"), dtype=torch.uint8
            )
            states = {name: one.tensors() for name, one in self.optimizers.items()}
            tensors = nest({"weights": self.weights, **states}) | {"history": history}
            tensors["seconds"] = torch.tensor(self.seconds)
            write_whole(self.checkpoint, serialize(tensors))
            self.next_save = started + WORK_PER_SAVE * (time.monotonic() - started)

    @torch.no_grad()
    def _restore(self, tensors: dict[str, torch.Tensor]) -> None:
        self.history = json.loads(tensors["history"].numpy().tobytes())
        self.seconds = float(tensors["seconds"])
        for key, value in group(tensors, "weights").items():
            self.weights[key].copy_(value)
        for name, one in self.optimizers.items():
            one.restore(group(tensors, name))
