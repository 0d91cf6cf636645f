"""The Kubeflow graph, built from the table of steps."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kfp import compiler, dsl, kubernetes

from polystyle.pipelines.kubeflow import components
from polystyle.pipelines.kubeflow.placement import WORK, Placement
from polystyle.pipelines.steps import GIVEN, PIPELINES, Step, results_of
from polystyle.runtime.media.files import copy_whole

# The secret's keys, which become variables of the same names. Only the first must be there:
# without it a task would register the model in a store that vanishes with its pod.
STORE = "MLFLOW_TRACKING_URI"
MLFLOW = ("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN")
S3 = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL")
GIT = ("GIT_USERNAME", "GIT_PASSWORD")
COPYING_MEMORY, COPYING_CPU = "1Gi", "500m"
RETRY_WINDOW = "168h"  # from a task's first start. At its end Argo kills a retry that is running


def build(placement: Placement, pipeline: str = "styles", alarm: bool = True) -> Any:
    """Without `alarm`, that is left to the caller, who has the results to put in place first."""
    made = components.build(placement.image, pipeline)

    def task(
        name: str, memory: str = placement.memory, keys: tuple[str, ...] = (), **values: Any
    ) -> Any:
        one = made[name](**values)
        # A cache key covers a task's arguments, not what lies behind a branch's or a bucket's name.
        one.set_caching_options(False)
        one.set_memory_request(memory).set_memory_limit(memory).set_cpu_request(COPYING_CPU)
        if placement.retries and name != "alarm":
            one.set_retry(placement.retries, "60s", 2, RETRY_WINDOW, placement.retry_policy or None)
        for key in keys:
            kubernetes.use_secret_as_env(one, placement.secret, {key: key}, optional=key != STORE)
        return one

    def step_task(step: Step, artifacts: dict[str, Any], **values: Any) -> Any:
        inputs = {name: artifacts[name] for name in components.inputs_of(step)}
        one = task(step.name, keys=(STORE, *MLFLOW, *S3) * step.uses_store, **inputs, **values)
        one.set_cpu_request(str(placement.cpus))
        if step.gpu and placement.gpus:
            one.set_accelerator_type(placement.gpu_type)
            one.set_accelerator_limit(placement.gpus if "processes" in step.settings else 1)
            kubernetes.add_toleration(one, placement.gpu_type, "Exists", effect="NoSchedule")
        if (step.resumes or step.caches) and placement.volume:
            kubernetes.mount_pvc(one, placement.volume, WORK)
            if step.caches:
                one.set_env_variable("POLYSTYLE_HOME", f"{WORK}/home")
        if "processes" in step.settings and placement.gpus > 1:
            kubernetes.empty_dir_mount(one, "shared-memory", "/dev/shm", "Memory")  # for NCCL
        return one

    def polystyle(
        repository: str = "",
        revision: str = "HEAD",
        force: bool = False,
        options: str = "{}",
        out: str = "",
        checkpoints: str = f"{WORK}/checkpoints",
        attempt: str = "",
    ) -> None:
        """Trains, scores, exports, reviews and registers a model that draws faces in every style."""
        prepared = task(
            "prepare", keys=(STORE, *MLFLOW, *S3, *GIT), repository=repository, revision=revision,
            force=force, options=options, attempt=attempt,
        )  # fmt: skip
        artifacts = {name: prepared.outputs[name] for name in GIVEN}
        with dsl.If(prepared.outputs["Output"] == True, name="changed"):  # noqa: E712
            for step in PIPELINES[pipeline]:
                if step.sharded:
                    shards = [f"{n + 1}/{placement.shards}" for n in range(placement.shards)]
                    # Unnamed, or a server before 2.16 cannot collect from it.
                    with dsl.ParallelFor(shards) as shard:
                        part = step_task(step, artifacts, shard=shard)
                    parts = {
                        f"{name}_shards": dsl.Collected(part.outputs[name]) for name in step.outputs
                    }
                    done = task(f"gather_{step.name}", COPYING_MEMORY, **parts)
                else:
                    training = {"checkpoints": checkpoints, "gpus": placement.gpus}
                    done = step_task(step, artifacts, **(training if step.resumes else {}))
                artifacts |= {name: done.outputs[name] for name in step.outputs}
            with dsl.If(out != "", name="wanted"):
                results = {name: artifacts[name] for name in ("plan", *results_of(pipeline))}
                delivered = task("deliver", COPYING_MEMORY, S3, out=out, **results)
                if alarm:  # last, as a failed task ends the run
                    task("alarm", COPYING_MEMORY, registered=artifacts["registered"]).after(
                        delivered
                    )
            if alarm:
                with dsl.If(out == "", name="unwanted"):
                    task("alarm", COPYING_MEMORY, registered=artifacts["registered"])

    return dsl.pipeline(
        polystyle, name="polystyle" if pipeline == "styles" else f"polystyle-{pipeline}"
    )


def compile_to(file: Path, placement: Placement, pipeline: str = "styles") -> None:
    with TemporaryDirectory() as scratch:
        compiler.Compiler().compile(build(placement, pipeline), draft := f"{scratch}/pipeline.yaml")
        copy_whole(Path(draft), file)
