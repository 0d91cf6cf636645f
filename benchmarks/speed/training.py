"""The time that a style takes, and what it buys."""

from dataclasses import replace
from statistics import fmean

import torch
from torch import Tensor

from polystyle.model.multistyle.loop import take_step
from polystyle.model.multistyle.losses.totals import PairedLoss
from polystyle.model.multistyle.method import Multistyle
from polystyle.model.multistyle.recipe import FAST, RECIPES, Recipe
from polystyle.model.multistyle.task import Task, stacked
from polystyle.model.styles.code_styles import draw_codes
from polystyle.model.stylizer import Stylizer
from polystyle.speed import baseline
from polystyle.speed.context import BenchContext, model_of
from polystyle.speed.measuring import Figures, apart, peak_bytes, seconds, timed

TIMED_STEPS, UNSEEN_CODES = 10, 8


def default_recipe(context: BenchContext) -> Figures:
    sizes = context.sizes
    ours = apart(_in_full, context, RECIPES["likeness"], sizes.styles, sizes.compared)
    theirs = apart(_baseline, context)
    ratio = theirs["seconds_a_style"] / ours["seconds_a_style"]
    return {"ours": ours, "baseline": theirs, "times_faster": ratio}


def fast_preset(context: BenchContext) -> Figures:
    count = context.sizes.compared
    paper, fast = (
        apart(_in_full, context, recipe, count, count)
        if count
        else apart(_in_part, context, recipe)
        for recipe in (RECIPES["paper"], FAST)
    )
    ratio = paper["seconds_a_style"] / fast["seconds_a_style"]
    return {"paper": paper, "fast": fast, "times_faster": ratio}


def _in_full(context: BenchContext, recipe: Recipe, count: int, scored: int) -> Figures:
    task, trained = context.task(count, recipe), list[Stylizer]()
    taken = seconds(lambda: trained.append(context.train(task)))
    figures = {"styles": count, "steps": recipe.steps, "seconds_a_style": taken / count}
    figures["peak_bytes"], model = peak_bytes(), trained[0]
    if not scored:
        return figures
    paired = {} if recipe.detail else {"paired_loss": _paired_loss(task, model)}
    return figures | paired | {"scored": scored, "scores": context.scores(model, scored)}


def _in_part(context: BenchContext, recipe: Recipe) -> Figures:
    method = Multistyle(context.task(1, recipe))
    return _scaled_up(timed(lambda: take_step(method, 0), TIMED_STEPS // 2), recipe.steps)


def _scaled_up(step: Figures, steps: int) -> Figures:
    return {"step": step, "steps": steps, "seconds_a_style": steps * step["median"], "styles": 0}


def _baseline(context: BenchContext) -> Figures:
    count, learned = context.sizes.compared, list[dict[str, Tensor]]()
    task = context.task(max(1, count), RECIPES["jojogan"])
    networks, given = (task.prior.backbone.generator, task.prior.discriminator), task.references

    def begin(style: int) -> baseline.Training:
        return baseline.Training(*networks, given.signed(style), given.mixing.codes[style, None])

    def train(style: int) -> None:
        training = begin(style)
        for _ in range(baseline.STEPS):
            training.step()
        learned.append(training.learned())

    torch.manual_seed(0)
    figures = _scaled_up(timed(begin(0).step, TIMED_STEPS), baseline.STEPS)
    if not count:
        return figures
    taken = seconds(lambda: [*map(train, range(count))])
    figures |= {"styles": count, "seconds_a_style": taken / count, "peak_bytes": peak_bytes()}
    return figures | {"scores": context.scores(model_of(task, stacked(learned)), count)}


@torch.no_grad()
def _paired_loss(task: Task, model: Stylizer) -> float:
    """The paper's, on whole pictures, under codes that no training drew."""
    loss, generator = PairedLoss(replace(task, recipe=RECIPES["paper"])), model.backbone.generator
    unseen = replace(task.references.mixing, drawn=generator.usual_codes(UNSEEN_CODES, 1)[:, 0])
    totals = []
    for style, row in enumerate(model.bank.split(1)):
        for draw in range(UNSEEN_CODES):
            drawn = draw_codes(generator, model.named(row), unseen.code(style, draw))
            totals.append(float(sum(loss(drawn, loss.kept(style)).values())))
    return fmean(totals)
