"""The one training loop behind every recipe."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from logging import getLogger
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor

from polystyle.model import hardware
from polystyle.model.finetune.methods.jojogan import JoJoGan
from polystyle.model.finetune.methods.likeness import Likeness
from polystyle.model.finetune.methods.mind_the_gap import MindTheGap
from polystyle.model.finetune.methods.multistyle import Multistyle
from polystyle.model.finetune.methods.oneshot_clip import OneshotClip
from polystyle.model.finetune.progress import Progress
from polystyle.model.finetune.task import Method, Task, stacked
from polystyle.model.finetune.team import ALONE, GradientSum, Team
from polystyle.model.training import Report, require_finite, seed_for

log = getLogger(__name__)
METHODS: dict[str, type[Method]] = {
    "likeness": Likeness,
    "paper": Multistyle,
    "jojogan": JoJoGan,
    "jojogan-paper": JoJoGan,
    "mind-the-gap": MindTheGap,
    "oneshot-clip": OneshotClip,
}


class Trained(NamedTuple):
    styles: dict[str, Tensor]  # the styles' weights, stacked
    history: list[dict[str, float]]  # each step's losses
    seconds: float  # over all the sittings that it took


def train_styles(
    task: Task, report: Report, checkpoint: Path | None = None, team: Team = ALONE
) -> Trained:
    """A generator that the styles share is tuned in place, unless it is the elders'."""
    hardware.keep_freed_memory()
    hardware.make_repeatable()
    if not task.recipe.separate:
        return _train(task, report, checkpoint, team)

    count, parts = task.references.styles, list[Trained]()

    def report_all(done: int, steps: int, losses: Mapping[str, float]) -> None:
        report(len(parts) * steps + done, count * steps, losses)

    for style in range(count):  # one after another, so that only one generator is in training
        alone = replace(task, references=task.references.only(style))
        own = checkpoint and checkpoint.with_stem(f"{checkpoint.stem}-{style}")
        parts.append(_train(alone, report_all, own, team))
    steps = zip(*(part.history for part in parts), strict=True)
    history = [{term: fmean(one[term] for one in step) for term in step[0]} for step in steps]
    return Trained(stacked([p.styles for p in parts]), history, sum(p.seconds for p in parts))


def _train(task: Task, report: Report, checkpoint: Path | None, team: Team) -> Trained:
    recipe, styles = task.recipe, task.references.styles
    torch.manual_seed(seed_for(task.seed, "start"))
    method = METHODS[recipe.recipe](task)
    progress = Progress(method.optimizers, checkpoint, team)
    if 0 < len(progress.history) < recipe.steps:
        log.info("Resuming from step %d.", len(progress.history))

    for step in range(len(progress.history), recipe.steps):
        torch.manual_seed(seed_for(task.seed, "finetune", step))
        seen = defaultdict(list)
        for group in torch.randperm(styles).split(recipe.styles_per_update or styles):
            for term, value in _set_gradients(method, group.tolist(), step, team):
                seen[term].append(value)
            require_finite({t: torch.tensor(v).sum() for t, v in seen.items()}, f"step {step + 1}")
            method.update(step)
        losses = {term: fmean(values) for term, values in sorted(seen.items())}
        progress.record(losses, last=step + 1 == recipe.steps)
        report(step + 1, recipe.steps, losses)

    for style in range(styles):  # no step has seen the last update
        require_finite(_losses(method, style, recipe.steps, list(range(styles))), "the end")
    return Trained(method.learned(), progress.history, progress.seconds)


def _set_gradients(
    method: Method, group: list[int], step: int, team: Team
) -> list[tuple[str, float]]:
    """Sets each of these styles its exercise, and returns all their loss terms."""
    gradients, terms = GradientSum(method.parameters_of(group), team), []
    # One style at a time, so that only one drawing's activations are held.
    for style in group[team.rank :: team.size]:
        losses = _losses(method, style, step, group)
        (torch.stack([loss.float() for loss in losses.values()]).sum() / len(group)).backward()
        gradients.take()
        terms += [(term, loss.item()) for term, loss in losses.items()]
    gradients.hand_back()
    return [(term, value) for own in team.gather(terms) for term, value in own]


def _losses(method: Method, style: int, step: int, group: list[int]) -> dict[str, Tensor]:
    """Each exercise has its own seed, so it does not matter which process does it."""
    torch.manual_seed(seed_for(method.task.seed, "drawing", step, style))
    with hardware.autocast(method.device, method.recipe.precision):
        return method.losses(style, step, group)
