"""Reading and writing groups of tensors as safetensors, which cannot run code."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path

import torch
from PIL import Image
from safetensors import SafetensorError
from safetensors.torch import load_file
from safetensors.torch import save as _to_bytes
from torch import Tensor

from polystyle.model.ops.pixels import from_pillow, to_pillow
from polystyle.runtime.errors import PolystyleError
from polystyle.runtime.media.files import write_whole

MARK = {"software": "polystyle"}


def nest(groups: Mapping[str, Mapping[str, Tensor]]) -> dict[str, Tensor]:
    return {
        f"{name}.{key}": value for name, group in groups.items() for key, value in group.items()
    }


def group(tensors: Mapping[str, Tensor], name: str) -> dict[str, Tensor]:
    """The tensors whose keys start with `name.`, without that prefix."""
    prefix = f"{name}."
    return {key.removeprefix(prefix): v for key, v in tensors.items() if key.startswith(prefix)}


def numbered(tensors: Sequence[Tensor]) -> dict[str, Tensor]:
    return {f"{index:02d}": tensor for index, tensor in enumerate(tensors)}


def serialize(tensors: Mapping[str, Tensor]) -> bytes:
    return _to_bytes({key: t.detach().cpu().contiguous() for key, t in tensors.items()}, MARK)


def save(tensors: Mapping[str, Tensor], path: Path) -> None:
    """Writes the file whole or not at all, in float16 wherever that loses nothing."""
    write_whole(path, serialize({key: _compact(t) for key, t in tensors.items()}))


def _compact(tensor: Tensor) -> Tensor:
    lossless = tensor.dtype == torch.float32 and tensor.half().float().equal(tensor)
    return tensor.half() if lossless else tensor


def load(path: Path) -> dict[str, Tensor]:
    try:
        tensors = load_file(path)
    except (SafetensorError, FileNotFoundError) as error:
        raise PolystyleError(f"{path} is missing or damaged. Copy its folder again.") from error
    return {key: t.float() if t.is_floating_point() else t for key, t in tensors.items()}


def restore[Network: torch.nn.Module](network: Network, path: Path) -> Network:
    """Loads a network's weights strictly, and freezes it."""
    try:
        network.load_state_dict(load(path))
    except RuntimeError as error:
        raise PolystyleError(
            f"{path} belongs to another network. Copy its folder again."
        ) from error
    return network.eval().requires_grad_(False)


def save_streams(streams: Mapping[str, bytes], path: Path) -> None:
    save({k: torch.frombuffer(bytearray(v), dtype=torch.uint8) for k, v in streams.items()}, path)


def load_streams(path: Path) -> dict[str, bytes]:
    return {key: stream.numpy().tobytes() for key, stream in sorted(load(path).items())}


def save_pictures(pixels: Tensor, path: Path) -> None:
    """Stores uint8 [N, 3, H, W] as JPEG streams, a tenth of the size."""
    streams = {}
    for index, picture in enumerate(pixels):
        stream = BytesIO()
        to_pillow(picture).save(stream, "JPEG", quality=88)
        streams[f"{index:06d}"] = stream.getvalue()
    save_streams(streams, path)


def load_pictures(path: Path) -> Tensor:
    streams = map(BytesIO, load_streams(path).values())
    return torch.stack([from_pillow(Image.open(stream, formats=["JPEG"])) for stream in streams])
