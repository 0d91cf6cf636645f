"""One model's graphs, ready for several threads to draw with."""

import threading
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from PIL import Image

from polystyle.components.config.settings import AlignSettings
from polystyle.components.media import framing, pictures
from polystyle.model.errors import PictureError, UsageError
from polystyle.model.faces.frame import Frame
from polystyle.model.io.manifests import read_json
from polystyle.model.ops.pixels import batch_of, to_pillow
from polystyle.model.prior import PriorCard

WHOLE_GRAPH = "stylize.onnx"
Graph = Callable[[dict[str, np.ndarray]], np.ndarray]
_own = threading.local()  # a face finder holds state, so each thread has one


class UnknownStyle(UsageError):
    pass


class Engine:
    def __init__(self, graphs: Path, manifest: Path, version: str, align: AlignSettings) -> None:
        """It keeps no file open. `manifest` is the model's `model.json`."""
        self.prior = PriorCard.from_json(read_json(manifest)["prior"])
        self.styles: list[str] = read_json(graphs / "styles.json")
        self.indices = {pictures.name_key(name): index for index, name in enumerate(self.styles)}
        self.version, self.align, self.graph = version, align, _open(graphs)
        self.graph(self.feed(Image.new("RGB", (self.prior.size,) * 2), 0))  # a broken one fails now

    def index_of(self, style: str | None) -> int:
        if style is None and len(self.styles) == 1:
            return 0
        if (index := self.indices.get(pictures.name_key(style or ""))) is None:
            asked = "Name a style" if style is None else f"There is no style '{style[:200]}'"
            raise UnknownStyle(f"{asked}. GET /styles lists them.")
        return index

    @torch.inference_mode()
    def draw(self, picture: Image.Image, style: int, aligned: bool) -> Image.Image:
        """The picture's largest face."""
        face = framing.cut_for(self.prior, picture, self._frame(picture, aligned))
        drawn = to_pillow(torch.from_numpy(self.graph(self.feed(face, style)))[0])
        return framing.without_bars(drawn) if self.prior.letterbox else drawn

    def _frame(self, picture: Image.Image, aligned: bool) -> Frame:
        if not self.prior.faces:
            return framing.Framer(self.align, self.prior).frame(picture, None)[0]
        if aligned:
            if picture.width != picture.height:
                raise PictureError("an aligned face is square. Leave out aligned=true.")
            return framing.whole(picture)
        if not hasattr(_own, "framer"):
            _own.framer = framing.Framer(self.align, self.prior)
        return _own.framer.frame(picture, None)[0]

    @staticmethod
    def feed(face: Image.Image, style: int) -> dict[str, np.ndarray]:
        image = batch_of(face).contiguous().numpy()
        return {"image": image, "style": np.array([style], np.int64)}


def _open(graphs: Path) -> Graph:
    if not (graphs / WHOLE_GRAPH).exists():  # a version whose published encoder is stored apart
        from polystyle.components.registry.served import Served
        from polystyle.components.registry.tracking import store_address

        halves = Served(graphs, store_address())
        return lambda feed: halves.predict(feed)["stylized"]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # requests side by side use the cores better
    providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    present = [name for name in providers if name in onnxruntime.get_available_providers()]
    session = onnxruntime.InferenceSession(graphs / WHOLE_GRAPH, options, present)
    return lambda feed: session.run(None, feed)[0]
