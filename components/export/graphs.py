"""Writing a model's ONNX graphs, checked, with all that is needed to deploy them."""

from logging import getLogger
from pathlib import Path
from typing import Any

from polystyle.components.config.settings import ExportSettings
from polystyle.components.export import deployment, parity
from polystyle.components.media import pictures
from polystyle.components.storage import step_files
from polystyle.components.storage.outputs import output_folder
from polystyle.components.storage.sources import DEMO
from polystyle.components.system import code_version
from polystyle.model.errors import PolystyleError
from polystyle.model.export.writing import (
    usual_controls,
    usual_rows,
    write_graphs,
    write_style_weights,
)
from polystyle.model.io import checksums
from polystyle.model.io.manifests import write_json
from polystyle.model.ops.pixels import resize, to_signed
from polystyle.model.strokes.reference import ROW_LENGTH
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights import fetch

log = getLogger(__name__)


ONNX_BYTES = 2_000_000_000


REFERENCE_BYTES = 2 * ROW_LENGTH  # a row is float16


def export_alone(stylizer: Stylizer, out: Path, settings: ExportSettings) -> None:
    """Outside a run, so it is checked on the bundled faces."""
    with output_folder(out, "set of graphs") as folder:
        write(stylizer, sorted((DEMO / "faces").iterdir()), folder.staging, settings)
        folder.publish()


def write(
    stylizer: Stylizer, faces: list[Path], onnx: Path, export: ExportSettings
) -> dict[str, float]:
    references = REFERENCE_BYTES * len(stylizer.references)
    if references + sum(tensor.nbytes for tensor in stylizer.state_dict().values()) > ONNX_BYTES:
        raise PolystyleError(
            "These styles would not fit in one ONNX file of 2 GB. Remove some first."
        )
    shape = (stylizer.backbone.architecture.to_json(), stylizer.shapes, bool(references))
    shared = fetch.home() / "traces" / code_version.checksum(write_graphs.__module__)[:16]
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
    write_json(record, onnx / step_files.PARITY)
    deployment.write(
        onnx, stylizer.backbone.size, stylizer.size, ".fp16.onnx" if export.float16 else ".onnx"
    )
    return {"onnx_max_error": max(errors.values())}
