"""Which code and which data made a model."""

import hashlib
import json
import subprocess
from collections.abc import Sequence
from importlib import metadata
from importlib.resources import files
from pathlib import Path

from polystyle.components.support import checksums
from polystyle.components.support.catalogue import Entry

PACKAGE = Path(str(files("polystyle")))
SOURCE_SUFFIXES = {".py", ".json", ".html", ".md", ".pbtxt", ".sh"}
ARITHMETIC = ("torch", "timm", "numpy", "pillow", "opencv-python-headless", "onnxscript")


def code_versions() -> dict[str, str]:
    versions = {name: metadata.version(name) for name in ("polystyle", "torch")}
    return versions | {"sha256": source_checksum()} | _commit()


def source_checksum() -> str:
    """Covers the suites, the templates and, through their manifests, the bundled weights."""
    digest = hashlib.sha256()
    # Each part is walked by itself, because in a checkout the parts are links.
    for part in sorted(PACKAGE.iterdir()):
        for file in [part, *sorted(part.rglob("*"))]:
            if file.suffix in SOURCE_SUFFIXES:
                digest.update(file.relative_to(PACKAGE).as_posix().encode() + file.read_bytes())
    return digest.hexdigest()


def code_checksum() -> str:
    """Our source, and the libraries whose releases change what a run computes."""
    return checksums.of_values(source_checksum(), *map(metadata.version, ARITHMETIC))


def _commit() -> dict[str, str]:
    """Known for an install from git, and for an editable install of a checkout."""
    origin = json.loads(metadata.distribution("polystyle").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        return {"commit": origin["vcs_info"]["commit_id"]}
    checkout = PACKAGE.resolve().parents[1]
    if not origin.get("dir_info", {}).get("editable") or not (checkout / ".git").exists():
        return {}
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    described = subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=False)
    return {"commit": described.stdout.strip()} if described.returncode == 0 else {}


def data_versions(entries: Sequence[Entry]) -> dict[str, str]:
    """For each role, a checksum of the names and contents of the pictures used."""
    used: dict[str, list[object]] = {}
    for entry in entries:
        if not entry.problem:
            used.setdefault(entry.role, []).append((entry.name, entry.for_style, entry.sha256))
    return {
        role: hashlib.sha256(json.dumps(rows).encode()).hexdigest() for role, rows in used.items()
    }
