"""Optimisers for short schedules."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class Muon(torch.optim.Optimizer):
    """Momentum whose step has all its singular values evened out (Jordan et al., 2024).

    It needs far fewer steps than Adam on small convolutional networks. torch.optim.Muon takes
    only matrices and always computes in bfloat16, which many processors can only emulate.
    `lr` is the root mean square of a step.
    """

    def __init__(self, params: Iterable[Any], lr: float, momentum: float = 0.9) -> None:
        super().__init__(params, {"lr": lr, "momentum": momentum})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is None:
                    continue
                average = self.state[parameter].setdefault("average", torch.zeros_like(parameter))
                average.lerp_(parameter.grad, 1 - group["momentum"])
                ahead = parameter.grad.lerp(average, group["momentum"])
                direction = _orthogonalize(ahead.squeeze(0).flatten(1))
                size = group["lr"] * max(direction.shape) ** 0.5
                parameter.sub_(direction.reshape(parameter.shape), alpha=size)


def _orthogonalize(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps towards the nearest matrix with unit singular values."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if tall else matrix) / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.T if tall else x


class AveragedAdam(torch.optim.Adam):
    """Adam that also keeps a moving average of each weight, as part of its state."""

    def __init__(
        self, params: Iterable[Tensor], lr: float, betas: tuple[float, float], decay: float
    ) -> None:
        super().__init__(params, lr, betas)
        self.decay = decay

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        moving = [p for p in self.param_groups[0]["params"] if p.grad is not None]
        averages = [self.state[p]["average"] if p in self.state else p.clone() for p in moving]
        super().step()
        for parameter, average in zip(moving, averages, strict=True):
            self.state[parameter]["average"] = average.lerp_(parameter, 1 - self.decay)

    @torch.no_grad()
    def take_averages(self) -> None:
        for parameter, state in self.state.items():
            parameter.copy_(state["average"])


class Optimizers:
    """Several optimisers stepped as one, on a common schedule."""

    def __init__(self, *members: torch.optim.Optimizer) -> None:
        self.members = members
        self.rates = [(group, group["lr"]) for one in members for group in one.param_groups]

    @property
    def parameters(self) -> list[Tensor]:
        return [parameter for group, _ in self.rates for parameter in group["params"]]

    def step(self, rate: float = 1) -> None:
        """Steps at `rate` times each group's own rate, and clears the gradients."""
        for group, full in self.rates:
            group["lr"] = full * rate
        for member in self.members:
            member.step()
            member.zero_grad()

    def tensors(self) -> dict[str, Tensor]:
        return {
            f"{index}.{parameter}.{name}": value
            for index, member in enumerate(self.members)
            for parameter, state in member.state_dict()["state"].items()
            for name, value in state.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        saved: list[dict[str, Any]] = [
            member.state_dict() | {"state": {}} for member in self.members
        ]
        weights = [Optimizers(member).parameters for member in self.members]
        for key, value in tensors.items():
            index, parameter, name = key.split(".")
            if value.ndim == 4:  # a fused step needs the weight's own layout, which files lose
                value = torch.empty_like(weights[int(index)][int(parameter)]).copy_(value)
            saved[int(index)]["state"].setdefault(int(parameter), {})[name] = value
        for member, state in zip(self.members, saved, strict=True):
            member.load_state_dict(state)
        groups = [group for member in self.members for group in member.param_groups]
        self.rates = [(group, full) for group, (_, full) in zip(groups, self.rates, strict=True)]


def muon_and_adam(
    equalized: Iterable[torch.nn.Module],
    plain: Iterable[torch.nn.Module],
    rate: float,
    momentum: float = 0.9,
) -> Optimizers:
    """Muon for weight matrices and Adam for the rest, at a `rate` relative to the weights' size.

    StyleGAN2's equalised layers store weights of unit size; plain ones of size 1 / sqrt(inputs).
    """
    matrices, others = [], []
    for networks, unit in ((equalized, True), (plain, False)):
        for parameter in (p for network in networks for p in network.parameters()):
            shape = parameter.squeeze(0).shape
            if len(shape) > 1 and shape[0] > 3 and shape[1:].numel() > 1:
                size = 1 if unit else shape[1:].numel() ** -0.5
                matrices.append({"params": [parameter], "lr": rate * size})
            else:
                size = 1 if unit and len(shape) > 1 and shape[1] > 1 else 0.15
                others.append({"params": [parameter], "lr": rate * size})
    adam = torch.optim.Adam(others, betas=(momentum, 0.99))
    return Optimizers(Muon(matrices, rate, momentum), adam)


def warm_then_fall(step: int, steps: int, fall: float = 0.6) -> float:
    """A short warm-up, a plateau, then a straight fall to zero over the last `fall` of the steps."""
    return min((step + 1) / min(30, 1 + steps // 20), 1, (steps - step) / max(1, fall * steps))
