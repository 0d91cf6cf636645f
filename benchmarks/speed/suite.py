"""The parts of the benchmark, and its file."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryDirectory

from polystyle.components.config.settings import Settings
from polystyle.components.system import code_version
from polystyle.experiments.sampling import Given, make_sample
from polystyle.model.io.manifests import read_json, write_json
from polystyle.model.io.tensor_files import MARK
from polystyle.model.multistyle.recipe import RECIPES
from polystyle.runtime.batches import require_marked
from polystyle.runtime.errors import UsageError
from polystyle.speed import drawing, release, scale, step, training
from polystyle.speed.context import QUICK, BenchContext, Sizes
from polystyle.speed.measuring import Figures, apart, machine

log = getLogger(__name__)
PARTS: dict[str, Callable[[BenchContext], Figures]] = {
    "step": lambda s: step.measure(s.sizes.pixels, s.sizes.repeats, s.device),
    "default": training.default_recipe,
    "fast": training.fast_preset,
    "drawing": drawing.measure,
    "release": release.measure,
    "scale": scale.measure,
    "forty": lambda s: apart(
        step.as_the_paper_timed_it, s.sizes.pixels, RECIPES["paper"].steps, s.device
    ),
}
NOT_QUICK, FOR_A_GPU = ("scale", "forty"), ("forty",)
LARGEST = 100_000


def choose_sizes(quick: bool, given: Mapping[str, str]) -> Sizes:
    sizes = QUICK if quick else Sizes()
    for name, text in given.items():
        lowest = int(name != "compared")
        if name not in asdict(sizes):
            raise UsageError(f"There is no size '{name}'. The sizes: {', '.join(asdict(sizes))}.")
        if not (text.isdecimal() and len(text) < 10 and lowest <= int(text) <= LARGEST):
            raise UsageError(f"--size {name} takes a whole number from {lowest} to {LARGEST}.")
        sizes = replace(sizes, **{name: int(text)})
    if sizes.pixels not in (128, 256, 512, 1024):
        raise UsageError("--size pixels takes 128, 256, 512 or 1024.")
    if not sizes.compared <= sizes.styles <= sizes.some <= sizes.most:
        raise UsageError("The sizes compared, styles, some and most must rise in that order.")
    return sizes


def choose_parts(
    quick: bool, only: Sequence[str], settings: Settings, against: Path | None
) -> list[str]:
    for name in (name for name in only if name not in PARTS):
        raise UsageError(f"There is no part '{name}'. The parts: {', '.join(PARTS)}.")
    if bool(only) and ("release" in only) != bool(against):
        raise UsageError("The part release and --against need each other.")
    unfit = [*(NOT_QUICK if quick else () if settings.torch_device.type == "cuda" else FOR_A_GPU)]
    unfit += ["release"] * (not against)
    return [name for name in PARTS if (name in only if only else name not in unfit)]


def run(
    out: Path,
    parts: Sequence[str],
    sizes: Sizes,
    given: Given,
    settings: Settings,
    against: Path | None,
) -> Iterator[tuple[str, Figures]]:
    """Each part is written as it ends. The file keeps any others from an earlier run."""
    content, device = _earlier(out), settings.torch_device
    write_json(content, out)  # a place that cannot be written should fail now
    with TemporaryDirectory() as scratch:
        sample, _ = make_sample(given, settings, Path(scratch))
        context = BenchContext(sample, sizes, device, Path(scratch), against and against.absolute())
        about = {
            "machine": machine(device),
            "sizes": asdict(sizes),
            "code": code_version.releases(),
        }
        for number, name in enumerate(parts, 1):
            log.info("Part %d of %d: %s", number, len(parts), name)
            content[name] = about | {"given_styles": len(sample.styles)} | PARTS[name](context)
            write_json(content, out)
            yield name, content[name]


def _earlier(out: Path) -> Figures:
    if not out.exists():
        return dict(MARK)
    content: Figures = {}
    with suppress(OSError, ValueError, TypeError):
        content |= read_json(out)
    require_marked({out: MARK.items() <= content.items()}, UsageError)
    return content
