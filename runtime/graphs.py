"""An exported folder's graphs, as the engine's networks."""

import json
import mmap
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from onnxruntime.capi import onnxruntime_pybind11_state as failures

from .engine import Engine
from .errors import PolystyleError, UsageError
from .faces.finder import FaceFinder
from .faces.framing import Framer
from .networks import Array, Encoded, ModelCard, Painting, Shares
from .request import MIN_SIZE, REGION_NAMES
from .sessions import open_session

MANIFEST, FORMAT = "runtime.json", 1
ENCODER, WEIGHTS, REFERENCES = "encoder.onnx", "style_weights.npy", "references.npy"
KEPT_SOURCES = 4  # each takes about 20 MB, and a tenth of a drawing's time to make again
_ALWAYS_USED = (ENCODER, "graphs/draft.onnx", "graphs/source.onnx", "graphs/paint.onnx")
_NO_MATCHES = np.full((1, 128 * 128), -1)


def _read(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / MANIFEST).read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        raise UsageError(
            f"{folder} has no {MANIFEST}. Give the onnx folder of `polystyle run` or `polystyle export`."
        ) from None
    except (ValueError, TypeError):
        raise PolystyleError(f"{folder / MANIFEST} is damaged. Copy its folder again.") from None


def can_open(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() and _read(folder).get("format") == FORMAT


def read_manifest(folder: Path) -> dict[str, Any]:
    if (manifest := _read(folder)).get("format") != FORMAT:
        raise PolystyleError(f"Another release exported {folder}. Use the runtime that is in it.")
    return manifest


def open_export(
    folder: Path,
    finder: str = "auto",
    min_size: int = MIN_SIZE,
    threads: int | None = None,
    gpu: bool = True,
    encoder: Path | None = None,
) -> Engine:
    """Its files may then be replaced or removed. A published `encoder` may be stored apart."""
    networks = Graphs(folder, threads, gpu, encoder)
    yunet = networks.files.get("graphs/yunet.onnx") if finder != "builtin" else None
    if finder == "yunet" and not yunet:
        raise UsageError(
            "This export has no YuNet. Leave out --finder, or export it with YuNet at hand."
        )

    def open_finder() -> FaceFinder:
        return FaceFinder(
            networks.files["graphs/refiner.onnx"][:], yunet[:] if yunet else None, threads
        )

    return Engine(networks, Framer(networks.card, open_finder), min_size)


class Graphs:
    def __init__(self, folder: Path, threads: int | None, gpu: bool, encoder: Path | None) -> None:
        manifest = read_manifest(folder)
        paths = {name: folder / name for name in manifest["files"]} | {
            ENCODER: encoder or folder / ENCODER
        }
        for name, known in manifest["files"].items():
            if not paths[name].is_file() or paths[name].stat().st_size != known["size"]:
                raise PolystyleError(
                    f"{folder / name} is missing or damaged. Copy its folder again."
                )
        self.card, self.own_length = ModelCard(**manifest["model"]), manifest["own_weights"]
        self.rows = np.load(folder / WEIGHTS, "r")
        self.streams = np.load(folder / REFERENCES, "r") if self.card.strokes else None
        self.stream_ends, self.threads, self.gpu = manifest["reference_ends"], threads, gpu
        graphs = [name for name in manifest["files"] if name.endswith(".onnx")]
        # Mapped now and opened when first needed, so that a later export cannot get mixed in.
        self.files = {name: _mapped(folder / name) for name in graphs if name not in _ALWAYS_USED}
        self.sessions = {
            name: self._open(name, paths[name]) for name in graphs if name in _ALWAYS_USED
        }
        self.opening, self.sources = threading.Lock(), dict[Shares, dict[str, Array]]()

    def _open(self, name: str, graph: Path | bytes) -> Any:
        try:
            return open_session(
                graph, self.threads, gpu=self.gpu, keeps_memory="larger" not in name
            )
        except (failures.InvalidProtobuf, failures.InvalidGraph, failures.Fail) as error:
            raise PolystyleError(f"{name} will not load. Copy its folder again. {error}") from error

    def _run(self, name: str, values: Mapping[str, Any], **more: Any) -> dict[str, Array]:
        """The graph takes what it needs, by name. A number is one picture's."""
        file, values = name if name == ENCODER else f"graphs/{name}.onnx", {**values, **more}
        if file not in self.sessions:
            with self.opening:
                if file not in self.sessions:
                    self.sessions[file] = self._open(file, self.files[file][:])
        session = self.sessions[file]
        given = ((one.name, values[one.name]) for one in session.get_inputs())
        feed = {k: v if isinstance(v, np.ndarray) else np.array([v], np.float32) for k, v in given}
        return dict(
            zip((one.name for one in session.get_outputs()), session.run(None, feed), strict=True)
        )

    def _source(self, shares: Shares) -> dict[str, Array]:
        if (source := self.sources.get(shares)) is None:
            row = sum(share * self.rows[index, None, self.own_length :] for index, share in shares)
            source = self._run("source", {"reference": row})
        others = [pair for pair in self.sources.items() if pair[0] != shares]
        self.sources = dict([*others, (shares, source)][-KEPT_SOURCES:])
        return source

    def weights(self, index: int) -> Array:
        return np.array(self.rows[index, None, : self.own_length])

    def reference(self, index: int) -> tuple[bytes, bytes]:
        assert self.streams is not None
        start, middle, end = [0, *self.stream_ends][2 * index : 2 * index + 3]
        return self.streams[start:middle].tobytes(), self.streams[middle:end].tobytes()

    def check_edit(self, edit: Mapping[str, float]) -> None:
        if edit:
            raise UsageError("An export cannot edit faces. Give the model's own folder.")

    def edited(
        self, pictures: Sequence[Array], edit: Mapping[str, float], strokes: bool
    ) -> tuple[Sequence[Array], Any]:
        self.check_edit(edit)
        return pictures, 0

    def encode(self, face: Array, strokes: bool, shift: Any = 0) -> Encoded:
        return {"image": face, **self._run(ENCODER, {"image": face})}

    def _parsed(self, face: Encoded) -> Encoded:
        if "parts" not in face:
            face |= self._run("parse", face)
        return face

    def outline(self, face: Encoded) -> Array:
        return self._run("outline", face if self.card.matting else self._parsed(face))["outline"]

    def region(self, face: Encoded, name: str) -> Array:
        return self._run("region", self._parsed(face), region=np.array([REGION_NAMES.index(name)]))[
            "mask"
        ]

    def draft(self, face: Encoded, weights: Array, likeness: float) -> Array:
        return self._run("draft", face, own_weights=weights, likeness=likeness)["drawn"]

    def larger(
        self, face: Encoded, picture: Array, weights: Array, likeness: float, scene: bool
    ) -> Array:
        given = {"picture": picture, "own_weights": weights, "likeness": likeness, "scene": scene}
        return self._run("larger", face | given)["drawn"]

    def paint(
        self,
        face: Encoded,
        draft: Array,
        shares: Shares,
        controls: Mapping[str, float],
        earlier: Painting | None,
    ) -> Painting:
        held = {
            "earlier_matches": earlier.matches if earlier else _NO_MATCHES,
            "was_mirrored": 2.0 * earlier.mirrored.item() - 1 if earlier else 0.0,
        }
        return Painting(
            *self._run(
                "paint", face | self._source(shares) | held, drawn=draft, **controls
            ).values()
        )

    def paint_scene(
        self, tile: Array, shares: Shares, earlier: Array | None
    ) -> tuple[Array, Array]:
        held = _NO_MATCHES if earlier is None else earlier
        found = self._run("scene", self._source(shares), tile=tile, earlier_matches=held)
        return found["painted"], found["matches"]


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
