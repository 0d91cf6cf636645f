"""Training many styles by any of the recipes, a cohort at a time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor

from polystyle.model.multistyle.baselines.jojogan import JoJoGan
from polystyle.model.multistyle.baselines.mind_the_gap import MindTheGap
from polystyle.model.multistyle.baselines.oneshot_clip import OneshotClip
from polystyle.model.multistyle.likeness import head_start
from polystyle.model.multistyle.likeness.method import Likeness
from polystyle.model.multistyle.method import Multistyle
from polystyle.model.multistyle.task import Method, Task
from polystyle.model.ops import hardware
from polystyle.model.stylizer import Stylizer
from polystyle.model.training.checkpoints import Checkpointer, History, part_of
from polystyle.model.training.loop import Report, as_part, require_finite, seed_for, train_steps
from polystyle.model.training.process_group import ALONE, GradientSum, ProcessGroup

COHORT = 12
BASE_STYLES = 24  # if `likeness` tunes the generator, it does so with the first styles alone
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
    history: History
    seconds: float  # over all the runs that it took


def train_styles(
    task: Task, report: Report, checkpoint: Path | None = None, process_group: ProcessGroup = ALONE
) -> Trained:
    """A generator that the styles share is tuned in place, unless it is the base model's."""
    hardware.keep_freed_memory()
    hardware.make_repeatable()
    if task.recipe.detail:
        task = _with_base(task)
    cohorts, parts, styles = _cohorts(task), list[Trained](), dict[str, Tensor]()

    for number, cohort in enumerate(cohorts):
        steps, own = task.recipe.steps, checkpoint and part_of(checkpoint, number)
        shown = as_part(report, number * steps, len(cohorts) * steps)
        some = replace(task, references=task.references.only(cohort))
        part = _train(some, shown, own, process_group)
        for key, value in part.styles.items():  # into place now, so that no style is held twice
            if key not in styles:
                styles[key] = value.new_empty(task.references.styles, *value.shape[1:])
            styles[key][cohort.start : cohort.stop] = value
        parts.append(part._replace(styles={}))
        if task.recipe.tunes_generator:
            names = [*map(str, cohort)]
            base = Stylizer(task.prior.backbone, task.prior.card, names, part.styles)
            task = replace(task, base=base, recipe=replace(task.recipe, generator_rate=0))
    return Trained(styles, mean_history(parts, cohorts), sum(part.seconds for part in parts))


def mean_history(parts: Sequence[Trained], cohorts: Sequence[range]) -> History:
    """Each step's mean of each term, over the styles that had it then."""
    history = []
    for losses in zip(*(part.history for part in parts), strict=True):
        values, counts = defaultdict(list), defaultdict(list)
        for own, cohort in zip(losses, cohorts, strict=True):
            for term, value in own.items():
                values[term].append(value)
                counts[term].append(len(cohort))
        history.append({term: fmean(values[term], counts[term]) for term in sorted(values)})
    return history


def _with_base(task: Task) -> Task:
    """The styles for new ones to start from: the prior's if they fit the generator, or the model's."""
    if not task.base:
        return replace(task, base=head_start.begin(task.prior))
    base = head_start.for_generator_of(task.base.backbone, task.prior) or task.base
    return replace(task, base=base, recipe=replace(task.recipe, generator_rate=0))


def _cohorts(task: Task) -> list[range]:
    """The styles that train together. Only one cohort's losses and optimisers are held at a time."""
    recipe, styles = task.recipe, range(task.references.styles)
    size = 1 if recipe.separate else COHORT if recipe.detail else len(styles)
    first = BASE_STYLES if recipe.tunes_generator else size
    return [styles[:first], *(styles[n : n + size] for n in styles[first::size])]


def _train(
    task: Task, report: Report, checkpoint: Path | None, process_group: ProcessGroup
) -> Trained:
    recipe, styles = task.recipe, task.references.styles
    torch.manual_seed(seed_for(task.seed, "start"))
    method = METHODS[recipe.recipe](task)
    checkpointer = Checkpointer(checkpoint, method.optimizers, None, process_group)
    step = partial(take_step, method, process_group=process_group)
    train_steps(checkpointer, recipe.steps, step, report)
    for style in range(styles):  # no step has seen the last update
        require_finite(_losses(method, style, recipe.steps, list(range(styles))), "the end")
    return Trained(method.learned(), checkpointer.history, checkpointer.seconds)


def take_step(method: Method, step: int, process_group: ProcessGroup = ALONE) -> dict[str, float]:
    """Trains every style on one sample, and returns the mean of each loss term."""
    torch.manual_seed(seed_for(method.task.seed, "finetune", step))
    seen, styles = defaultdict(list), method.references.styles
    at_once = 0 if method.recipe.independent else method.recipe.styles_per_update
    for group in torch.randperm(styles).split(at_once or styles):
        for term, value in _set_gradients(method, group.tolist(), step, process_group):
            seen[term].append(value)
        require_finite({t: torch.tensor(v).sum() for t, v in seen.items()}, f"step {step + 1}")
        method.update(step)
    return {term: fmean(values) for term, values in sorted(seen.items())}


def _set_gradients(
    method: Method, group: list[int], step: int, process_group: ProcessGroup
) -> list[tuple[str, float]]:
    """Draws a sample in each of these styles, and returns all their loss terms."""
    gradients, terms = GradientSum(method.parameters_of(group), process_group), []
    share = 1 if method.recipe.independent else len(group)
    # One style at a time, so that only one drawing's activations are held.
    for style in group[process_group.rank :: process_group.size]:
        losses = _losses(method, style, step, group)
        (torch.stack([loss.float() for loss in losses.values()]).sum() / share).backward()
        gradients.take()
        terms += [(term, loss.detach()) for term, loss in losses.items()]
    gradients.hand_back()
    values = [(term, loss.item()) for term, loss in terms]  # only now, as this waits for a GPU
    return [(term, value) for own in process_group.gather(values) for term, value in own]


def _losses(method: Method, style: int, step: int, group: list[int]) -> dict[str, Tensor]:
    """Each sample has its own seed, so it does not matter which process does it."""
    torch.manual_seed(seed_for(method.task.seed, "drawing", step, style))
    with hardware.autocast(method.device, method.recipe.precision):
        return method.losses(style, step, group)
