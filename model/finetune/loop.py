"""The one training loop behind both recipes."""

from collections import defaultdict
from logging import getLogger
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor

from polystyle.model import hardware
from polystyle.model.finetune.progress import Progress
from polystyle.model.finetune.rates import build_optimizers, build_search
from polystyle.model.finetune.recipe import Recipe
from polystyle.model.finetune.studio import References, Studio
from polystyle.model.finetune.team import ALONE, GradientSum, Team
from polystyle.model.networks.vgg import Vgg
from polystyle.model.optimizers import warm_then_fall
from polystyle.model.prior import Prior
from polystyle.model.stylizer import Stylizer
from polystyle.model.training import Report, require_finite, seed_for

log = getLogger(__name__)


class Trained(NamedTuple):
    styles: dict[str, Tensor]  # the styles' weights, stacked
    history: list[dict[str, float]]  # each step's losses


def train_styles(
    prior: Prior,
    references: References,
    vgg: Vgg,
    recipe: Recipe,
    *,
    seed: int,
    report: Report,
    checkpoint: Path | None = None,
    team: Team = ALONE,
    elders: Stylizer | None = None,
) -> Trained:
    """Tunes the prior's generator in place. With `elders`, their generator is used, and left as it is."""
    hardware.keep_freed_memory()
    hardware.make_repeatable()
    torch.manual_seed(seed_for(seed, "start"))
    studio = Studio(prior, references, vgg, recipe, elders)
    optimizers = build_optimizers(studio.generator, studio.learners, recipe, elders is not None)
    search = build_search(studio.looks)
    progress = Progress({"descent": optimizers, "search": search}, checkpoint, team)
    if progress.history:
        log.info("Resuming from step %d.", len(progress.history))

    for step in range(len(progress.history), recipe.steps):
        torch.manual_seed(seed_for(seed, "finetune", step))
        order, seen = torch.randperm(references.styles), defaultdict(list)
        for group in order.split(recipe.styles_per_update or references.styles):
            for term, value in _set_gradients(studio, group.tolist(), step, seed, team):
                seen[term].append(value)
            require_finite({t: torch.tensor(v).sum() for t, v in seen.items()}, f"step {step + 1}")
            optimizers.step(warm_then_fall(step, recipe.steps, fall=0.7) if recipe.detail else 1)
            search.step()
        losses = {term: fmean(values) for term, values in sorted(seen.items())}
        progress.record(losses, last=step + 1 == recipe.steps)
        report(step + 1, recipe.steps, losses)

    with torch.no_grad():
        learned = [learner.weights() for learner in studio.learners]
        with hardware.autocast(studio.device, recipe.precision):  # no step has seen the last update
            for style, weights in enumerate(learned):
                require_finite({"final": studio.copy(style, weights, 0)[0].mean()}, "the end")
    styles = {key: torch.cat([weights[key] for weights in learned]).detach() for key in learned[0]}
    if recipe.detail and prior.card.faces:
        styles["shape"] = studio.proportions()
    return Trained(styles, progress.history)


def _set_gradients(
    studio: Studio, group: list[int], step: int, seed: int, team: Team
) -> list[tuple[str, float]]:
    """Draws one picture in each of these styles, and returns all their loss terms.

    Each drawing has its own seed, so it does not matter which process makes it.
    """
    recipe, sitter = studio.recipe, None
    gradients, terms = GradientSum(studio.parameters_of(group), team), []
    # One style at a time, so that only one drawing's activations are held.
    for style in group[team.rank :: team.size]:
        weights = studio.learners[style].weights()
        paired = (step + style) % recipe.paired_every == 0
        with hardware.autocast(studio.device, recipe.precision):
            if sitter is None and not paired:
                torch.manual_seed(seed_for(seed, "sitter", step, group[0]))
                sitter = studio.next_sitter()
            torch.manual_seed(seed_for(seed, "drawing", step, style))
            if sitter is None or paired:
                losses = studio.copy_reference(style, weights, step // recipe.paired_every)
            else:
                losses = studio.draw_sitter(style, weights, sitter)
        (torch.stack([loss.float() for loss in losses.values()]).sum() / len(group)).backward()
        gradients.take()
        terms += [(term, loss.item()) for term, loss in losses.items()]
    gradients.hand_back()
    return [(term, value) for own in team.gather(terms) for term, value in own]
