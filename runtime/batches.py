"""Running one job over many pictures, where a bad one costs only itself."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from logging import getLogger
from pathlib import Path
from typing import Any, NamedTuple

from . import memory
from .errors import PictureError, UsageError
from .media import pictures
from .media.files import replacing
from .media.pictures import PictureFile

log = getLogger(__name__)
Content = bytes | Callable[[Path], None]  # a video is too large to hold, so it writes itself
Files = Mapping[str, Content]  # by their paths under the folder for results
PictureJob = Callable[[PictureFile], Iterable[Files]]  # yields a picture's results, a few at a time
_FILE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".mp4")


class Tally(NamedTuple):
    done: int
    skipped: int
    replaced: int  # files of an earlier call

    def summary(self, out: object) -> str:
        count = self.replaced
        note = f", in place of {count} earlier file{'s' * (count > 1)}" * bool(count)
        return f"{self.done} of {self.done + self.skipped} done, in {out}{note}"


def require_marked(existing: Mapping[Any, bool], failure: type[Exception] = PictureError) -> int:
    """`existing` says of each file in the way whether it bears our mark. Returns their number."""
    for file in (file for file, marked in existing.items() if not marked):
        raise failure(f"{file} exists and polystyle did not make it. Choose another --out.")
    return len(existing)


def is_marked(path: Path) -> bool:
    try:
        if path.suffix == ".mp4":
            from .media import videos

            return videos.is_ours(path)
        return pictures.is_ours(path)
    except (OSError, PictureError):
        return False


def write_files(folder: Path, results: Files, marked: Callable[[Path], bool] = is_marked) -> int:
    """Returns how many files they replaced, which must bear our mark."""
    files = {folder / name: content for name, content in results.items()}
    replaced = require_marked({path: marked(path) for path in files if path.exists()})
    for path, content in files.items():
        with replacing(path) as partial:
            save(content, partial)
    return replaced


def save(content: Content, file: Path) -> None:
    if isinstance(content, bytes):
        file.write_bytes(content)
    else:
        content(file)


def require_folder(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file. Choose a folder for --out.")
    if out.suffix.lower() in _FILE_SUFFIXES and not out.exists():
        raise UsageError(f"--out takes a folder, such as drawn, not a file's name like {out}.")


def work_through(
    paths: Sequence[Path],
    out: Path,
    job: PictureJob,
    write: Callable[[Files], int],
    shown: Callable[[Path], object] = str,
    track: Callable[[Sequence[PictureFile]], Iterable[PictureFile]] = iter,
) -> Tally:
    """`shown` names a file as the user knows it."""
    sources = pictures.with_unique_names(pictures.list_sources(paths))
    inputs, skipped, replaced = {source.path.resolve() for source in sources}, 0, 0
    for source in track(sources):
        try:
            with memory.running_out_named():
                for files in job(source):
                    for name in (name for name in files if (out / name).resolve() in inputs):
                        raise PictureError(
                            f"its result would overwrite the input {shown(out / name)}. Choose another --out."
                        )
                    replaced += write(files)
        except (PictureError, FileExistsError, NotADirectoryError) as error:
            log.error("%s: %s", shown(source.path), error)
            skipped += 1
    return Tally(len(sources) - skipped, skipped, replaced)
