"""One step of the paper's recipe on networks of the published shape, with random weights.

It needs only PyTorch, so that a bare GPU machine can run it: python -m polystyle.speed.step
"""

import json
from dataclasses import replace
from itertools import pairwise

import torch
from torch.nn import functional as F

from polystyle.model.backbone import Architecture, Backbone
from polystyle.model.multistyle.loop import take_step, train_styles
from polystyle.model.multistyle.losses.discriminator import DISCRIMINATOR_STAGES
from polystyle.model.multistyle.method import Multistyle
from polystyle.model.multistyle.mixing import MixingSet
from polystyle.model.multistyle.recipe import FAST, RECIPES, Recipe
from polystyle.model.multistyle.task import References, Task
from polystyle.model.networks.compact_encoder import CompactEncoder
from polystyle.model.networks.discriminator import Discriminator
from polystyle.model.networks.generator import Generator, GeneratorSpec
from polystyle.model.networks.vgg import Vgg
from polystyle.model.prior import Prior, PriorCard
from polystyle.speed import baseline
from polystyle.speed.measuring import Figures, apart, machine, seconds, timed

PUBLISHED_WIDTHS = (512, 512, 512, 512, 512, 256, 128, 64, 32)
PLAIN = replace(RECIPES["paper"], contextual_weight=0)
PAPERS_STYLES = 40


def measure(size: int, repeats: int, device: torch.device) -> Figures:
    widths = PUBLISHED_WIDTHS[: size.bit_length() - 2]
    sides = {"ours": PLAIN, "baseline": None, "fast": FAST}
    found = {name: apart(_steps, widths, one, repeats, device) for name, one in sides.items()}
    rate, ours = apart(_matrix_rate, device)["rate"], found["ours"]["median"]
    return found | {
        "size": size,
        "flops": flops(widths),
        "matrix_flops_a_second": rate,
        "times_the_limit": ours / (flops(widths) / rate),
        "times_faster": found["baseline"]["median"] / ours,
    }


def as_the_paper_timed_it(size: int, steps: int, device: torch.device) -> Figures:
    """Forty styles, with both losses. The paper gives 21 min 32 s for 500 steps on an A40."""
    recipe = replace(RECIPES["paper"], steps=steps)
    task = random_task(PUBLISHED_WIDTHS[: size.bit_length() - 2], recipe, PAPERS_STYLES, device)
    taken = seconds(lambda: train_styles(task, lambda *_: None))
    return {"size": size, "styles": PAPERS_STYLES, "steps": steps, "seconds": taken}


def flops(widths: tuple[int, ...]) -> int:
    """Of the convolutions, done directly: three passes of the generator and two of the discriminator."""
    levels = [((8 << n) ** 2, below, own) for n, (below, own) in enumerate(pairwise(widths))]
    drawing = sum(area * own * (9 * below // 4 + 9 * own + 3) for area, below, own in levels)
    used = levels[-max(DISCRIMINATOR_STAGES) :]
    judging = sum(area * own * (9 * own + 10 * below // 4) for area, below, own in used)
    return 2 * (3 * drawing + 2 * (judging + 3 * levels[-1][0] * widths[-1]))


def _steps(
    widths: tuple[int, ...], recipe: Recipe | None, repeats: int, device: torch.device
) -> Figures:
    task = random_task(widths, recipe or PLAIN, 1, device)
    if recipe:
        method = Multistyle(task)
        return timed(lambda: take_step(method, 0), repeats)
    prior, given = task.prior, task.references
    training = baseline.Training(
        prior.backbone.generator, prior.discriminator, given.signed(0), given.mixing.codes
    )
    return timed(training.step, repeats)


def _matrix_rate(device: torch.device) -> Figures:
    side = 8192 if device.type == "cuda" else 2048
    matrix = torch.randn(side, side, device=device)
    # Convolutions use TF32 on a GPU by default, so the limit must too.
    torch.backends.cuda.matmul.allow_tf32 = True
    # On some processors the same product is twice as quick when it is asked for as a convolution.
    points, weights = matrix.view(1, 32, -1, side).permute(0, 3, 1, 2), matrix[:, :, None, None]
    works = (lambda: matrix @ matrix, lambda: F.conv2d(points, weights))
    return {"rate": 2 * side**3 / min(timed(work, 5)["least"] for work in works)}


def random_task(widths: tuple[int, ...], recipe: Recipe, styles: int, device: torch.device) -> Task:
    torch.manual_seed(0)
    generator = Generator(spec := GeneratorSpec(widths))
    backbone = Backbone(Architecture(spec), generator, CompactEncoder(spec, 16), None)
    card = PriorCard("random", spec.size, False, True, (), {})
    networks = (backbone.requires_grad_(False), Discriminator(widths).requires_grad_(False))
    prior = Prior(card, *networks).to(device)
    pixels = torch.randint(256, (styles, 3, spec.size, spec.size), dtype=torch.uint8)
    mixing = MixingSet.make(generator, generator.usual_codes(styles, 1), 16, 0)
    return Task(prior, References(pixels, [*range(styles)], mixing), recipe, 0, Vgg().to(device))


if __name__ == "__main__":
    from polystyle.speed import step  # a helper process can import it only under this name

    chosen = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    print(
        json.dumps({"machine": machine(chosen), "step": step.measure(1024, 5, chosen)}), flush=True
    )
    if chosen.type == "cuda":
        print(json.dumps(as_the_paper_timed_it(1024, RECIPES["paper"].steps, chosen)))
