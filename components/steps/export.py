"""Write the ONNX graphs, check them, and say how to deploy them."""

from pathlib import Path

from polystyle.components.config.methods import has_strokes
from polystyle.components.config.plans import Plan
from polystyle.components.config.settings import AlignSettings, ExportSettings
from polystyle.components.export.graphs import ONNX_BYTES, REFERENCE_BYTES, write
from polystyle.components.media import face_sets
from polystyle.components.storage import earlier as taken_over
from polystyle.components.storage import step_files
from polystyle.components.storage.sources import Sources
from polystyle.components.validation import listing
from polystyle.model import prior as priors
from polystyle.runtime.errors import UsageError

MOST_REFERENCES = 1100


def check_room(*, sources: Path, plan: Plan, **_: object) -> None:
    """`stylize.onnx` holds each style's reference and weights, which for a baseline are a whole generator."""
    recipe, name = plan.settings.finetune, plan.setting("prior")
    count = len({entry.name for entry in listing.references(Sources.load(sources))})
    strokes = has_strokes(plan.settings.strokes, recipe, priors.describe(name))
    if strokes and count > MOST_REFERENCES:
        raise UsageError(
            f"An ONNX file has room for {MOST_REFERENCES:,} styles with strokes, not {count:,}. "
            "Train fewer at once, or set strokes to false."
        )
    if not recipe.separate:
        return
    backbone = priors.load(name).backbone
    encoder, generator = (
        sum(weight.nbytes for weight in network.parameters())
        for network in (backbone.encoder, backbone.generator)
    )
    room = (ONNX_BYTES - encoder - generator) // (generator + REFERENCE_BYTES * strokes)
    if count > room:
        raise UsageError(
            f"{recipe.recipe} has a generator for each style, and an ONNX file has room for {room} of "
            "this prior's. Train fewer at once, or use `polystyle bench paper`, which exports nothing."
        )


def export(
    faces: Path,
    model: Path,
    earlier: Path,
    onnx: Path,
    *,
    export: ExportSettings,
    align: AlignSettings,
    fingerprint: str,
) -> dict[str, float]:
    checked = taken_over.record(earlier, step_files.PARITY)
    return write(
        model, [*face_sets.files(faces).values()], onnx, export, align, fingerprint, checked
    )
