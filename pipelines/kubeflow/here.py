"""Runs the Kubeflow graph on this machine, each task in a process of its own, through kfp.local."""

import builtins
import io
import logging
import re
import shutil
import warnings
from contextlib import redirect_stdout
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

from kfp import local

from polystyle.components.config.plans import Request
from polystyle.components.system.credentials import without_credentials
from polystyle.pipelines.kubeflow import graph, parameters, tasks
from polystyle.pipelines.kubeflow.placement import Placement
from polystyle.pipelines.steps import results_of
from polystyle.pipelines.workspace import Workspace
from polystyle.runtime.errors import PolystyleError, UsageError

log = logging.getLogger(__name__)


class _Relay(io.TextIOBase):
    """Passes the tasks' own messages on, and keeps KFP's for when a task breaks without one."""

    def __init__(self) -> None:
        self.said: dict[str, list[str]] = {tasks.USAGE: [], tasks.FAILED: [], "": []}

    def write(self, text: str) -> int:
        for line in filter(str.strip, text.splitlines()):
            found = re.match(rf" *{tasks.PREFIX} ([A-Z]+): (.*)", line)
            level, message = found.groups() if found else ("", line)
            if level in self.said:
                self.said[level].append(message)
            else:
                log.log(logging.getLevelNamesMapping()[level], "%s", message)
        return len(text)

    def failure(self) -> PolystyleError:
        if usage := self.said[tasks.USAGE]:
            return UsageError("\n".join(usage))
        lines = self.said[tasks.FAILED] or ["A Kubeflow task broke:", *self.said[""][-40:]]
        return PolystyleError(without_credentials("\n".join(lines)))


def run_graph(request: Request, work: Workspace, shards: int = 1) -> bool:
    """Returns False if there was nothing to do."""
    placement = Placement(
        f"polystyle:{metadata.version('polystyle')}", retries=0, shards=shards, volume=""
    )
    relay, own_print = _Relay(), builtins.print
    with TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        # Links keep the user's own words out of the command lines that KFP rewrites.
        links = {"out": work.results, "checkpoints": work.checkpoints}
        shutil.rmtree(work.results, ignore_errors=True)
        for name, folder in links.items():
            folder.mkdir(exist_ok=True)
            try:
                (Path(scratch) / name).symlink_to(folder.resolve(), target_is_directory=True)
            except OSError as error:
                raise UsageError(
                    f"--runner kfp needs symbolic links ({error.strerror}). "
                    "On Windows, turn Developer Mode on."
                ) from error
        local.init(local.SubprocessRunner(use_venv=False), pipeline_root=f"{scratch}/artifacts")
        try:
            with redirect_stdout(relay):
                graph.build(placement, request.pipeline, alarm=False)(
                    options=parameters.as_text(asdict(request)),
                    attempt=work.attempt,
                    **{name: f"{scratch}/{name}" for name in links},
                )
        except RuntimeError as error:
            raise relay.failure() from error
        finally:
            builtins.print = own_print  # KFP indents it, and after a parallel loop leaves it so
    if not (work.results / "params.yaml").exists():
        return False
    work.finished.update(results_of(request.pipeline))
    return True
