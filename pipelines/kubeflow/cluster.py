"""Runs and schedules on a Kubeflow Pipelines server, through its own client."""

import io
import os
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import kfp
from kfp_server_api import ApiException
from urllib3.exceptions import HTTPError

from polystyle.components.config.plans import Request
from polystyle.components.config.resolving import check_values
from polystyle.components.config.settings import Settings
from polystyle.components.storage import s3
from polystyle.components.system.credentials import cause_of, without_credentials
from polystyle.model.weights.records import ANIMEGANS
from polystyle.pipelines.kubeflow import cron, graph
from polystyle.pipelines.kubeflow.parameters import to_parameters
from polystyle.pipelines.kubeflow.placement import Placement
from polystyle.runtime.errors import PolystyleError, UsageError

ENDED = ("SUCCEEDED", "FAILED", "SKIPPED", "CANCELED")
POLL_SECONDS = 5


@dataclass(frozen=True)
class Server:
    host: str
    namespace: str | None
    experiment: str


@dataclass(frozen=True)
class RunSpec:
    """One run's worth of work for a cluster."""

    request: Request
    placement: Placement
    out: str = ""

    def __post_init__(self) -> None:
        """Refuses now what would otherwise fail at three in the morning."""
        request = self.request
        check_values(request.preset, request.values)
        if without_credentials(request.repository) != request.repository:
            raise UsageError(
                "The repository's address holds a credential, which Kubeflow would store and show. "
                "Put it in the secret, as GIT_USERNAME and GIT_PASSWORD."
            )
        if request.repository and Path(request.repository).exists():
            raise UsageError(
                f"A cluster cannot see the folder {request.repository}. Give its git address."
            )
        for address in filter(
            None, [self.out, *(a for some in request.addresses.values() for a in some)]
        ):
            if not s3.is_address(address):
                raise UsageError(f"A cluster cannot see {address}. Give an s3:// address.")
            s3.Location.parse(address)
        named = Settings(teachers=request.values.get("teachers", ())).teachers
        for teacher in () if request.repository else named:
            if not teacher.strip().startswith((s3.SCHEME, "models:", *ANIMEGANS)):
                raise UsageError(
                    f"A cluster cannot see {teacher}. Give an s3:// or models:/ address."
                )

    @contextmanager
    def arguments(self) -> Iterator[dict[str, Any]]:
        with TemporaryDirectory() as scratch:
            graph.compile_to(
                spec := Path(scratch) / "pipeline.yaml", self.placement, self.request.pipeline
            )
            values = to_parameters(self.request) | {"out": self.out}
            yield {"pipeline_package_path": str(spec), "params": values}


class RecurringRun(NamedTuple):
    name: str
    cron: str
    status: str
    repository: str
    revision: str


def submit(server: Server, order: RunSpec, name: str) -> str:
    """Returns the run's id."""
    with _connect(server) as (client, experiment), order.arguments() as arguments:
        return str(client.run_pipeline(experiment, name, **arguments).run_id)


def wait(server: Server, run_id: str) -> str:
    """Returns the state in which the run ended."""
    with _connect(server) as (client, _):
        while (state := client.get_run(run_id).state) not in ENDED:
            time.sleep(POLL_SECONDS)
    return str(state)


def schedules(server: Server) -> list[RecurringRun]:
    with _connect(server) as (client, experiment):
        found = _recurring(client, experiment)
    listed = []
    for one in found:
        timing, values = (
            one.trigger.cron_schedule,
            (one.runtime_config and one.runtime_config.parameters) or {},
        )
        when = cron.from_kubeflow(timing.cron) if timing else "at an interval"
        listed.append(
            RecurringRun(
                one.display_name,
                when,
                one.status,
                values.get("repository", ""),
                values.get("revision", ""),
            )
        )
    return listed


def put_schedule(server: Server, order: RunSpec, name: str, line: str, replace: bool) -> None:
    """Kubeflow cannot change a schedule. The new one is made first, so a failure leaves the old."""
    expression = cron.to_kubeflow(line)
    with _connect(server) as (client, experiment), order.arguments() as arguments:
        earlier = _named(client, experiment, name, must_exist=replace)
        if earlier and not replace:
            raise UsageError(
                f"There is a schedule '{name}' already. Use `pipeline schedule replace`."
            )
        client.create_recurring_run(
            experiment, name, cron_expression=expression, max_concurrency=1, no_catchup=True,
            enabled=all(one.status != "DISABLED" for one in earlier), **arguments,
        )  # fmt: skip
        for one in earlier:
            client.delete_recurring_run(one.recurring_run_id)


def remove_schedule(server: Server, name: str) -> None:
    with _connect(server) as (client, experiment):
        for one in _named(client, experiment, name, must_exist=True):
            client.delete_recurring_run(one.recurring_run_id)


def _named(client: Any, experiment: str, name: str, must_exist: bool) -> list[Any]:
    found = [one for one in _recurring(client, experiment) if one.display_name == name]
    if must_exist and not found:
        raise UsageError(f"There is no schedule '{name}'. `pipeline schedule list` shows them.")
    return found


def _recurring(client: Any, experiment: str) -> list[Any]:
    found: list[Any] = []
    token = ""
    while True:
        page = client.list_recurring_runs(token, page_size=100, experiment_id=experiment)
        found += page.recurring_runs or []
        if not (token := page.next_page_token):
            return found


@contextmanager
def _connect(server: Server) -> Iterator[tuple[Any, str]]:
    """The client and the experiment's id. What the client prints is dropped; its faults are explained."""
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
            token = os.environ.get("KF_PIPELINES_TOKEN")
            client = kfp.Client(
                server.host, namespace=server.namespace or "kubeflow", existing_token=token
            )
            yield (
                client,
                client.create_experiment(
                    server.experiment, namespace=server.namespace
                ).experiment_id,
            )
    except (ApiException, HTTPError, TimeoutError) as error:
        cause = f"{error.status} {error.body}" if isinstance(error, ApiException) else error
        remedy = "Check --host, --namespace and KF_PIPELINES_TOKEN."
        if "unknown template format" in str(cause).lower():
            remedy = "Before 2.18, Kubeflow Pipelines cannot read a retry policy. Give --retry-policy ''."
        raise PolystyleError(
            f"Kubeflow at {without_credentials(server.host)} failed: {cause_of(cause)}\n{remedy}"
        ) from error
