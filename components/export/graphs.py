"""Writing a model's ONNX graphs, checked, with all that is needed to deploy them."""

from collections.abc import Mapping
from contextlib import suppress
from logging import getLogger
from pathlib import Path
from typing import Any

import torch

from polystyle.components.config.settings import AlignSettings, ExportSettings
from polystyle.components.export import deployment, parity
from polystyle.components.export.standalone import Export
from polystyle.components.media.stacks import read_stack
from polystyle.components.storage import step_files
from polystyle.components.storage.outputs import output_folder
from polystyle.components.storage.sources import demo_faces
from polystyle.components.system import code_version
from polystyle.components.system.processes import Helper, HelperDied
from polystyle.model.bundled_networks import completed
from polystyle.model.export.parts import Parts, usual_controls, usual_rows
from polystyle.model.export.writing import graphs_of, write_style_weights
from polystyle.model.io import checksums
from polystyle.model.io.manifests import read_json, write_json
from polystyle.model.ops.pixels import resize, to_signed
from polystyle.model.strokes.reference import ROW_LENGTH
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights import fetch
from polystyle.model.weights.records import Licence
from polystyle.runtime import memory
from polystyle.runtime.errors import PolystyleError

log = getLogger(__name__)
ONNX_BYTES = 2_000_000_000
REFERENCE_BYTES = 2 * ROW_LENGTH  # a row is float16


def export_alone(model: Path, out: Path, settings: ExportSettings, align: AlignSettings) -> None:
    """Outside a run, so it is checked on the bundled faces."""
    with output_folder(out, "set of graphs") as folder:
        write(model, demo_faces(), folder.staging, settings, align)
        folder.publish()


def _trace_in_two_processes(model: Path, traces: Path, shared: Path) -> None:
    with Helper(_trace, model, traces, shared, ["source", "paint"], threads=1) as helper:
        detailed = ["larger"] * Stylizer.load(model).uses_detail
        _trace(model, traces, shared, ["drawing", *detailed])
        with suppress(HelperDied):  # what is missing is then traced here
            helper.result()
        helper.process.join()  # killed, it would leave a lock of the exporter's behind


@torch.no_grad()
def _trace(model: Path, traces: Path, shared: Path, names: list[str]) -> None:
    parts = Parts(completed(Stylizer.load(model)), traces, shared)
    for name in names:
        getattr(parts, name)


def write(
    model: Path,
    faces: list[Path],
    onnx: Path,
    export: ExportSettings,
    align: AlignSettings,
    fingerprint: str = "",
    checked: Mapping[str, Any] | None = None,
) -> dict[str, float]:
    """`checked` is an earlier export's `parity.json`. A style that is the same in it is not checked again."""
    stylizer, training = (
        completed(Stylizer.load(model)),
        read_json(model / "model.json")["training"],
    )
    references = REFERENCE_BYTES * len(stylizer.references)
    if references + sum(tensor.nbytes for tensor in stylizer.state_dict().values()) > ONNX_BYTES:
        raise PolystyleError(
            "These styles would not fit in one ONNX file of 2 GB. Remove some first."
        )
    shape = (stylizer.backbone.architecture.to_json(), stylizer.shapes)
    shared = fetch.home() / "traces" / code_version.checksum(graphs_of.__module__)[:16]
    traces = shared / checksums.of_values(*shape)[:16]
    if not traces.exists():
        log.info("  Tracing the networks for ONNX, which takes a minute or two the first time.")
        if stylizer.references and not shared.exists() and torch.get_num_threads() > 1:
            _trace_in_two_processes(model, traces, shared)
    folder = Export(stylizer, [Licence(**one) for one in training.get("licences", ())], onnx)
    # Graphs of 1 GB cannot use the room that earlier work left, and leave garbage of their own.
    memory.release()
    for name, graph in graphs_of(stylizer, traces, shared, export.float16):
        folder.save(name, graph)
        del graph
    memory.release()
    usual = usual_controls(stylizer, 1) | usual_rows(stylizer, 1)
    del usual["keep_background"]
    write_json({name: values[0].tolist() for name, values in usual.items()}, onnx / "controls.json")
    write_json(
        [None if slot.retired else slot.name for slot in stylizer.index], onnx / "styles.json"
    )
    write_style_weights(stylizer, onnx / "style_weights.npy")
    deployment.write(
        onnx, stylizer.backbone.size, stylizer.size, ".fp16.onnx" if export.float16 else ".onnx"
    )
    folder.finish(align, checksums.of_path(model / "model.json")[:12])
    record = _check(stylizer, (faces * 3)[:3], onnx, export, fingerprint, checked or {})
    write_json(record, onnx / step_files.PARITY)
    return {"onnx_max_error": max(record["max_error"].values())}


def _check(
    stylizer: Stylizer, faces: list[Path], onnx: Path, export: ExportSettings, fingerprint: str,
    checked: Mapping[str, Any],
) -> dict[str, Any]:  # fmt: skip
    common = (fingerprint, [*map(checksums.of_path, faces)])
    keys = {name: checksums.of_values(common, own) for name, own in stylizer.checksums().items()}
    known = {key: name for name, key in checked.get("keys", {}).items()}
    # The graphs are new, even if no style is.
    due = [row for row, key in enumerate(keys.values()) if key not in known] or [0]
    three = resize(to_signed(read_stack(faces)), stylizer.backbone.size)
    record: dict[str, Any] = {"tolerance": export.tolerance}
    errors = parity.check_parity(stylizer, onnx, three, export.tolerance, due)._asdict()
    if export.float16:
        memory.release()
        record["float16_tolerance"] = limit = export.float16_tolerance
        errors["float16_max_error"] = parity.check_float16(stylizer, onnx, three, limit, due)
    for kind, found in errors.items():
        record[kind] = {n: found[n] if n in found else checked[kind][known[keys[n]]] for n in keys}
    return record | {"keys": keys}
