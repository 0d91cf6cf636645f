"""Which code a result depends on: the modules that made it, and all that they import.

Every cache and every runner asks here whether "the code changed".
"""

import ast
import json
import subprocess
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from importlib.resources import files
from pathlib import Path

from polystyle.model.io import checksums

PACKAGE = Path(str(files("polystyle")))
# A module depends on such a file of ours if it names it. A manifest stands for its weights.
DATA_SUFFIXES = (".html", ".json", ".md", ".pbtxt", ".sh", ".txt")
# The libraries whose releases can change a result, by the name that they are imported under.
LIBRARIES = {"PIL": "pillow", "cv2": "opencv-python-headless", "pillow_heif": "pillow-heif"} | {
    name: name for name in ("numpy", "onnx", "onnxruntime", "onnxscript", "scipy", "timm", "torch")
}


def checksum(*modules: str) -> str:
    return checksums.of_values(listing(*modules))


def listing(*modules: str) -> dict[str, str]:
    """Each file's checksum and each library's version, of all that these modules import."""
    found, waiting = dict[str, str](), list(modules)
    while waiting:
        if (name := waiting.pop()) in LIBRARIES:
            found[name] = _version_of(LIBRARIES[name])
        for file in _files_called(name):
            if (key := file.relative_to(PACKAGE).as_posix()) not in found:
                found[key] = checksums.sha256(file)
                waiting += _named_in(file, found[key]) if file.suffix == ".py" else ()
    return dict(sorted(found.items()))


_version_of = cache(metadata.version)


@cache
def _files_called(name: str) -> list[Path]:
    """A module's file, or the data files of that name. None for any other name, such as a class's."""
    if not name.startswith("polystyle."):
        return [file for file in _data_files() if file.name == name]
    module = PACKAGE.joinpath(*name.split(".")[1:]).with_suffix(".py")
    return [module] if module.is_file() else []


@cache
def _data_files() -> list[Path]:
    # Each part is walked by itself, because in a checkout the parts are links.
    every = (file for part in PACKAGE.iterdir() for file in part.rglob("*"))
    return [file for file in every if file.suffix in DATA_SUFFIXES]


@cache
def _named_in(module: Path, sha256: str) -> list[str]:
    package = ("polystyle", *module.relative_to(PACKAGE).parts[:-1])
    return list(_names(ast.parse(module.read_bytes()), package))


def _names(tree: ast.AST, package: tuple[str, ...]) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package[: len(package) + 1 - node.level] if node.level else ()
            module = ".".join([*above, *filter(None, [node.module])])
            yield from (module, module.partition(".")[0])
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Constant) and str(node.value).endswith(DATA_SUFFIXES):
            yield str(node.value)


def releases() -> dict[str, str]:
    """Ours and torch's. The commit is known for an install from git, and in a checkout."""
    known = {name: metadata.version(name) for name in ("polystyle", "torch")}
    origin = json.loads(metadata.distribution("polystyle").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        return known | {"commit": origin["vcs_info"]["commit_id"]}
    checkout = PACKAGE.resolve().parents[1]
    if not origin.get("dir_info", {}).get("editable") or not (checkout / ".git").exists():
        return known
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    described = subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=False)
    return known | ({"commit": described.stdout.strip()} if described.returncode == 0 else {})
