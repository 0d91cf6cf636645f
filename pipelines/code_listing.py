"""All the code behind a module, with checksums, so that DVC can see when it changes."""

import ast
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

from polystyle.components.support import checksums
from polystyle.components.support.versions import PACKAGE

# The files other than code that a module reads.
READS = {
    "polystyle.components.support.expectations": "suites/*.json",
    "polystyle.components.support.framing": "model/bundled/refiner/*.json",
    "polystyle.components.support.templating": "components/support/templates/*",
    "polystyle.model.faces.bundled": "model/bundled/face/*.json",
}


def listing(modules: Iterable[str]) -> list[str]:
    """A line for each of our files and each library that these modules import, however indirectly."""
    seen, libraries, waiting = set(), set(), list(modules)
    while waiting:
        name = waiting.pop()
        if not name.startswith("polystyle"):
            libraries.add(name.partition(".")[0])
        elif name not in seen and (file := _file_of(name)):
            seen.add(name)
            waiting.append(name.rpartition(".")[0] or name)
            # A package's own file imports the whole API, but only when asked for it.
            waiting += _imports(file) if file.name != "__init__.py" else []
    files = {file for name in seen if (file := _file_of(name))}
    files |= {file for name in seen & READS.keys() for file in PACKAGE.glob(READS[name])}
    installed = {
        one for name in libraries - sys.stdlib_module_names for one in _owners().get(name, [])
    }
    return [
        *(
            f"{file.relative_to(PACKAGE).as_posix()} {checksums.of_path(file)}"
            for file in sorted(files)
        ),
        *(f"{name} {metadata.version(name)}" for name in sorted(installed)),
    ]


def _file_of(module: str) -> Path | None:
    """None for a name that is no module, such as a function's."""
    path = PACKAGE.joinpath(*module.split(".")[1:])
    return next((f for f in (path / "__init__.py", path.with_suffix(".py")) if f.is_file()), None)


def _imports(file: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


_owners = cache(metadata.packages_distributions)
