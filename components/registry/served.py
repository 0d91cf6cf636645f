"""What `mlflow models serve` loads. Each version carries a copy, which needs no polystyle."""

import base64
import binascii
import json
import sys
from functools import cached_property
from importlib import import_module
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnxruntime
from mlflow.artifacts import download_artifacts
from mlflow.exceptions import MlflowException

MOST_PIXELS = 50_000_000
refusal = MlflowException.invalid_parameter_value


class Served:
    def __init__(self, graphs: Path) -> None:
        self.graphs, self.encoder = graphs, graphs / "encoder.onnx"
        if (
            shared := graphs / "encoder.json"
        ).exists():  # a published encoder is stored once, in a run of its own
            address, self.scratch = (
                json.loads(shared.read_bytes())["encoder.onnx"],
                TemporaryDirectory(),
            )
            self.encoder = Path(download_artifacts(address, dst_path=self.scratch.name))
        self.bank = np.load(graphs / "style_weights.npy", "r")
        self.names = json.loads((graphs / "styles.json").read_bytes())
        self.controls = json.loads((graphs / "controls.json").read_bytes())

    def predict(self, inputs: Any, params: object = None) -> dict[str, Any]:
        if not isinstance(inputs, dict) or len({"image", "photo"} & inputs.keys()) != 1:
            raise refusal(
                'Send {"inputs": {"photo": BASE64, "style": NAME}}, or "image" and "style" as tensors.'
            )
        return self._photo(inputs) if "photo" in inputs else self._tensors(inputs)

    @cached_property
    def halves(self) -> list[Any]:
        graphs = (self.encoder, self.graphs / "generator.onnx")
        return [
            onnxruntime.InferenceSession(one, providers=["CPUExecutionProvider"]) for one in graphs
        ]

    def _tensors(self, inputs: dict[str, Any]) -> dict[str, Any]:
        encoder, generator = self.halves
        image, style, shape = (
            np.asarray(inputs["image"]),
            np.asarray(inputs.get("style")),
            encoder.get_inputs()[0].shape,
        )
        if (
            inputs.keys() != {"image", "style"}
            or [*image.shape[1:]] != shape[1:]
            or image.dtype.kind not in "fi"
        ):
            raise refusal(
                f"Give image, as numbers of the shape {shape}, and style, and nothing else."
            )
        if (
            style.shape != image.shape[:1]
            or style.dtype.kind not in "iu"
            or not ((style >= 0) & (style < len(self.bank))).all()
        ):
            raise refusal(f"Give one style for each image, from 0 to {len(self.bank) - 1}.")
        for index in (index for index in style.tolist() if self.names[index] is None):
            raise refusal(f"The style at index {index} has been removed.")
        names, image = [output.name for output in encoder.get_outputs()], image.astype(np.float32)
        code = dict(zip(names, encoder.run(None, {"image": image}), strict=True))
        usual = {name: np.array([v] * len(image), np.float32) for name, v in self.controls.items()}
        usual |= {"image": image, "keep_background": np.zeros_like(image[:, :1])}
        (drawn,) = generator.run(None, {"style_weights": self.bank[style], **code, **usual})
        return {"stylized": drawn}

    def _runtime(self, module: str) -> Any:
        """The copy that is among the graphs."""
        if str(self.graphs) not in sys.path:
            sys.path.append(str(self.graphs))
        return import_module(f"polystyle_runtime.{module}")

    @cached_property
    def engine(self) -> Any:
        return self._runtime("graphs").open_export(self.graphs, encoder=self.encoder)

    def _photo(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """The other inputs are the service's parameters."""
        parameters, errors = self._runtime("service.parameters"), self._runtime("errors")
        given = {
            name: np.asarray(value).tolist() for name, value in inputs.items()
        }  # MLflow made arrays of them
        try:
            upload = BytesIO(base64.b64decode(given.pop("photo")))
        except binascii.Error, TypeError, ValueError:
            raise refusal("Give photo as one file's bytes, in base64.") from None
        try:
            order = parameters.order_from(given.items(), self.engine)
            content, media_type, faces = self._runtime("service.answers").answer(
                self.engine, upload, order, MOST_PIXELS
            )
        except errors.PolystyleError as error:
            lead = "The photo cannot be used: " * isinstance(error, errors.PictureError)
            raise refusal(lead + parameters.in_their_terms(error)) from None
        return {
            "picture": base64.b64encode(content).decode(),
            "media_type": media_type,
            "faces": faces,
        }


def _load_pyfunc(path: str) -> Served:
    return Served(Path(path))
