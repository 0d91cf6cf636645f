"""A run's work in progress, which outlives a failure, and its way into the folder for results."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from logging import getLogger
from pathlib import Path
from uuid import uuid4

from polystyle.components.config.plans import Request
from polystyle.components.storage import s3, s3_outputs
from polystyle.components.storage.outputs import OutputFolder, output_folder
from polystyle.model.io import checksums
from polystyle.pipelines.steps import ARTIFACTS
from polystyle.runtime.errors import LossNotFinite, UsageError
from polystyle.runtime.media.files import copy_into_place, write_whole

log = getLogger(__name__)
OUTGOING = Path(".polystyle") / "outgoing"  # results are made here when they are bound for S3
STAGES = Path(".polystyle") / "stages"  # a fusion's outlive its run, for one with other teachers


def checkpoints_for(pipeline: str, own: Path) -> Path:
    if pipeline != "fusion":
        return own
    write_whole(STAGES / ".gitignore", b"*\n")
    return STAGES


class Workspace:
    def __init__(self, folder: Path, pipeline: str = "styles", afresh: bool = False) -> None:
        """`afresh` takes no finished stage from another run."""
        self.folder, self.results, self.given = folder, folder / "results", folder / "given"
        own = folder / "checkpoints"
        self.checkpoints = own if afresh else checkpoints_for(pipeline, own)
        self.finished: set[str] = set()  # the artifacts in `results` that belong to this request
        self.resumed = (file := folder / "attempt").exists()
        if not self.resumed:
            write_whole(file, uuid4().hex.encode())
        self.attempt = file.read_text()
        self.drop_given()

    def timing(self, step: str) -> Path:
        """Holds the seconds that the step took."""
        return self.folder / "timings" / f"{step}.json"

    def drop_given(self) -> None:
        shutil.rmtree(self.given, ignore_errors=True)

    def copy_finished(self, destination: Path) -> None:
        for place in ("params.yaml", *(ARTIFACTS[name].place for name in self.finished)):
            copy_into_place(self.results / place, destination / place)


def run_into(
    out: str, request: Request, runner: Callable[[Request, Workspace], bool]
) -> Path | None:
    """Returns the folder of results on this machine, or None if there was nothing to do."""
    remote = s3.is_address(out)
    if remote:
        s3_outputs.check_destination(out)
        write_whole(OUTGOING / ".gitignore", b"*\n")
    with output_folder(
        s3.Location.parse(out).under(OUTGOING) if remote else Path(out), "run"
    ) as folder:
        work = Workspace(folder.resumable, request.pipeline, request.force)
        try:
            if not runner(request, work):
                folder.forget()
                return None
            work.copy_finished(folder.staging)
            if remote:
                s3_outputs.publish(folder.staging, out)
            return folder.publish()
        except BaseException as error:
            _after_failure(folder, work, error)
            raise
        finally:
            work.drop_given()


def _after_failure(folder: OutputFolder, work: Workspace, error: BaseException) -> None:
    if work.resumed and isinstance(error, UsageError) and not work.finished:
        return  # a mistyped call must not cost an earlier one's work
    # An inversion may take hours, but the same command would only diverge again.
    inverted = "inverted" in work.finished and not isinstance(error, LossNotFinite)
    if not (
        inverted
        or "style_set" in work.finished
        or any(work.folder.glob("checkpoints/*.checkpoint"))
    ):
        folder.forget()
        return
    if "model" in work.finished:  # too costly to hide
        with suppress(OSError):  # the disk may be full
            work.copy_finished(folder.staging)
            label = checksums.of_path(work.results / ARTIFACTS["model"].place)[:6]
            log.warning(
                "The finished steps' results are kept in %s.", folder.keep_unfinished(label)
            )
    log.warning("The same command will resume this run.")
