"""Runs the table's steps one after another in this process."""

import shutil
import time
from collections.abc import Mapping, Sequence
from logging import getLogger
from pathlib import Path

from polystyle.components.support.outputs import output_folder
from polystyle.components.support.settings import Settings, to_yaml
from polystyle.pipelines.steps import ARTIFACTS, STEPS, Step

log = getLogger(__name__)


def run_pipeline(sources: Mapping[str, Sequence[Path]], out: Path, settings: Settings) -> None:
    with output_folder(out, "run") as folder:
        paths = {name: folder.staging / place for name, place in ARTIFACTS.items()}
        (folder.staging / "params.yaml").write_text(to_yaml(settings), encoding="utf-8")
        try:
            for number, step in enumerate(STEPS, 1):
                log.info("[%d/%d] %s", number, len(STEPS), step.name)
                started = time.monotonic()
                _run_step(step, sources, paths, settings)
                if number == 1:  # bad pictures are reported first, before any long download
                    _check_ready(paths["checked"], settings)
                log.info("      done in %.0f s", time.monotonic() - started)
            folder.publish()
        except BaseException:
            if paths["model"].exists():  # too costly to throw away
                log.warning("The finished steps' results are kept in %s.", folder.keep_unfinished())
            raise


def _check_ready(checked: Path, settings: Settings) -> None:
    for step in STEPS:
        if step.ready:
            step.function(step.ready)(checked=checked, **_settings_of(step, settings))


def _run_step(
    step: Step, sources: Mapping[str, Sequence[Path]], paths: Mapping[str, Path], settings: Settings
) -> None:
    inputs = {name: sources[name] if name in sources else paths[name] for name in step.inputs}
    outputs = {name: paths[name] for name in step.outputs}
    for path in outputs.values():
        (path.parent if path.suffix else path).mkdir(parents=True, exist_ok=True)
    try:
        step.function()(**inputs, **outputs, **_settings_of(step, settings))
    except BaseException:
        for path in outputs.values():
            if path.suffix:
                path.unlink(missing_ok=True)
            else:
                shutil.rmtree(path)
        raise


def _settings_of(step: Step, settings: Settings) -> dict[str, object]:
    return {
        name: settings if name == "settings" else getattr(settings, name) for name in step.settings
    }
