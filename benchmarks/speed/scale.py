"""Time, memory and scores against the number of styles, and what the largest model can do."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from time import process_time

import torch
from torch import Tensor

from polystyle.components.export import export_alone
from polystyle.components.support.settings import ExportSettings
from polystyle.model.code_styles import StyleWeights
from polystyle.model.finetune import head_start
from polystyle.model.finetune.methods.likeness import Likeness, Sitter
from polystyle.model.finetune.recipe import RECIPES
from polystyle.model.finetune.task import Task
from polystyle.model.halves import Half
from polystyle.model.stylizer import Stylizer
from polystyle.speed.measuring import Figures, apart, in_turn, peak_bytes, seconds
from polystyle.speed.setting import Setting, finished, learn, model_of

FEWEST, JUDGED_AT_ONCE = 4, 125
EXERCISES = (Half.LEFT, Half.RIGHT) * 2  # one face alone may happen to suit a style's start


def measure(setting: Setting) -> Figures:
    sizes = setting.sizes
    counts = sorted({min(FEWEST, sizes.styles), sizes.styles, sizes.some, sizes.most})
    runs = [apart(_train, setting, count) for count in counts]
    first, last = runs[0], runs[-1]
    growth = (last["peak_bytes"] - first["peak_bytes"]) / max(1, sizes.most - counts[0])
    return {"runs": runs, "growth_bytes_a_style": growth, "largest": apart(_use, setting)}


def _folder(setting: Setting, count: int) -> Path:
    return setting.scratch / f"model-of-{count}"


def _task(setting: Setting, count: int) -> Task:
    return setting.task(count, replace(RECIPES["likeness"], steps=setting.sizes.steps))


def _train(setting: Setting, count: int) -> Figures:
    task, styles = _task(setting, count), dict[str, Tensor]()
    started = process_time()
    taken = seconds(lambda: styles.update(learn(task)))
    worked, peak, model = process_time() - started, peak_bytes(), model_of(task, styles)
    model = finished(model, task)
    scored = setting.sizes.styles  # the same first styles in every model: do they fare worse?
    model.save(_folder(setting, count), {})
    return {
        "styles": count,
        "steps": task.recipe.steps,
        "seconds_a_style": taken / count,
        "processor_seconds_a_style": worked / count,
        "peak_bytes": peak,
        "scores": setting.scores(model, scored) if count >= scored else {},
        "weight_bytes_a_style": model.bank[0].nbytes,
        "picture_bytes_a_style": task.references.pixels[0].nbytes,
    }


def _use(setting: Setting) -> Figures:
    sizes, folder = setting.sizes, _folder(setting, setting.sizes.most)
    first = seconds(lambda: Stylizer.load(folder))  # only this one works out the checksums
    model = Stylizer.load(folder).to(setting.device)
    small, task = model.keeping(model.names[: sizes.styles]), _task(setting, sizes.most)
    face, style = task.references.signed(0), torch.zeros(1, dtype=torch.long, device=setting.device)
    with torch.inference_mode():
        works = {"large": partial(model, face, style), "small": partial(small, face, style)}
        drawing = in_turn(works, 4 * sizes.repeats)
    export = partial(
        export_alone, str(folder), setting.scratch / "onnx", ExportSettings(float16=False)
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
    """Each style's at its start and at its end, on the same exercises."""
    task, styles, pairs = replace(task, elders=head_start.begin(task.prior)), len(model.names), []
    for first in range(0, styles, JUDGED_AT_ONCE):
        cohort = range(styles)[first : first + JUDGED_AT_ONCE]
        method = Likeness(replace(task, references=task.references.only(cohort)))
        sitters = [*map(method.next_sitter, EXERCISES)]
        for place, style in enumerate(cohort):
            ends = method.learners[place].weights(), model.named(model.bank[style, None])
            before, after = (_loss(method, place, weights, sitters) for weights in ends)
            pairs.append((before, after))
    return pairs


def _loss(method: Likeness, style: int, weights: StyleWeights, sitters: list[Sitter]) -> float:
    torch.manual_seed(0)
    return fmean(float(sum(method.draw_sitter(style, weights, one).values())) for one in sitters)
