"""Running one job over pictures that may be on S3, as may their results."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from polystyle.components.storage import outputs, s3, s3_outputs
from polystyle.components.storage.sources import fetched
from polystyle.components.system.progress import track
from polystyle.runtime import batches


def for_each_picture(addresses: Sequence[str], out: str, job: batches.PictureJob) -> batches.Tally:
    with ExitStack() as stack:
        given = stack.enter_context(fetched("pictures", addresses))
        if s3.is_address(out):
            location = s3.Location.parse(out)
            mirror = location.under(given.s3_copies)
            write = partial(
                s3_outputs.write_files, stack.enter_context(s3.connect(location)), location
            )
        else:
            batches.require_folder(mirror := Path(out))
            write = partial(outputs.write_files, mirror)
        paths, shown = given.paths("pictures"), partial(track, label="pictures")
        return batches.work_through(paths, mirror, job, write, given.address_of, shown)
