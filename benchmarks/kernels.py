"""What each hand-written kernel saves: a step's time with PyTorch's own in its place, over ours.

python benchmarks/kernels.py [PIXELS]
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import torch
from torch.nn import functional as F

from polystyle.model.multistyle.loop import take_step
from polystyle.model.multistyle.losses import contextual
from polystyle.model.multistyle.method import Multistyle
from polystyle.model.multistyle.recipe import RECIPES
from polystyle.model.networks import layers, modulated
from polystyle.model.ops import hardware, strided, winograd
from polystyle.model.training.adversarial import r1_penalty
from polystyle.speed import step
from polystyle.speed.measuring import in_turn


def plain_finish(x: torch.Tensor, noise: torch.Tensor, strengths: torch.Tensor) -> torch.Tensor:
    grain, shift = strengths[:, None, :, None, None]
    return F.leaky_relu_(x + (shift + grain * noise), layers.SLOPE)


def plain_halving(x: torch.Tensor, kernel: torch.Tensor) -> torch.Tensor:
    return F.conv2d(x, kernel.expand(x.shape[1], 1, 4, 4), None, 2, 1, groups=x.shape[1])


def plain_contextual(found: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    found, wanted = found.flatten(1).T, wanted.flatten(1).T
    gaps = 1 - F.normalize(found - wanted.mean(0)) @ F.normalize(wanted - wanted.mean(0)).T
    affinity = (-gaps / (gaps.amin(1, keepdim=True) + 1e-5) / contextual.BANDWIDTH).softmax(1)
    return -affinity.amax(0).mean().log()


PLAIN: dict[str, tuple[Any, str, Callable[..., object]]] = {
    "Winograd's convolution": (winograd, "in_float32_on_cpu", lambda _: False),
    "Strided convolutions": (strided, "in_float32_on_cpu", lambda _: False),
    "The blur's gradient": (layers._Filter, "apply", layers._depthwise),
    "The halving blur's gradient": (layers._Halving, "apply", plain_halving),
    "Noise, bias and activation": (modulated._Finish, "apply", plain_finish),
    "The contextual loss's gradient": (contextual, "contextual", plain_contextual),
}


def ratios(work: Callable[[], object]) -> dict[str, float]:
    def without(name: str) -> None:
        with patch.object(*PLAIN[name]):
            work()

    found = in_turn({"ours": work} | {name: partial(without, name) for name in PLAIN}, repeats=3)
    return {name: found[name]["median"] / found["ours"]["median"] for name in PLAIN}


def main(size: int) -> None:
    hardware.keep_freed_memory()
    widths, cpu = step.PUBLISHED_WIDTHS[: size.bit_length() - 2], torch.device("cpu")
    task = step.random_task(widths, RECIPES["paper"], 1, cpu)
    stepping = ratios(partial(take_step, Multistyle(task), 0))
    critic = task.prior.discriminator.requires_grad_()
    real = task.references.signed(0).requires_grad_()
    penalising = ratios(lambda: r1_penalty(critic(real), real, 1).backward())
    print(
        f"{hardware.describe(cpu)}: a step of the paper's recipe, and an R1 penalty, at {size} px"
    )
    for name in PLAIN:
        print(f"{stepping[name]:5.2f} {penalising[name]:5.2f}  {name}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 256)
