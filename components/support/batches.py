"""Running one job over many pictures, where a bad one costs only itself."""

from collections.abc import Callable, Sequence
from logging import getLogger
from pathlib import Path
from typing import NamedTuple

from polystyle.components.support import pictures
from polystyle.components.support.outputs import write_files
from polystyle.components.support.pictures import Source
from polystyle.components.support.progress import track
from polystyle.model.errors import PictureError, UsageError

log = getLogger(__name__)


class Tally(NamedTuple):
    done: int
    skipped: int


def for_each_picture(
    paths: Sequence[Path], out: Path, job: Callable[[Source], dict[str, bytes]]
) -> Tally:
    """`job` returns a picture's results by their paths under `out`."""
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file. Choose a folder for --out.")
    sources = pictures.with_unique_names(pictures.list_sources(paths))
    given, skipped = {source.path.resolve() for source in sources}, 0
    for source in track(sources, "pictures"):
        try:
            files = {out / name: content for name, content in job(source).items()}
            if clash := next((file for file in files if file.resolve() in given), None):
                raise PictureError(
                    f"its result would overwrite the input {clash}. Choose another --out."
                )
            write_files(files)
        except (PictureError, FileExistsError, NotADirectoryError) as error:
            log.error("%s: %s", source.path, error)
            skipped += 1
    return Tally(len(sources) - skipped, skipped)
