"""Entering a run in the registry exactly once, however often it is tried."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from mlflow import MlflowClient
from mlflow.entities import RunInfo
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from polystyle.components.registry import bundle, lookup, tracking


def enter(
    client: MlflowClient,
    name: str,
    experiment: str,
    key: str,
    tags: Mapping[str, str],
    fill: Callable[[RunInfo], str],
) -> ModelVersion:
    """`fill` logs all that the run holds, and returns the version's description.

    The version is made last and in one call, so a registered one is whole. Every try has one `key`.
    """
    if not list(lookup.versions(client, name, run_key=key)):
        tagged = {**tags, "run_key": key}
        run = client.create_run(tracking.experiment_id(client, experiment), tags=tagged).info
        try:
            description = fill(run)
            with tracking.unless_it_exists():
                client.create_registered_model(name)
            if not list(lookup.versions(client, name, run_key=key)):
                source = f"{run.artifact_uri}/{bundle.PLACE}"
                client.create_model_version(
                    name, source, run.run_id, tagged, description=description
                )
        except BaseException:
            with suppress(MlflowException):
                client.set_terminated(run.run_id, "FAILED")
            raise

    # MLflow's client repeats a call whose answer was lost, and a stalled try may finish beside this one.
    *repeats, version = lookup.versions(client, name, run_key=key)
    for repeat in repeats:
        client.delete_model_version(name, repeat.version)
    candidate = lookup.named(client, name, lookup.CANDIDATE)
    if not candidate or int(candidate.version) < int(version.version):
        client.set_registered_model_alias(name, lookup.CANDIDATE, version.version)
    experiment_id = client.get_run(version.run_id).info.experiment_id
    for one in client.search_runs(
        [experiment_id], f"tags.run_key = '{key}' AND status = 'RUNNING'"
    ):
        if one.info.run_id != version.run_id:
            client.set_terminated(one.info.run_id, "KILLED")
    client.set_terminated(version.run_id)
    return version
