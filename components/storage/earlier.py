"""What a run takes over from its model's last version: the index, and results that need no repeating.

A step takes a result only if its key is the same, which covers all that the result depends on.
"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from polystyle.model.io.manifests import read_json, write_json
from polystyle.model.styles import index as indices
from polystyle.model.styles.index import Index, Slot

FILE = "earlier.json"


def begin(folder: Path, index: Index = (), version: int | None = None) -> None:
    write_json({"version": version, "index": [*map(asdict, index)]}, folder / FILE)


def index(folder: Path) -> list[Slot]:
    return indices.from_json(read_json(folder / FILE)["index"])


def version(folder: Path) -> int | None:
    return read_json(folder / FILE)["version"]


def record(folder: Path, part: str) -> dict[str, Any]:
    """Empty if it is missing."""
    return read_json(folder / part) if (folder / part).exists() else {}
