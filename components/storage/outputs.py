"""Writing results to this machine, whole or not at all."""

import shutil
from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open

from polystyle.components.storage.overwriting import (
    LISTING,
    OWN,
    entries_of,
    replaceable,
)
from polystyle.model.io.manifests import read_json, write_json
from polystyle.model.io.tensor_files import MARK
from polystyle.runtime import batches
from polystyle.runtime.errors import UsageError


def write_files(folder: Path, results: batches.Files) -> int:
    return batches.write_files(folder, results, _is_marked)


def _is_marked(path: Path) -> bool:
    """A code may be among the results."""
    if path.suffix != ".safetensors":
        return batches.is_marked(path)
    try:
        return bool(safe_open(path, "pt").metadata() == MARK)
    except OSError, SafetensorError:
        return False


class OutputFolder:
    """Results are made in `staging`; `publish` then puts them in place of an earlier run's."""

    def __init__(self, path: Path, kind: str) -> None:
        self.path, self.kind, self.own = path, kind, path / OWN
        self.staging, self.listing = self.own / "staging", path / LISTING
        self.resumable = self.own / "resumable"  # outlives a failure, unlike `staging`

    def publish(self) -> Path:
        self._put_in_place()
        self.forget()
        return self.path

    def forget(self) -> None:
        """Drops the work in progress. It leaves in one move, so none of it is resumed from."""
        dropped = self.own / "dropped"
        shutil.rmtree(dropped, ignore_errors=True)
        with suppress(FileNotFoundError):
            shutil.rmtree(self.resumable.rename(dropped))

    def _put_in_place(self) -> Path:
        files = _files_under(self.staging)
        earlier = self.earlier_files(files)
        self._list(earlier | files)
        retired = self.own / "retired"
        shutil.rmtree(retired, ignore_errors=True)
        retired.mkdir()
        # All old entries leave before any new one arrives, so two runs' results never mix.
        for name in entries_of(earlier | files):
            with suppress(FileNotFoundError):
                (self.path / name).rename(retired / name)
        for name in entries_of(files):
            (self.staging / name).rename(self.path / name)
        self._list(files)
        shutil.rmtree(retired, ignore_errors=True)
        return self.path

    def keep_unfinished(self, label: str) -> Path:
        """Shows what is staged, in a folder of its own if it would displace an earlier result."""
        with suppress(UsageError):
            if not self.earlier_files():
                return self._put_in_place()
        place = self.path / f"unfinished-{label}"
        return place if place.exists() else self.staging.rename(place)

    def earlier_files(self, fresh: Set[str] = frozenset()) -> set[str]:
        present = _files_under(self.path)
        return replaceable(self.path, self.kind, present, lambda n: read_json(self.path / n), fresh)

    def _list(self, files: set[str]) -> None:
        write_json({"kind": self.kind, "files": sorted(files)}, self.listing)


@contextmanager
def output_folder(path: Path, kind: str) -> Iterator[OutputFolder]:
    """Claims `path`, which must be new, empty, or hold an earlier result of the same kind."""
    if path.exists() and not path.is_dir():
        raise UsageError(f"{path} is a file. Choose a new or empty folder for --out.")
    folder, existed = OutputFolder(path, kind), path.exists()
    folder.earlier_files()
    folder.own.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.own / "lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise UsageError(
            f"Another run is writing to {path}. Wait, or choose another --out."
        ) from None
    try:
        shutil.rmtree(folder.staging, ignore_errors=True)
        folder.staging.mkdir()
        yield folder
    finally:
        shutil.rmtree(folder.staging, ignore_errors=True)
        lock.release()
        if not folder.listing.exists() and not folder.resumable.exists():
            shutil.rmtree(folder.own)
            if not existed:
                with suppress(OSError):
                    path.rmdir()


def _files_under(folder: Path) -> set[str]:
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*") if not file.is_dir()}
