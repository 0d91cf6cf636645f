"""Write the ONNX graphs, check them, and say how to deploy them."""

from logging import getLogger
from pathlib import Path
from typing import Any

from polystyle.components.support import (
    checksums,
    deployment,
    face_sets,
    layout,
    listing,
    model_folders,
    parity,
    pictures,
    versions,
)
from polystyle.components.support.methods import has_strokes
from polystyle.components.support.outputs import output_folder
from polystyle.components.support.plans import Plan
from polystyle.components.support.settings import ExportSettings
from polystyle.components.support.sources import DEMO, Sources
from polystyle.model import prior as priors
from polystyle.model.errors import PolystyleError, UsageError
from polystyle.model.graphs.writing import (
    usual_controls,
    usual_rows,
    write_graphs,
    write_style_weights,
)
from polystyle.model.manifests import write_json
from polystyle.model.pixels import resize, to_signed
from polystyle.model.strokes.reference import ROW_LENGTH
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights import fetch

log = getLogger(__name__)
ONNX_BYTES, MOST_REFERENCES = 2_000_000_000, 1100
REFERENCE_BYTES = 2 * ROW_LENGTH  # a row is float16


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


def export(faces: Path, model: Path, onnx: Path, *, export: ExportSettings) -> dict[str, float]:
    return _export(Stylizer.load(model), list(face_sets.files(faces).values()), onnx, export)


def export_alone(model: str, out: Path, settings: ExportSettings) -> None:
    stylizer = model_folders.load(model)
    with output_folder(out, "set of graphs") as folder:
        _export(stylizer, sorted((DEMO / "faces").iterdir()), folder.staging, settings)
        folder.publish()


def _export(
    stylizer: Stylizer, faces: list[Path], onnx: Path, export: ExportSettings
) -> dict[str, float]:
    references = REFERENCE_BYTES * len(stylizer.references)
    if references + sum(tensor.nbytes for tensor in stylizer.state_dict().values()) > ONNX_BYTES:
        raise PolystyleError(
            "These styles would not fit in one ONNX file of 2 GB. Remove some first."
        )
    shape = (stylizer.backbone.architecture.to_json(), stylizer.shapes, bool(references))
    shared = fetch.home() / "traces" / versions.code_checksum()[:16]
    traces = shared / checksums.of_values(*shape)[:16]
    if not traces.exists():
        log.info("  Tracing the networks for ONNX, which takes a minute or two the first time.")
    write_graphs(stylizer, onnx, traces, shared, export.float16)
    usual = usual_controls(stylizer, 1) | usual_rows(stylizer, 1)
    del usual["keep_background"]
    write_json({name: values[0].tolist() for name, values in usual.items()}, onnx / "controls.json")
    write_json(stylizer.names, onnx / "styles.json")
    write_style_weights(stylizer, onnx / "style_weights.npy")
    three = resize(to_signed(pictures.read_stack((faces * 3)[:3])), stylizer.backbone.size)
    errors = parity.check_parity(stylizer, onnx, three, export.tolerance)
    record: dict[str, Any] = {"tolerance": export.tolerance, "max_error": errors}
    if export.float16:
        record["float16_tolerance"] = export.float16_tolerance
        record["float16_max_error"] = parity.check_float16(
            stylizer, onnx, three, export.float16_tolerance
        )
    write_json(record, onnx / layout.PARITY)
    deployment.write(
        onnx, stylizer.backbone.size, stylizer.size, ".fp16.onnx" if export.float16 else ".onnx"
    )
    return {"onnx_max_error": max(errors.values())}
