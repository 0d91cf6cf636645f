"""A bench's folder: the pictures that all rows share, and what each row drew and scored."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from polystyle.model.io import checksums
from polystyle.model.io.manifests import read_json, write_json
from polystyle.runtime.errors import UsageError

PICTURES, ROWS, TABLES = "pictures", "rows", "tables"
DRAWN, ROW, CHOICE = "drawn", "row.json", "choice.json"
SCORED_STYLES = 12


@dataclass(frozen=True)
class Sample:
    """Aligned pictures by name. A row of N styles trains the first N, and is scored on the first 12."""

    styles: dict[str, Path]
    inputs: dict[str, Path]

    @classmethod
    def of(cls, bench: Path) -> Sample:
        if not (file := bench / PICTURES / CHOICE).is_file():
            raise UsageError(f"{bench} holds no results of `polystyle bench paper`.")
        names = read_json(file)
        return cls(
            *(
                {n: file.parent / kind / f"{n}.png" for n in names[kind]}
                for kind in ("styles", "inputs")
            )
        )

    def first(self, count: int) -> Sample:
        return Sample(dict(list(self.styles.items())[:count]), self.inputs)

    def checksum(self) -> str:
        kinds = (self.styles, self.inputs)
        return checksums.of_values(
            *({n: checksums.of_path(f) for n, f in one.items()} for one in kinds)
        )


@dataclass(frozen=True)
class Result:
    name: str
    method: str
    label: str
    styles: int  # trained together, or one by one
    pictures: str  # the checksum of the sample that it was given
    prior: str  # that prior's checksum
    key: str  # of all that it depends on, but the code
    settings: dict[str, Any]
    scores: dict[str, dict[str, float]]  # by style, then metric
    code: str
    machine: str
    steps: int | None = None
    separate: bool = True  # whether its time and storage are those of one style, times their number
    invert_seconds: float | None = None
    train_seconds: float | None = None
    generator_bytes: int | None = None
    style_bytes: int | None = None  # of all its styles

    def mean(self, metric: str, styles: int = SCORED_STYLES) -> float:
        return fmean(one[metric] for one in list(self.scores.values())[:styles])

    @property
    def metrics(self) -> list[str]:
        return list(next(iter(self.scores.values())))

    def save(self, folder: Path) -> None:
        write_json(asdict(self), folder / ROW)

    @classmethod
    def load(cls, folder: Path) -> Result:
        return cls(**read_json(folder / ROW))


def current(bench: Path, prior: str | None = None) -> Iterator[Result]:
    """The finished rows that were given the bench's present pictures, and this prior."""
    sample = Sample.of(bench)
    for file in sorted((bench / ROWS).glob(f"*/{ROW}")):
        result = Result.load(file.parent)
        if result.pictures == sample.first(result.styles).checksum() and prior in (
            None,
            result.prior,
        ):
            yield result


def drawing(folder: Path, face: str, style: str) -> Path:
    return folder / DRAWN / face / f"{style}.png"


def by_name(results: Mapping[str, Result], name: str) -> Result:
    if name not in results:
        raise UsageError(f"The bench has no finished row '{name}'. It has: {', '.join(results)}.")
    return results[name]
