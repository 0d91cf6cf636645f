"""Step 7: write the ONNX graphs, and check them against PyTorch."""

from pathlib import Path

import numpy as np
import onnx as onnx_library
import onnxruntime
import torch
from torch import Tensor

from polystyle.components.support import catalogue, pictures
from polystyle.components.support.progress import track
from polystyle.components.support.settings import ExportSettings
from polystyle.model.errors import PolystyleError
from polystyle.model.graphs import write_graphs
from polystyle.model.manifests import write_json
from polystyle.model.pixels import to_signed
from polystyle.model.stylizer import Stylizer

PARITY_FILE = "parity.json"


def export(aligned: Path, model: Path, onnx: Path, *, export: ExportSettings) -> None:
    stylizer = Stylizer.load(model)
    write_graphs(stylizer, onnx)
    write_json(stylizer.names, onnx / "styles.json")
    np.save(onnx / "style_weights.npy", stylizer.bank.numpy())
    files = list(catalogue.aligned_files(aligned, "input").values())
    faces = to_signed(pictures.read_stack((files * 3)[:3]))
    errors = check_parity(stylizer, onnx, faces, export.tolerance)
    write_json({"tolerance": export.tolerance, "max_error": errors}, onnx / PARITY_FILE)


@torch.inference_mode()
def check_parity(
    stylizer: Stylizer, folder: Path, faces: Tensor, tolerance: float
) -> dict[str, float]:
    """Each style's largest error in any graph, alone and in a batch of three mixed styles."""
    whole, encoder, generator = (
        _open(folder / f"{name}.onnx") for name in ("stylize", "encoder", "generator")
    )
    bank, images, count = (
        np.load(folder / "style_weights.npy"),
        faces.contiguous().numpy(),
        len(stylizer.names),
    )
    code_names, errors = [output.name for output in encoder.get_outputs()], {}
    for index, name in enumerate(track(stylizer.names, "checking ONNX")):
        styles = np.arange(index, index + 3) % count
        expected = stylizer(faces, torch.from_numpy(styles)).numpy()
        found = []
        for batch in (1, 3):
            image, style = images[:batch], styles[:batch]
            code = dict(zip(code_names, encoder.run(None, {"image": image}), strict=True))
            found += whole.run(None, {"image": image, "style": style})
            found += generator.run(None, {"style_weights": bank[style], **code})
        errors[name] = float(
            np.max([np.abs(drawn - expected[: len(drawn)]).max() for drawn in found])
        )
        if not errors[name] <= tolerance:
            raise PolystyleError(
                f"The ONNX graph draws the style '{name}' differently from PyTorch: by {errors[name]:.2g}, "
                f"where {tolerance:g} is allowed. Check the versions of torch, onnxscript and onnxruntime."
            )
    return errors


def _open(path: Path) -> onnxruntime.InferenceSession:
    onnx_library.checker.check_model(path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    # Three sessions and PyTorch take turns here, and an idle one would spin on the others' cores.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
