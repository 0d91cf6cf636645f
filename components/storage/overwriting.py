"""What may be overwritten, in a folder or on S3: only what polystyle made.

A single result bears our mark, which `runtime/batches.py` looks for.
A folder of results has a listing of them.
"""

from collections.abc import Callable, Set
from pathlib import PurePosixPath
from typing import Any

from polystyle.runtime.errors import UsageError

OWN = ".polystyle-output"  # inside a folder of ours: the listing, a lock, work in progress
LISTING = f"{OWN}/files.json"
LITTER = {"__pycache__", ".DS_Store", "Thumbs.db", "desktop.ini"}


def replaceable(
    place: object,
    kind: str,
    present: set[str],
    read: Callable[[str], Any],
    fresh: Set[str] = frozenset(),
) -> set[str]:
    """An earlier result's files, of those `present`, which the `fresh` ones are to replace.

    A user may keep notes beside a result. Inside its folders they would be lost, so that is refused.
    `read` parses one of the files as JSON.
    """
    listing = read(LISTING) if LISTING in present else {"kind": kind, "files": []}
    if listing["kind"] != kind:
        raise UsageError(f"{place} holds a {listing['kind']}. Choose another --out.")
    ours = present.intersection(listing["files"])
    entries = entries_of(ours | fresh) or entries_of(present) - {OWN}
    for file in map(PurePosixPath, sorted(present - ours)):
        if file.parts[0] in entries and LITTER.isdisjoint(file.parts):
            raise UsageError(
                f"{place} holds {file}, which polystyle did not make and will not overwrite. "
                "Choose a new or empty folder for --out."
            )
    return ours


def entries_of(files: set[str]) -> set[str]:
    """The files and folders at the top that hold them."""
    return {file.partition("/")[0] for file in files}
