"""Running one job over many pictures, where a bad one costs only itself."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from logging import getLogger
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from polystyle.components.support import outputs, pictures, s3, s3_outputs
from polystyle.components.support.pictures import Source
from polystyle.components.support.progress import track
from polystyle.components.support.sources import Sources
from polystyle.model.errors import PictureError, UsageError

log = getLogger(__name__)


class Tally(NamedTuple):
    done: int
    skipped: int


def for_each_picture(
    addresses: Sequence[str], out: str, job: Callable[[Source], dict[str, bytes]]
) -> Tally:
    """`job` returns a picture's results by their paths under `out`. Any address may be on S3."""
    with ExitStack() as stack:
        given = Sources(
            Path(stack.enter_context(TemporaryDirectory())), {"pictures": list(addresses)}
        )
        for address in filter(s3.is_address, addresses):
            s3.download(address, given.s3_copies)
        sources = pictures.with_unique_names(pictures.list_sources(given.paths("pictures")))
        inputs, skipped = {source.path.resolve() for source in sources}, 0
        if s3.is_address(out):
            location = s3.Location.parse(out)
            mirror = location.under(given.s3_copies)
            write = partial(
                s3_outputs.write_files, stack.enter_context(s3.connect(location)), location
            )
        elif (mirror := Path(out)).exists() and not mirror.is_dir():
            raise UsageError(f"{out} is a file. Choose a folder for --out.")
        else:
            write = partial(outputs.write_files, mirror)
        for source in track(sources, "pictures"):
            try:
                files = job(source)
                if clash := next(
                    (name for name in files if (mirror / name).resolve() in inputs), None
                ):
                    raise PictureError(
                        f"its result would overwrite the input {given.address_of(mirror / clash)}. "
                        "Choose another --out."
                    )
                write(files)
            except (PictureError, FileExistsError, NotADirectoryError) as error:
                log.error("%s: %s", given.address_of(source.path), error)
                skipped += 1
    return Tally(len(sources) - skipped, skipped)
