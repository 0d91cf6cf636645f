"""Training styles: a new model's, or more for a model whose own stay as they are."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import torch

from polystyle.components.system.progress import reporting
from polystyle.components.training import launcher, worker_pool
from polystyle.components.training.job import TrainingJob
from polystyle.model.io import checksums
from polystyle.model.multistyle.loop import Trained
from polystyle.model.multistyle.recipe import Recipe
from polystyle.model.stylizer import Stylizer
from polystyle.model.training.checkpoints import checkpoint_in
from polystyle.model.training.process_group import ALONE


def train(
    job: TrainingJob,
    names: Sequence[str],
    device: torch.device,
    checkpoints: Path,
    *,
    processes: int = 1,
    base: Stylizer | None = None,
    kept: int = 0,
) -> tuple[Stylizer, Trained]:
    """A model of the job's styles alone. With a `base` model, it is for their generator.

    The model that they are for has `kept` further styles.
    """
    of_base = base and checksums.of_bytes(base.bank.cpu().numpy().tobytes())
    with (
        checkpoint_in(checkpoints, checksums.of_values(job.checksum(), of_base)) as checkpoint,
        nullcontext(1) if base else worker_pool.threads_shared_out(job, kept) as workers,
        nullcontext(ALONE) if base else launcher.sharing(job, processes) as process_group,
        reporting(f"training {len(names)} style{'s' * (len(names) > 1)}") as show,
    ):
        if workers > 1 and process_group is ALONE:
            prior, trained = worker_pool.train(job, workers, show, checkpoint)
        else:
            prior, trained = job.train(process_group, device, show, checkpoint, base)
    backbone, card = (base.backbone, base.prior) if base else (prior.backbone, prior.card)
    return Stylizer(backbone, card, names, trained.styles), trained


def for_adding(recipe: Recipe, steps: int) -> Recipe:
    """A style with a generator of its own gains nothing from the others, so it needs all its steps."""
    return recipe if recipe.separate else replace(recipe, steps=steps)
