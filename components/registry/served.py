"""What `mlflow models serve` loads. Each version carries a copy, which needs no polystyle."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnxruntime
from mlflow.artifacts import download_artifacts
from mlflow.exceptions import MlflowException


class Served:
    def __init__(self, graphs: Path, store: str | None = None) -> None:
        self.bank, shared = np.load(graphs / "style_weights.npy", "r"), graphs / "encoder.json"
        encoder = graphs / "encoder.onnx"
        self.controls = json.loads((graphs / "controls.json").read_bytes())
        with TemporaryDirectory() as scratch:
            if shared.exists():  # a published encoder is stored once, in a run of its own
                address = json.loads(shared.read_bytes())["encoder.onnx"]
                encoder = download_artifacts(address, dst_path=scratch, tracking_uri=store)
            self.encoder, self.generator = (
                onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
                for graph in (encoder, graphs / "generator.onnx")
            )

    def predict(self, inputs: dict[str, Any], params: object = None) -> dict[str, Any]:
        image, style = inputs["image"], inputs["style"]
        if len(style) != len(image) or not ((style >= 0) & (style < len(self.bank))).all():
            raise MlflowException.invalid_parameter_value(
                f"Give one style for each image, from 0 to {len(self.bank) - 1}."
            )
        names = [output.name for output in self.encoder.get_outputs()]
        code = dict(zip(names, self.encoder.run(None, {"image": image}), strict=True))
        usual = {name: np.array([v] * len(image), np.float32) for name, v in self.controls.items()}
        usual |= {"image": image, "keep_background": np.zeros_like(image[:, :1])}
        (drawn,) = self.generator.run(None, {"style_weights": self.bank[style], **code, **usual})
        return {"stylized": drawn}


def _load_pyfunc(path: str) -> Served:
    return Served(Path(path))
