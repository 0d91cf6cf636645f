"""Running one job over many pictures, where a bad one costs only itself."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from logging import getLogger
from pathlib import Path
from typing import NamedTuple

from polystyle.components.media import pictures
from polystyle.components.media.pictures import PictureFile
from polystyle.components.storage import outputs, s3, s3_outputs
from polystyle.components.storage.sources import fetched
from polystyle.components.system.progress import track
from polystyle.model.errors import FacesLeftOut, PictureError, UsageError

log = getLogger(__name__)
# Yields a picture's results, a few at a time, by their paths under the folder for results.
PictureJob = Callable[[PictureFile], Iterable[dict[str, bytes]]]


class Tally(NamedTuple):
    done: int
    skipped: int
    in_part: int  # of those done
    replaced: int  # files of an earlier call


def for_each_picture(addresses: Sequence[str], out: str, job: PictureJob) -> Tally:
    """Any address may be on S3."""
    with ExitStack() as stack:
        given = stack.enter_context(fetched("pictures", addresses))
        sources = pictures.with_unique_names(pictures.list_sources(given.paths("pictures")))
        inputs, skipped, in_part = {source.path.resolve() for source in sources}, 0, 0
        replaced = 0
        if s3.is_address(out):
            location = s3.Location.parse(out)
            mirror = location.under(given.s3_copies)
            write = partial(
                s3_outputs.write_files, stack.enter_context(s3.connect(location)), location
            )
        elif (mirror := Path(out)).exists() and not mirror.is_dir():
            raise UsageError(f"{out} is a file. Choose a folder for --out.")
        elif (
            mirror.suffix.lower() in (".png", ".jpg", ".jpeg", ".gif", ".mp4")
            and not mirror.exists()
        ):
            raise UsageError(f"--out takes a folder, such as drawn, not a file's name like {out}.")
        else:
            write = partial(outputs.write_files, mirror)
        for source in track(sources, "pictures"):
            try:
                for files in job(source):
                    for name in (name for name in files if (mirror / name).resolve() in inputs):
                        raise PictureError(
                            f"its result would overwrite the input {given.address_of(mirror / name)}. "
                            "Choose another --out."
                        )
                    replaced += write(files)
            except FacesLeftOut as error:
                log.error("%s: %s", given.address_of(source.path), error)
                in_part += 1
            except (PictureError, FileExistsError, NotADirectoryError) as error:
                log.error("%s: %s", given.address_of(source.path), error)
                skipped += 1
    return Tally(len(sources) - skipped, skipped, in_part, replaced)
