"""A published encoder weighs 1 GB, so it is stored once, named by its checkpoint's sha256."""

from pathlib import Path

from polystyle.model.io import tensor_files
from polystyle.model.weights import fetch, published, records
from polystyle.runtime.errors import WeightsUnavailable
from polystyle.runtime.media.files import copy_whole


def _path(checksum: str) -> Path:
    return fetch.home() / "encoders" / f"{checksum}.safetensors"


def locate(checksum: str) -> Path:
    stored = _path(checksum)
    for path in (*(folder / stored.name for folder in fetch.user_folders()), stored):
        if path.exists():
            return path
    known = [one for one in records.ALL.values() if fetch.expected_sha256(one) == checksum]
    if not known:
        raise WeightsUnavailable(
            f"This model's encoder is not on this machine. Copy encoder.safetensors from its prior's "
            f"folder to {stored}, or run `polystyle prior import` on the same checkpoints. "
            "For a published prior, run `polystyle weights fetch --prior NAME --out DIR`."
        )
    encoder, _ = published.read_encoder(fetch.fetch(known[0]))
    tensor_files.save(encoder.state_dict(), stored)
    return stored


def keep(checksum: str, source: Path) -> None:
    """Copies a prior's encoder into the store, so that models outlive the prior's folder."""
    if not _path(checksum).exists():
        copy_whole(source, _path(checksum))
