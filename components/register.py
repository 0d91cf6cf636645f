"""Step 8: record the run in MLflow, and register its model as the candidate."""

import re
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException

from polystyle.components.export import PARITY_FILE
from polystyle.components.finetune import LOG_FILE
from polystyle.components.support import catalogue, tracking, versions
from polystyle.components.support.settings import Settings, to_yaml
from polystyle.model.manifests import read_json, write_json

ALIAS = "candidate"
VERSION_FILE = "version.json"


def reach_store(*, settings: Settings, **_: object) -> None:
    with tracking.connect() as client:
        tracking.experiment_id(client, settings.registration.experiment)


def register(
    checked: Path,
    mixed: Path,
    model: Path,
    trained: Path,
    metrics: Path,
    sheet: Path,
    report_page: Path,
    onnx: Path,
    registered: Path,
    *,
    settings: Settings,
) -> None:
    entries, manifest = catalogue.load(checked), read_json(model / "model.json")
    scores, training = read_json(metrics), read_json(trained / LOG_FILE)
    licences = manifest["prior"]["licences"] + training["licences"] + scores["licences"]
    tags = {
        "prior": manifest["prior"]["name"],
        "styles": str(len(manifest["styles"])),
        "framed_by": ", ".join(sorted({entry.framed_by for entry in entries if entry.framed_by})),
        **{key: training[key] for key in ("loss_network", "precision", "device")},
        **{f"code.{key}": value for key, value in versions.code_versions().items()},
        **{f"data.{role}": value for role, value in versions.data_versions(entries).items()},
        **{f"licence.{_key(licence['subject'])}": licence["terms"] for licence in licences},
        "commercial_use": str(
            all(one["commercial"] for one in manifest["prior"]["licences"])
        ).lower(),
    }
    name = settings.registration.name
    with tracking.connect() as client:
        run = client.create_run(
            tracking.experiment_id(client, settings.registration.experiment), tags=tags
        ).info
        try:
            params = [Param(key, str(value)) for key, value in settings.flat().items()]
            figures = list(_figures(scores, training, read_json(onnx / PARITY_FILE)))
            client.log_batch(run.run_id, figures, params)
            client.log_text(run.run_id, to_yaml(settings), "params.yaml")
            client.log_dict(run.run_id, {"licences": licences}, "licences.json")
            for file in (metrics, sheet, report_page):
                client.log_artifact(run.run_id, str(file))
            for folder, place in ((checked, "validate"), (mixed, "mix"), (model, "version/model")):
                client.log_artifacts(run.run_id, str(folder), place)
            # These two graphs would copy a published encoder's gigabyte into every version.
            heavy = (
                ("stylize.onnx", "encoder.onnx") if manifest["architecture"]["e4e_checksum"] else ()
            )
            for file in onnx.iterdir():
                if file.name not in heavy:
                    client.log_artifact(run.run_id, str(file), "version/onnx")
            _ensure_registered(client, name)
            version = client.create_model_version(
                name, f"{run.artifact_uri}/version", run.run_id, tags
            )
            client.set_registered_model_alias(name, ALIAS, version.version)
        except BaseException:
            client.set_terminated(run.run_id, "FAILED")
            raise
        client.set_terminated(run.run_id)
    store = tracking.without_credentials(tracking.store_address())
    record = {"name": name, "version": int(version.version), "run_id": run.run_id, "store": store}
    write_json(record, registered / VERSION_FILE)


def _ensure_registered(client: MlflowClient, name: str) -> None:
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise


def _figures(
    scores: Mapping[str, Any], training: Mapping[str, Any], parity: Mapping[str, Any]
) -> Iterator[Metric]:
    now = int(time.time() * 1000)
    for step, losses in enumerate(training["losses"], 1):
        yield from (Metric(f"loss/{term}", value, now, step) for term, value in losses.items())
    yield from (Metric(metric, value, now, 0) for metric, value in scores["mean"].items())
    for index, (style, values) in enumerate(scores["styles"].items()):
        yield from (
            Metric(f"style/{index}-{_key(style)}/{m}", value, now, 0) for m, value in values.items()
        )
    yield Metric("onnx_max_error", max(parity["max_error"].values()), now, 0)


def _key(text: str) -> str:
    """MLflow allows few characters in a key. metrics.json keeps the names as they are."""
    return re.sub(r"[^\w-]+", "_", text)[:100]
