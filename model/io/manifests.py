"""The JSON file that heads a stored prior or model."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from polystyle.model.io.checksums import sha256
from polystyle.runtime.errors import PolystyleError, UsageError
from polystyle.runtime.media.files import write_whole

FORMAT = 5  # each has only added to the one before: see docs/formats.md


def write_json(content: object, path: Path) -> None:
    write_whole(path, f"{json.dumps(content, indent=2, allow_nan=False)}\n".encode())


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write(folder: Path, kind: str, fields: dict[str, Any]) -> None:
    """Writes `<kind>.json`, with the checksums of the tensor files that are already there."""
    stored = sorted([*folder.glob("*.safetensors"), *folder.glob("*.onnx")])
    files = {path.name: sha256(path) for path in stored}
    write_json({"format": FORMAT, **fields, "files": files}, folder / f"{kind}.json")


def read[Content](folder: Path, kind: str, parse: Callable[[dict[str, Any]], Content]) -> Content:
    """Checks the folder against `<kind>.json`, and returns what `parse` makes of that file."""
    path = folder / f"{kind}.json"
    if not path.is_file():
        raise UsageError(f"{folder} is no {kind} folder: it has no {path.name}.")
    try:
        fields = read_json(path)
        if fields["format"] > FORMAT:
            raise PolystyleError(
                f"{folder} is in format {fields['format']}, and this release reads up to {FORMAT}. "
                "Upgrade polystyle."
            )
        for name, expected in fields["files"].items():
            if not (folder / name).is_file() or sha256(folder / name) != expected:
                raise PolystyleError(
                    f"{folder / name} is missing or damaged. Copy its folder again."
                )
        return parse(fields)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise PolystyleError(f"{path} is damaged ({error!r}). Copy its folder again.") from error
