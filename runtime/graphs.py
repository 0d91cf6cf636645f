"""An exported folder's graphs, as the engine's networks."""

import json
import threading
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from onnxruntime.capi import onnxruntime_pybind11_state as failures

from .engine import Engine
from .errors import PolystyleError, UsageError
from .faces.framing import Framer
from .networks import Array, Encoded, ModelCard, Painting, Shares
from .request import MIN_SIZE, REGION_NAMES
from .sessions import open_session

MANIFEST, FORMAT = "runtime.json", 1
ENCODER, WEIGHTS, REFERENCES = "encoder.onnx", "style_weights.npy", "references.npy"
FINDER_GRAPHS = ("detector", "refiner")
KEPT_SOURCES = 2  # each takes about 20 MB, and a tenth of a drawing's time to make again
_ALWAYS_USED = (ENCODER, "graphs/draft.onnx", "graphs/source.onnx", "graphs/paint.onnx")
# A model's versions mostly have the same graphs, and differ only in their styles' weights.
_SESSIONS, _opening = weakref.WeakValueDictionary[object, Any](), threading.Lock()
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
    aligned: bool = False,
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

    own = {n: file for n in FINDER_GRAPHS if (file := networks.files.get(f"graphs/{n}.onnx"))}
    framer = Framer(
        networks.card,
        lambda: {name: file.read() for name, file in own.items()},
        lambda: yunet.read() if yunet else None,
        aligned,
        threads,
    )
    return Engine(networks, framer, min_size)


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
        # They are read when needed, but opened now, so that a later export cannot get mixed in.
        self.files = {name: _OpenFile(path) for name, path in paths.items()}
        self.stream_ends, self.threads, self.gpu = manifest["reference_ends"], threads, gpu
        self.checksums = {name: known["sha256"] for name, known in manifest["files"].items()}
        self.sessions, self.sources = dict[str, Any](), dict[Shares, dict[str, Array]]()
        for name in paths.keys() & _ALWAYS_USED:
            self._open(name, paths[name])

    def _open(self, name: str, path: Path | None = None) -> None:
        key = (self.checksums[name], self.threads, self.gpu)
        with _opening:
            try:
                found = _SESSIONS.get(key) or open_session(
                    path or self.files[name].read(), self.threads, gpu=self.gpu
                )
            except (failures.InvalidProtobuf, failures.InvalidGraph, failures.Fail) as error:
                raise PolystyleError(
                    f"{name} will not load. Copy its folder again. {error}"
                ) from error
            self.sessions[name] = _SESSIONS[key] = found

    def _run(self, name: str, values: Mapping[str, Any], **more: Any) -> dict[str, Array]:
        """The graph takes what it needs, by name. A number is one picture's."""
        file, values = name if name == ENCODER else f"graphs/{name}.onnx", {**values, **more}
        if file not in self.sessions:
            self._open(file)
        session = self.sessions[file]
        given = ((one.name, values[one.name]) for one in session.get_inputs())
        feed = {k: v if isinstance(v, np.ndarray) else np.array([v], np.float32) for k, v in given}
        return dict(
            zip((one.name for one in session.get_outputs()), session.run(None, feed), strict=True)
        )

    def _source(self, shares: Shares) -> dict[str, Array]:
        if (source := self.sources.get(shares)) is None:
            row = sum(
                share * self.files[WEIGHTS].floats(self.card.indices[index], self.own_length)
                for index, share in shares
            )
            source = self._run("source", {"reference": row})
        others = [pair for pair in self.sources.items() if pair[0] != shares]
        self.sources = dict([*others, (shares, source)][-KEPT_SOURCES:])
        return source

    def weights(self, index: int) -> Array:
        return self.files[WEIGHTS].floats(self.card.indices[index], 0, self.own_length)

    def reference(self, index: int) -> tuple[bytes, bytes]:
        start, middle, end = [0, *self.stream_ends][2 * index : 2 * index + 3]
        streams = self.files[REFERENCES]
        return streams.read(start, middle - start), streams.read(middle, end - middle)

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


class _OpenFile:
    """Unlike a mapped file, it adds nothing to the process's memory."""

    def __init__(self, path: Path) -> None:
        self.start, self.row_bytes = 0, 0
        if path.suffix == ".npy":
            array = np.load(path, "r")
            self.start, self.row_bytes = array.offset, array.strides[0]
        self.file, self.lock = path.open("rb"), threading.Lock()
        weakref.finalize(self, self.file.close)

    def read(self, start: int = 0, length: int = -1) -> bytes:
        with self.lock:
            self.file.seek(self.start + start)
            return self.file.read(length)

    def floats(self, row: int, first: int, count: int | None = None) -> Array:
        """[1, count] of a table, or all that follow the first."""
        length = self.row_bytes - 4 * first if count is None else 4 * count
        return np.frombuffer(self.read(row * self.row_bytes + 4 * first, length), np.float32)[None]
