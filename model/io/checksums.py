"""Checksums of values, files and folders."""

import hashlib
import json
from pathlib import Path

from polystyle.runtime.media.files import sha256 as sha256


def of_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def of_values(*values: object) -> str:
    return of_bytes(json.dumps(values, sort_keys=True, default=repr).encode())


def of_path(path: Path) -> str:
    """A folder's checksum covers the names and contents of all files below it."""
    if path.is_file():
        return sha256(path)
    files = sorted(file for file in path.rglob("*") if file.is_file())
    return of_values(*((file.relative_to(path).as_posix(), sha256(file)) for file in files))
