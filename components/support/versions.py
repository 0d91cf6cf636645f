"""Which code and which data made a model."""

import hashlib
import json
import subprocess
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

import polystyle
from polystyle.components.support.catalogue import Entry


def code_versions() -> dict[str, str]:
    package, digest = Path(polystyle.__file__).parent, hashlib.sha256()
    # Each part is walked by itself, because in a checkout the parts are links.
    for part in sorted(package.iterdir()):
        for file in (
            sorted(part.rglob("*.py")) if part.is_dir() else [part] * (part.suffix == ".py")
        ):
            digest.update(file.relative_to(package).as_posix().encode() + file.read_bytes())
    versions = {name: metadata.version(name) for name in ("polystyle", "torch")}
    return versions | {"sha256": digest.hexdigest()} | _commit()


def _commit() -> dict[str, str]:
    """Known for an install from git, and for an editable install of a checkout."""
    origin = json.loads(metadata.distribution("polystyle").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        return {"commit": origin["vcs_info"]["commit_id"]}
    checkout = Path(polystyle.__file__).resolve().parents[2]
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
        role: hashlib.sha256(json.dumps(files).encode()).hexdigest() for role, files in used.items()
    }
