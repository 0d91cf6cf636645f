"""Time, memory and scores against the number of styles, and what the largest model can do."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from time import process_time

import torch
from torch import Tensor

from polystyle.components.config.settings import AlignSettings, ExportSettings
from polystyle.components.export.graphs import export_alone
from polystyle.model.multistyle.likeness import head_start
from polystyle.model.multistyle.likeness.method import ContentImage, Likeness
from polystyle.model.multistyle.recipe import RECIPES
from polystyle.model.multistyle.task import Task
from polystyle.model.ops.halves import Half
from polystyle.model.styles.code_styles import StyleWeights
from polystyle.model.stylizer import Stylizer
from polystyle.speed.context import BenchContext, finished, learn, model_of
from polystyle.speed.measuring import Figures, apart, in_turn, peak_bytes, seconds

FEWEST, JUDGED_AT_ONCE = 4, 125
HALVES = (Half.LEFT, Half.RIGHT) * 2  # one face alone may happen to suit a style's start


def measure(context: BenchContext) -> Figures:
    sizes = context.sizes
    counts = sorted({min(FEWEST, sizes.styles), sizes.styles, sizes.some, sizes.most})
    runs = [apart(_train, context, count) for count in counts]
    first, last = runs[0], runs[-1]
    growth = (last["peak_bytes"] - first["peak_bytes"]) / max(1, sizes.most - counts[0])
    return {"runs": runs, "growth_bytes_a_style": growth, "largest": apart(_use, context)}


def _folder(context: BenchContext, count: int) -> Path:
    return context.scratch / f"model-of-{count}"


def _task(context: BenchContext, count: int) -> Task:
    return context.task(count, replace(RECIPES["likeness"], steps=context.sizes.steps))


def _train(context: BenchContext, count: int) -> Figures:
    task, styles = _task(context, count), dict[str, Tensor]()
    started = process_time()
    taken = seconds(lambda: styles.update(learn(task)))
    worked, peak, model = process_time() - started, peak_bytes(), model_of(task, styles)
    model = finished(model, task)
    scored = context.sizes.styles  # the same first styles in every model: do they fare worse?
    model.save(_folder(context, count), {})
    return {
        "styles": count,
        "steps": task.recipe.steps,
        "seconds_a_style": taken / count,
        "processor_seconds_a_style": worked / count,
        "peak_bytes": peak,
        "scores": context.scores(model, scored) if count >= scored else {},
        "weight_bytes_a_style": model.bank[0].nbytes,
        "picture_bytes_a_style": task.references.pixels[0].nbytes,
    }


def _use(context: BenchContext) -> Figures:
    sizes, folder = context.sizes, _folder(context, context.sizes.most)
    first = seconds(lambda: Stylizer.load(folder))  # only this one works out the checksums
    model = Stylizer.load(folder).to(context.device)
    small, task = model.keeping(model.names[: sizes.styles]), _task(context, sizes.most)
    face, style = task.references.signed(0), torch.zeros(1, dtype=torch.long, device=context.device)
    with torch.inference_mode():
        works = {"large": partial(model, face, style), "small": partial(small, face, style)}
        drawing = in_turn(works, 4 * sizes.repeats)
    export = partial(
        export_alone,
        folder,
        context.scratch / "onnx",
        ExportSettings(float16=False),
        AlignSettings(),
    )
    left = [after / before for before, after in _losses(task, model)]
    return {
        "load_seconds": first,
        "drawing": drawing,
        "losses_that_fell": sum(share < 1 for share in left),
        "most_loss_left": max(left),
        "export_seconds": seconds(export),
    }


@torch.no_grad()
def _losses(task: Task, model: Stylizer) -> list[tuple[float, float]]:
    """Each style's at its start and at its end, on the same samples."""
    task, styles, pairs = replace(task, base=head_start.begin(task.prior)), len(model.names), []
    for first in range(0, styles, JUDGED_AT_ONCE):
        cohort = range(styles)[first : first + JUDGED_AT_ONCE]
        method = Likeness(replace(task, references=task.references.only(cohort)))
        contents = [*map(method.next_content, HALVES)]
        for place, style in enumerate(cohort):
            ends = method.style_parameters[place].weights(), model.named(model.bank[style, None])
            before, after = (_loss(method, place, weights, contents) for weights in ends)
            pairs.append((before, after))
    return pairs


def _loss(
    method: Likeness, style: int, weights: StyleWeights, contents: list[ContentImage]
) -> float:
    torch.manual_seed(0)
    return fmean(float(sum(method.draw_content(style, weights, one).values())) for one in contents)
