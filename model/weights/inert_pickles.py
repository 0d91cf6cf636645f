"""Reading other people's checkpoints as plain data.

NVIDIA's pickles hold the source of their own classes, and name functions that would run it. PyTorch
reads its own files from before 1.6 only by trusting them. Here each name that either may use stands for
something of ours that only keeps what it is given. Any other is refused.
"""

import pickle
from collections import OrderedDict
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from torch import Tensor

from polystyle.runtime.errors import PolystyleError

NUMBER_TYPES = ("f2", "f4", "f8", "i4", "i8", "u1", "b1")


class Kept:
    """An object's arguments and state, with none of its behaviour."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def tensor(self) -> Tensor:
        """If it was a NumPy array or scalar."""
        _, shape, kind, fortran, content = self.state or (
            0,
            (),
            self.arguments[0],
            False,
            self.arguments[1],
        )
        if kind.arguments[0] not in NUMBER_TYPES:
            raise ValueError("an array does not hold numbers")
        values = np.frombuffer(content, np.dtype(kind.arguments[0]).newbyteorder(kind.state[1]))
        return torch.from_numpy(
            values.reshape(shape, order="F" if fortran else "C").astype(np.float32)
        )


def _keep(*arguments: Any) -> Kept:
    kept = Kept()
    kept.arguments = arguments
    return kept


def _tensor(storage: Tensor, offset: int, shape: Any, strides: Any, *_: Any) -> Tensor:
    if (view := storage.as_strided(shape, strides, offset)).numel() > storage.numel():
        raise ValueError("a tensor is larger than its storage")
    return view


_NUMPY = ("numpy.core.multiarray", "numpy._core.multiarray")
_FUNCTIONS: dict[str, Any] = {
    **{f"{module}.{name}": _keep for module in _NUMPY for name in ("_reconstruct", "scalar")},
    "numpy.ndarray": _keep,
    "numpy.dtype": _keep,
    "torch_utils.persistence._reconstruct_persistent_obj": _keep,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
    "builtins.set": lambda items=(): set(items),
}
_TYPES = {
    "dnnlib.util.EasyDict": dict,
    "collections.OrderedDict": OrderedDict,
    "torch.HalfStorage": torch.float16,
    "torch.FloatStorage": torch.float32,
    "torch.DoubleStorage": torch.float64,
    "torch.IntStorage": torch.int32,
    "torch.LongStorage": torch.int64,
    "torch.ByteStorage": torch.uint8,
    "torch.BoolStorage": torch.bool,
}


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: BinaryIO, path: Path) -> None:
        super().__init__(file)
        self.path, self.storages = path, dict[str, Tensor]()

    def persistent_load(self, pid: Any) -> Tensor:
        """Its numbers come after the pickle."""
        _, dtype, key, _, count, _ = pid
        return self.storages.setdefault(key, torch.empty(count, dtype=dtype))

    def find_class(self, module: str, name: str) -> Any:
        # A pickle can set attributes on what it is handed, so it gets throwaways.
        if (full := f"{module}.{name}") == "dnnlib.tflib.network.Network":
            return type("Network", (Kept,), {})
        if full == "torch.storage._load_from_bytes":
            return lambda content: _before_zip(BytesIO(content), self.path)
        if full in _FUNCTIONS:
            return lambda *arguments: _FUNCTIONS[full](*arguments)
        if full in _TYPES:
            return _TYPES[full]
        raise PolystyleError(
            f"{self.path} names {full[:100]!a}, which is no part of a network's weights. "
            "Nothing in it was run. Use the file as its authors' code saved it."
        )


def load(path: Path) -> Any:
    with path.open("rb") as file:
        return _Unpickler(file, path).load()


def load_torch(path: Path) -> Any:
    """What `torch.save` wrote, in any release."""
    with path.open("rb") as file:
        if file.peek(2).startswith(b"PK"):
            return torch.load(file, "cpu", weights_only=True)
        return _before_zip(file, path)


def _before_zip(file: BinaryIO, path: Path) -> Any:
    """Three pickles of header, the content, its storages' keys, and then each one's length and bytes."""
    header = [_Unpickler(file, path).load() for _ in range(3)]
    if header[0] != torch.serialization.MAGIC_NUMBER:
        raise ValueError("it is no PyTorch file")
    content = (reader := _Unpickler(file, path)).load()
    for key in _Unpickler(file, path).load():
        storage = reader.storages.pop(key).view(torch.uint8).numpy()
        file.read(8)
        if file.readinto(storage) != len(storage):  # type: ignore[attr-defined]
            raise EOFError("it is cut off")
    if reader.storages:
        raise ValueError("a tensor has no numbers")
    return content
