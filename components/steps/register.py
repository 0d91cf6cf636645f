"""Record the run in MLflow, and register its model as the candidate."""

import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from logging import getLogger
from pathlib import Path
from typing import Any

from mlflow.entities import Metric, Param, RunInfo

from polystyle.components.config import plans
from polystyle.components.config.plans import Plan
from polystyle.components.config.settings import RegisterSettings
from polystyle.components.registry import bundle, entry, last_version, promotion, tracking
from polystyle.components.review import alarm, card
from polystyle.components.review.comparison import Comparison
from polystyle.components.storage import step_files
from polystyle.components.system import code_version
from polystyle.components.system.credentials import without_credentials
from polystyle.components.validation import catalogue
from polystyle.model.io import checksums
from polystyle.model.io.manifests import read_json, write_json
from polystyle.model.styles.index import in_use

log = getLogger(__name__)


def reach_store(*, registration: RegisterSettings, **_: object) -> None:
    with tracking.connect() as client:
        tracking.experiment_id(client, registration.experiment)
        tracking.reach_artifacts(client, registration.experiment)


def register(
    plan: Path,
    checked: Path,
    picture_checks: Path,
    model: Path,
    trained: Path,
    metrics: Path,
    sheet: Path,
    report_page: Path,
    onnx: Path,
    reviewed: Path,
    registered: Path,
    mixed: Path | None = None,
    mixing_checks: Path | None = None,
    *,
    registration: RegisterSettings,
) -> dict[str, float]:
    planned, entries = Plan.load(plan), catalogue.load(checked)
    training, found = (
        read_json(trained / step_files.TRAINING_LOG),
        Comparison.load(*reviewed.glob("against-*")),
    )
    tags = _tags(planned, entries, read_json(model / "model.json"), training, found)
    folders = {
        "validate": checked,
        "mix": mixed,
        "data-checks/pictures": picture_checks,
        "data-checks/mixing": mixing_checks,
        "review": reviewed,
    }

    with tracking.connect() as client:

        def fill(run: RunInfo) -> str:
            params = [Param(key, str(value)) for key, value in planned.in_effect.items()]
            client.log_batch(
                run.run_id, list(_figures(read_json(metrics), training, found)), params
            )
            client.log_dict(
                run.run_id, {"licences": list(map(asdict, found.licences))}, "licences.json"
            )
            for file in (
                plan / plans.FILE,
                plan / plans.PARAMS,
                metrics,
                sheet,
                report_page,
                trained / step_files.TRAINING_LOG,
            ):
                client.log_artifact(run.run_id, str(file))
            for place, folder in folders.items():
                if folder:
                    client.log_artifacts(run.run_id, str(folder), place)
            bundle.log(client, run, model, onnx, card.model_card(found))
            last_version.refuse_if_overtaken(client, registration.name, found.outline.index)
            return card.description(found, run.run_id, run.experiment_id)

        made_from = (
            catalogue.data_versions(entries),
            [one.skin for one in entries],
            checksums.of_path(model),
            tags["code.sha256"],
        )
        settings = {k: v for k, v in planned.in_effect.items() if k != "processes"}
        # A scheduled run's attempt covers all of these but the weights, whose last bits vary by machine.
        key = checksums.of_values(planned.attempt, "fingerprint" in tags or (made_from, settings))
        version = entry.enter(client, registration.name, registration.experiment, key, tags, fill)
        promoted = registration.promote and promotion.if_all_pass(client, version)
        said = alarm.about(client.get_model_version(version.name, version.version))

    record = {
        "name": version.name,
        "version": int(version.version),
        "run_id": version.run_id,
        "store": without_credentials(tracking.store_address()),
        "review": tags["review"],
        "promoted": promoted,
        "alarm": said if found.settings.alarm else "",
    }
    write_json(record, registered / step_files.VERSION)
    log.info("  Registered version %s of %s.", version.version, version.name)
    return {"version": int(version.version)}


def _tags(
    plan: Plan,
    entries: list[catalogue.Entry],
    manifest: Mapping[str, Any],
    training: Mapping[str, Any],
    found: Comparison,
) -> dict[str, str]:
    revision = {
        "git.commit": "commit",
        "git.repository": "repository",
        "fingerprint": "fingerprint",
        "reverted": "reverted",
    }
    return {
        "prior": manifest["prior"]["name"],
        "recipe": str(found.facts["recipe"]),
        **(
            {"image_encoders": ", ".join(training["image_encoders"])}
            if training["image_encoders"]
            else {}
        ),
        **({"teachers": ", ".join(training["teachers"])} if "teachers" in training else {}),
        "styles": str(len(manifest["styles"])),
        "framed_by": ", ".join(sorted({one.framed_by for one in entries if one.framed_by})),
        **{key: str(training[key]) for key in ("loss_network", "precision", "device", "threads")},
        **{f"code.{key}": value for key, value in code_version.releases().items()},
        "code.sha256": plan.origin["code"],
        **{f"data.{role}": value for role, value in catalogue.data_versions(entries).items()},
        **{f"dvc.{_key(path)}": version for path, version in plan.origin["dvc"].items()},
        **{tag: plan.origin[key] for tag, key in revision.items() if key in plan.origin},
        **{f"licence.{_key(one.subject)}": one.terms for one in found.licences},
        "commercial_use": str(all(one.commercial for one in found.licences)).lower(),
        **({"parent": str(training["parent"])} if training["parent"] else {}),
        **card.tags(found),
    }


def _figures(
    scores: Mapping[str, Any], training: Mapping[str, Any], found: Comparison
) -> Iterator[Metric]:
    now = int(time.time() * 1000)
    for step, losses in enumerate(training["losses"], 1):
        yield from (Metric(f"loss/{term}", value, now, step) for term, value in losses.items())
    yield from (Metric(metric, value, now, 0) for metric, value in scores["mean"].items())
    for index, (style, values) in zip(
        in_use(found.outline.index), scores["styles"].items(), strict=True
    ):
        yield from (
            Metric(f"style/{index}-{_key(style)}/{m}", value, now, 0) for m, value in values.items()
        )
    yield Metric("onnx_max_error", max(found.onnx_errors.values()), now, 0)


def _key(text: str) -> str:
    """MLflow allows few characters in a key. metrics.json keeps the names as they are."""
    return re.sub(r"[^\w-]+", "_", text)[:100]
