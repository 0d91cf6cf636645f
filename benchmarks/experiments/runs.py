"""Each row of a bench as one MLflow run."""

import time
from pathlib import Path

from mlflow.entities import Metric, Param

from polystyle.components.registry import tracking
from polystyle.experiments.results import ROW, Result
from polystyle.model.io import checksums

FIGURES = ("styles", "steps", "invert_seconds", "train_seconds", "generator_bytes", "style_bytes")


def log_row(result: Result, folder: Path, experiment: str) -> None:
    """Unless the experiment has it already."""
    key, now = checksums.of_path(folder / ROW), int(time.time() * 1000)
    with tracking.connect() as client:
        place = tracking.experiment_id(client, experiment)
        if client.search_runs([place], f"tags.row_key = '{key}' AND status = 'FINISHED'"):
            return
        tags = {
            "row_key": key,
            "method": result.label,
            "machine": result.machine,
            "code.sha256": result.code,
        }
        run = client.create_run(place, tags=tags, run_name=result.name).info.run_id
        figures = {name: value for name in FIGURES if (value := getattr(result, name)) is not None}
        figures |= {metric: result.mean(metric) for metric in result.metrics}
        client.log_batch(
            run,
            [Metric(name, value, now, 0) for name, value in figures.items()],
            [Param(name, str(value)) for name, value in result.settings.items()],
        )
        for file in (*folder.glob("*.json"), *folder.glob("*.png")):
            client.log_artifact(run, str(file))
        client.set_terminated(run)
