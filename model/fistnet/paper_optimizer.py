"""How the paper trains the generator's side: as DualStyleGAN does."""

from collections.abc import Callable, Iterable, Iterator

import torch
from torch import Tensor

from polystyle.model.networks.generator import Generator
from polystyle.model.training.optimizers import AveragedAdam, Optimizers

PATH_EVERY, PATH_WEIGHT = 4, 2.0
PATH_SIZE = 256  # its second derivative takes over 17 GB at 1024 px


class PaperOptimizer:
    def __init__(self, weights: Iterable[Tensor], device: torch.device) -> None:
        self.adam = AveragedAdam(weights, 0.0016, (0.0, 0.992), decay=0.9978)
        self.usual_length = torch.zeros((), device=device)
        self.adam.add_param_group({"params": [self.usual_length]})  # so that a checkpoint holds it
        self.optimizers = Optimizers(self.adam)

    def path_length(
        self, draw: Callable[[Tensor, int], Tensor], w_plus: Tensor, step: int
    ) -> Iterator[dict[str, Tensor]]:
        """Now and then: a step in W+ should change every picture by about as much.

        `draw` is told the S row to stop at.
        """
        if step % PATH_EVERY:
            return
        w_plus = w_plus.detach().clone().requires_grad_()
        drawn = draw(w_plus, Generator.rows_up_to(min(PATH_SIZE, 2 << w_plus.shape[1] // 2)))
        probe = torch.randn_like(drawn) / drawn.shape[-1]
        (slopes,) = torch.autograd.grad((drawn * probe).sum(), w_plus, create_graph=True)
        lengths = (slopes.float().square().sum(2).mean(1) + 1e-8).sqrt()
        self.usual_length.lerp_(lengths.detach().mean(), 0.01 if self.usual_length else 1)
        gaps = lengths - float(self.usual_length)
        yield {"path_length": PATH_WEIGHT * PATH_EVERY * gaps.square().mean()}
