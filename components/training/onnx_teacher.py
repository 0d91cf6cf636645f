"""Someone else's image-to-image ONNX file, as a function on faces."""

from pathlib import Path

import numpy as np
import onnxruntime
import torch
from torch import Tensor

from polystyle.components.storage.sources import demo_faces
from polystyle.model.ops.pixels import batch_of
from polystyle.runtime.errors import UsageError
from polystyle.runtime.media import pictures

RANGES = {"": (-1, 1), "-1..1": (-1, 1), "0..1": (0, 1), "0..255": (0, 255)}
TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
TRIED_AT, LARGEST = 256, 2048


class OnnxTeacher:
    def __init__(self, path: Path, values: str) -> None:
        if values not in RANGES:
            raise UsageError(f"After an ONNX file comes its range: {', '.join(list(RANGES)[1:])}.")
        self.low, self.high = RANGES[values]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 4
        try:
            self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no class
            raise UsageError(f"It is no ONNX graph with its weights in it: {error}") from error
        self.input, *others = self.session.get_inputs() or [None]
        axes = [n if isinstance(n, int) else 0 for n in getattr(self.input, "shape", ())]
        if others or len(axes) != 4 or 3 not in axes[1::2] or self.input.type not in TYPES:
            takes = ", ".join(f"{x.name} {x.type} {x.shape}" for x in self.session.get_inputs())
            raise UsageError(
                f"It must take one float picture, [1, 3, H, W] or [1, H, W, 3], but takes {takes}. "
                "For a polystyle model, give MODEL:STYLE."
            )
        self.channels_last = axes[1] != 3
        self.shape = axes[1:3] if self.channels_last else axes[2:]  # 0 where it takes any
        if max(self.shape) > LARGEST:
            raise UsageError(f"It takes pictures over the limit of {LARGEST} px.")
        self._try()

    def __call__(self, face: Tensor) -> Tensor:
        """[1, 3, H, W] in -1..1 at its own size, to the same."""
        given = self.low + (face.cpu().numpy() + 1) / 2 * (self.high - self.low)
        given = given.transpose(0, 2, 3, 1) if self.channels_last else given
        feed = {self.input.name: np.ascontiguousarray(given, TYPES[self.input.type])}
        try:
            drawn = np.asarray(self.session.run(None, feed)[0], np.float32)
        except Exception as error:
            raise UsageError(f"It failed on a picture of {list(given.shape)}: {error}") from error
        stated = list(drawn.shape)
        if drawn.ndim == 4 and drawn.shape[1] not in (1, 3):
            drawn = drawn.transpose(0, 3, 1, 2)
        scales = np.divide(drawn.shape[2:], face.shape[2:]) if drawn.ndim == 4 else [0, 1]
        if min(scales) < 1 / 8 or scales[0] != scales[1] or drawn.shape[:2] not in ((1, 1), (1, 3)):
            raise UsageError(
                f"It must give a picture of the same proportions, but for {list(given.shape)} gives {stated}."
            )
        signed = 2 * (torch.from_numpy(drawn) - self.low) / (self.high - self.low) - 1
        return signed.expand(-1, 3, -1, -1).to(face.device)

    def _try(self) -> None:
        face = pictures.read_picture(demo_faces()[0])
        size = (self.shape[1] or TRIED_AT, self.shape[0] or TRIED_AT)
        drawn = self(batch_of(face.resize(size)))
        if not (drawn.abs() < 3).all() or drawn.std((2, 3)).max() < 0.01:
            ends = [self.low + (float(x) + 1) / 2 * (self.high - self.low) for x in drawn.aminmax()]
            raise UsageError(
                f"It gives values from {ends[0]:.3g} to {ends[1]:.3g}, which is no picture in "
                f"{self.low}..{self.high}. If it has another range, add :0..1 or :0..255 to its name."
            )
