"""The one training loop behind both recipes."""

from collections import defaultdict
from logging import getLogger
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor

from polystyle.model import augment, hardware
from polystyle.model.finetune.learners import AdapterLearner, Learner, Typical
from polystyle.model.finetune.paired import paired_losses
from polystyle.model.finetune.progress import Progress
from polystyle.model.finetune.rates import build_optimizers, build_search
from polystyle.model.finetune.recipe import Recipe
from polystyle.model.finetune.team import ALONE, GradientSum, Team
from polystyle.model.finetune.unpaired import Look, Sitting
from polystyle.model.mixing import MixingSet
from polystyle.model.networks.detail_encoder import MARGIN, ROW_32
from polystyle.model.networks.generator import Canvas
from polystyle.model.networks.vgg import Vgg
from polystyle.model.optimizers import warm_then_fall
from polystyle.model.pixels import grey, resize, to_signed
from polystyle.model.prior import Prior
from polystyle.model.styles import StyleWeights, draw_styled
from polystyle.model.training import Report, require_finite, seed_for

log = getLogger(__name__)
JIGGLE, BLURRED_SIZE = 0.04, 64


class Trained(NamedTuple):
    styles: dict[str, Tensor]  # the styles' weights, stacked
    history: list[dict[str, float]]  # each step's losses


def train_styles(
    prior: Prior,
    references: Tensor,
    mixing: MixingSet,
    vgg: Vgg,
    recipe: Recipe,
    *,
    seed: int,
    report: Report,
    checkpoint: Path | None = None,
    team: Team = ALONE,
) -> Trained:
    """Tunes the prior's generator in place. `references` are uint8 [styles, 3, size, size]."""
    hardware.keep_freed_memory()
    hardware.make_repeatable()
    torch.manual_seed(seed_for(seed, "start"))
    studio = _Studio(prior, references, mixing, vgg, recipe)
    optimizers = build_optimizers(studio.generator, studio.learners, recipe)
    search = build_search(studio.looks)
    progress = Progress({"descent": optimizers, "search": search}, checkpoint, team)
    if progress.history:
        log.info("Resuming from step %d.", len(progress.history))

    for step in range(len(progress.history), recipe.steps):
        torch.manual_seed(seed_for(seed, "finetune", step))
        order, seen = torch.randperm(len(references)), defaultdict(list)
        for group in order.split(recipe.styles_per_update or len(references)):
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
    return Trained(styles, progress.history)


def _set_gradients(
    studio: "_Studio", group: list[int], step: int, seed: int, team: Team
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


class _Sitter(NamedTuple):
    s: list[Tensor]
    detail: dict[int, Tensor]
    start: Canvas  # the frozen layers' work, which all styles share
    sitting: Sitting


class _Studio:
    """The two exercises that a style can be set."""

    def __init__(
        self, prior: Prior, references: Tensor, mixing: MixingSet, vgg: Vgg, recipe: Recipe
    ) -> None:
        self.prior, self.references, self.mixing, self.vgg, self.recipe = (
            prior,
            references,
            mixing,
            vgg,
            recipe,
        )
        self.generator, self.device = prior.backbone.generator, prior.backbone.generator.device
        self.learners: list[Learner] = []
        self.looks: list[Look] = []
        typical = Typical(prior.backbone, self._signed(prior.pool[:16])) if recipe.detail else None
        for pixels in references:
            if typical is None:
                self.learners.append(Learner(self.generator))
                continue
            reference = self._signed(pixels[None])
            self.learners.append(AdapterLearner(typical, reference))
            with hardware.autocast(self.device, recipe.precision):
                self.looks.append(Look(reference, vgg))

    def parameters_of(self, styles: list[int]) -> list[Tensor]:
        """All that drawings in these styles can give a gradient."""
        found: list[Tensor] = [p for p in self.generator.parameters() if p.requires_grad]
        for style in styles:
            found += self.learners[style].free.values()
            found += self.looks[style].searched if self.looks else []
        return found

    def copy(self, style: int, weights: StyleWeights, draw: int) -> tuple[Tensor, Tensor]:
        """What the style makes of its reference's mixed code, and what it should."""
        reference, s = self._signed(self.references[style, None]), self.mixing.code(style, draw)
        if not self.recipe.detail:
            return draw_styled(self.generator, weights, s, {}, fresh_noise=True), reference
        # The detail path gets only a blurred grey copy: strokes and colours must come from the style.
        reference = augment.jiggle(augment.mirror(reference), JIGGLE)
        blurred = grey(resize(resize(reference, BLURRED_SIZE), reference.shape[-1]))
        assert self.prior.backbone.detail is not None
        detail = self.prior.backbone.detail(blurred)
        drawn = draw_styled(self.generator, weights, s, detail, fresh_noise=True)
        inside = slice(2 * MARGIN, -2 * MARGIN)
        return drawn[:, :, inside, inside], reference[:, :, inside, inside]

    def copy_reference(self, style: int, weights: StyleWeights, draw: int) -> dict[str, Tensor]:
        return paired_losses(
            *self.copy(style, weights, draw), self.prior.discriminator, self.vgg, self.recipe
        )

    def next_sitter(self) -> _Sitter:
        face = augment.mirror(
            self._signed(self.prior.pool[torch.randint(len(self.prior.pool), (1,))])
        )
        if torch.rand(()) < 0.6:
            face = augment.relight(augment.vary_surroundings(face, colour=0.6))
        w_plus, detail = self.prior.backbone.encode(face)
        s = self.generator.to_s(w_plus)
        return _Sitter(s, detail, self.generator.draw(s, stop=ROW_32), Sitting(face, self.vgg))

    def draw_sitter(self, style: int, weights: StyleWeights, sitter: _Sitter) -> dict[str, Tensor]:
        drawn = draw_styled(
            self.generator, weights, sitter.s, sitter.detail, start=sitter.start, fresh_noise=True
        )
        return self.looks[style].losses(drawn, sitter.sitting, self.recipe)

    def _signed(self, pixels: Tensor) -> Tensor:
        return to_signed(pixels.to(self.device))
