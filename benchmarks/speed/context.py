"""What a benchmark works with: its pictures, its sizes, and trainings of `mini` on them."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import torch
from PIL import ImageFilter, ImageOps
from torch import Tensor

from polystyle.components.media.stacks import read_stack
from polystyle.components.training import finetuning, loss_networks, strokes
from polystyle.components.training.job import TrainingJob
from polystyle.experiments.results import Sample
from polystyle.model import prior as priors
from polystyle.model.bundled_networks import with_face_network
from polystyle.model.multistyle.loop import train_styles
from polystyle.model.multistyle.mixing import MixingSet
from polystyle.model.multistyle.recipe import Recipe
from polystyle.model.multistyle.task import References, Task
from polystyle.model.ops.pixels import from_pillow, to_bytes, to_pillow, to_signed
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights import records
from polystyle.runtime.faces import framing

FILTERS = (ImageFilter.SMOOTH_MORE, ImageFilter.EDGE_ENHANCE, ImageFilter.MedianFilter(5))


@dataclass(frozen=True)
class Sizes:
    pixels: int = 1024
    repeats: int = 5
    styles: int = 12
    compared: int = 12  # the styles that the slow sides train in full. With 0, they are not scored
    some: int = 120
    most: int = 1000
    steps: int = 30  # for each of those
    inputs: int = 1000


QUICK = Sizes(repeats=2, styles=2, compared=0, some=8, most=16, steps=2, inputs=40)


@dataclass(frozen=True)
class BenchContext:
    sample: Sample
    sizes: Sizes
    device: torch.device
    scratch: Path
    against: Path | None = None  # a Python that has another release

    def references(self, count: int) -> Tensor:
        """uint8: the sample's styles, and then as many as it takes, recoloured and filtered."""
        real = read_stack(self.sample.first(count).styles.values())
        chance, made = torch.Generator().manual_seed(0), real.new_empty(count, *real.shape[1:])
        made[: len(real)] = real
        for number in range(len(real), count):
            picture = to_pillow(real[number % len(real)]).filter(FILTERS[number % len(FILTERS)])
            signed = to_signed(from_pillow(ImageOps.posterize(picture, 3 + number % 5)))
            mixing = torch.eye(3, 4) + 0.2 * torch.randn(3, 4, generator=chance)
            made[number] = to_bytes(
                (signed.permute(1, 2, 0) @ mixing[:, :3] + mixing[:, 3]).permute(2, 0, 1)
            )
        return made

    def task(self, count: int, recipe: Recipe) -> Task:
        pixels, mini = self.references(count), priors.load("mini").to(self.device)
        mini = with_face_network(mini) if recipe.detail else mini
        codes = [mini.backbone.encoder(to_signed(one.to(self.device))) for one in pixels.split(1)]
        mixing = MixingSet.make(mini.backbone.generator, torch.cat(codes), 500, 0)
        vgg = loss_networks.vgg(records.VGG16, self.device)
        return Task(mini, References(pixels, [*range(count)], mixing), recipe, 0, vgg)

    def train(self, task: Task) -> Stylizer:
        """As the pipeline does: with its checkpoints, and on as many processes."""
        job = TrainingJob.make(
            "mini", task.recipe, [records.VGG16], 0, self.device, task.references, torch.empty(0)
        )
        with TemporaryDirectory(dir=self.scratch) as checkpoints:
            model = finetuning.train(job, _names(task), self.device, Path(checkpoints))[0]
        return finished(model, task) if task.recipe.detail else model

    def scores(self, model: Stylizer, count: int) -> dict[str, float]:
        """The means over the model's first styles."""
        from polystyle.components.config.settings import EvaluateSettings
        from polystyle.components.evaluation.evaluator import Evaluator
        from polystyle.components.evaluation.metric import StyleTargets

        with torch.inference_mode():
            evaluator, found = (
                Evaluator(self.sample.inputs.values(), EvaluateSettings(), self.device),
                [],
            )
            for name, reference in zip(model.names, self.references(count), strict=False):
                to_pillow(reference).save(file := self.scratch / "reference.png")
                found.append(
                    evaluator.score(name, evaluator.draw(model, name), StyleTargets(file)).means
                )
        return {metric: fmean(one[metric] for one in found) for metric in found[0]}


def learn(task: Task) -> dict[str, Tensor]:
    """In this process alone."""
    return train_styles(task, lambda *_: None).styles


def model_of(task: Task, styles: dict[str, Tensor]) -> Stylizer:
    return Stylizer(task.prior.backbone, task.prior.card, _names(task), styles)


def finished(model: Stylizer, task: Task) -> Stylizer:
    """With its references' strokes."""
    pictures = (to_pillow(one) for one in task.references.pixels)
    return strokes.with_strokes(model, ([strokes.cut(one, framing.whole(one))] for one in pictures))


def _names(task: Task) -> list[str]:
    return [f"style-{number}" for number in range(task.references.styles)]
