"""The processes that share one training, which ends with the weights that one alone would give."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor


@dataclass(frozen=True)
class ProcessGroup:
    """This process's place in torch.distributed's default group."""

    rank: int
    size: int

    def share(self, content: bytes, source: int = 0) -> bytes:
        """What the process `source` passed."""
        if self.size == 1:
            return content
        length = torch.tensor(len(content))
        dist.broadcast(length, source)
        buffer = bytearray(content if self.rank == source else int(length))
        if buffer:
            dist.broadcast(torch.frombuffer(buffer, dtype=torch.uint8), source)
        return bytes(buffer)

    def gather(self, note: Any) -> list[Any]:
        """Every process's note, which JSON must be able to hold."""
        own = json.dumps(note).encode()
        return [json.loads(self.share(own, source)) for source in range(self.size)]


ALONE = ProcessGroup(0, 1)


class GradientSum:
    """The gradients of one update's drawings, wherever each was made.

    They are added in float64 and rounded once. In float32 the order of the additions would show in
    the last bit, and training magnifies that into another model.
    """

    def __init__(self, parameters: Sequence[Tensor], process_group: ProcessGroup) -> None:
        self.parameters, self.process_group = parameters, process_group
        self.sums: dict[int, Tensor] = {}

    def take(self) -> None:
        """Moves the last backward pass's gradients into the sum."""
        for index, parameter in enumerate(self.parameters):
            if (gradient := parameter.grad) is not None:
                earlier = self.sums.get(index)
                self.sums[index] = gradient if earlier is None else earlier.double().add_(gradient)
                parameter.grad = None

    def hand_back(self) -> None:
        """Gives each parameter the whole group's gradient. One that nobody used keeps none."""
        if self.process_group.size > 1:
            used = sorted(
                {index for own in self.process_group.gather(list(self.sums)) for index in own}
            )
            zeros = {i: torch.zeros_like(self.parameters[i], dtype=torch.float64) for i in used}
            flat = torch.cat([self.sums.get(i, zeros[i]).double().flatten() for i in used])
            dist.all_reduce(flat)
            parts = zip(used, flat.split([zeros[index].numel() for index in used]), strict=True)
            self.sums = {i: zeros[i].copy_(part.view_as(zeros[i])) for i, part in parts}
        for index, total in self.sums.items():
            self.parameters[index].grad = total.to(self.parameters[index].dtype)
