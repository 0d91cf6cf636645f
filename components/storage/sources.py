"""Where a run's pictures are: on this machine, on S3 or in a revision."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from polystyle.components.storage import s3
from polystyle.model.io.manifests import read_json, write_json

DEMO = Path(str(files("polystyle"))) / "demo"
# Where a project keeps each kind of picture. Only the first must exist.
PROJECT = {
    "styles": "data/styles",
    "inputs": "data/faces",
    "targets": "data/targets",
    "pool": "data/pool",
}
PROJECTS = {
    "styles": PROJECT,
    "fusion": {"style_set": "data/style_set", **dict(list(PROJECT.items())[1:])},
}
FILE = "sources.json"


@dataclass(frozen=True)
class Sources:
    folder: Path  # holds copies of whatever is not on this machine
    addresses: dict[str, list[str]]  # by kind, as the user gave them
    from_revision: bool = False

    def save(self) -> None:
        fields = {"addresses": self.addresses, "from_revision": self.from_revision}
        write_json(fields, self.folder / FILE)

    @classmethod
    def load(cls, folder: Path) -> Sources:
        return cls(folder, **read_json(folder / FILE))

    @property
    def s3_copies(self) -> Path:
        return self.folder / "s3"

    def paths(self, kind: str) -> list[Path]:
        found = [self.locate(address) for address in self.addresses.get(kind, [])]
        return found or [DEMO / "faces"] * (kind == "inputs")

    def locate(self, address: str) -> Path:
        if s3.is_address(address):
            return s3.Location.parse(address).under(self.s3_copies)
        return self.folder / address if self.from_revision else Path(address)

    def address_of(self, path: Path) -> str:
        """The inverse of `locate`: what the user calls this file."""
        if path.is_relative_to(self.s3_copies):
            return s3.SCHEME + path.relative_to(self.s3_copies).as_posix()
        copied = self.from_revision and path.is_relative_to(self.folder)
        return str(path.relative_to(self.folder) if copied else path)


def demo_faces() -> list[Path]:
    return sorted((DEMO / "faces").glob("*.jpg"))


@contextmanager
def fetched(kind: str, addresses: Sequence[str], depth: int = 0) -> Iterator[Sources]:
    """Pictures of one kind, with those on S3 copied here for a while."""
    with TemporaryDirectory() as scratch:
        given = Sources(Path(scratch), {kind: list(addresses)})
        for address in filter(s3.is_address, addresses):
            s3.download(address, given.s3_copies, depth)
        yield given
