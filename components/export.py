"""Write the ONNX graphs, check them, and say how to deploy them."""

from pathlib import Path
from typing import Any

import numpy as np

from polystyle.components.support import (
    checksums,
    deployment,
    face_sets,
    layout,
    parity,
    pictures,
    versions,
)
from polystyle.components.support.settings import ExportSettings
from polystyle.model.graphs.writing import write_float16_graphs, write_graphs
from polystyle.model.manifests import write_json
from polystyle.model.pixels import to_signed
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights import fetch


def export(faces: Path, model: Path, onnx: Path, *, export: ExportSettings) -> dict[str, float]:
    stylizer = Stylizer.load(model)
    shape = (stylizer.backbone.architecture.to_json(), stylizer.shapes, versions.code_checksum())
    write_graphs(stylizer, onnx, fetch.home() / "traces" / checksums.of_values(*shape)[:16])
    write_json(stylizer.names, onnx / "styles.json")
    np.save(onnx / "style_weights.npy", stylizer.bank.numpy())
    three = to_signed(pictures.read_stack((list(face_sets.files(faces).values()) * 3)[:3]))
    errors = parity.check_parity(stylizer, onnx, three, export.tolerance)
    record: dict[str, Any] = {"tolerance": export.tolerance, "max_error": errors}
    if export.float16:
        write_float16_graphs(stylizer, onnx)
        record["float16_tolerance"] = export.float16_tolerance
        record["float16_max_error"] = parity.check_float16(
            stylizer, onnx, three, export.float16_tolerance
        )
    write_json(record, onnx / layout.PARITY)
    deployment.write(onnx, stylizer.backbone.size, ".fp16.onnx" if export.float16 else ".onnx")
    return {"onnx_max_error": max(errors.values())}
