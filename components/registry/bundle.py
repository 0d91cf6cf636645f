"""Logging what a registered version holds: its model folder, its graphs, and MLflow's wrapping."""

import platform
import shutil
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from mlflow import MlflowClient, pyfunc
from mlflow.entities import RunInfo
from mlflow.models import Model

from polystyle.components.registry import served
from polystyle.model.io.manifests import read_json, write_json

PLACE, LOADER = "version", "polystyle_served"
# These would copy a published encoder's gigabyte into every version.
WITH_ENCODER = ("encoder.", "stylize.", "triton", "build_engines.sh")


def log(client: MlflowClient, run: RunInfo, model: Path, onnx: Path, card: str) -> None:
    client.log_artifacts(run.run_id, str(model), f"{PLACE}/model")
    shared = read_json(model / "model.json")["architecture"]["e4e_checksum"]
    for entry in onnx.iterdir():
        if not (shared and entry.name.startswith(WITH_ENCODER)):
            client.log_artifact(run.run_id, str(entry), f"{PLACE}/onnx")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "model_card.md").write_text(card, encoding="utf-8")
        if shared:
            write_json(_shared_encoder(client, run, shared, onnx), folder / "onnx" / "encoder.json")
        _wrap(folder, run.run_id, (onnx / "requirements.txt").read_text())
        client.log_artifacts(run.run_id, scratch, PLACE)


def _wrap(folder: Path, run_id: str, needs: str) -> None:
    """It has no signature, as one could describe tensors or a photo, but not both."""
    wrapping = Model(PLACE, run_id)
    pyfunc.add_to_model(wrapping, LOADER, data="onnx", code="code", python_env="python_env.yaml")
    wrapping.save(str(folder / "MLmodel"))
    (folder / "code").mkdir()
    shutil.copyfile(served.__file__, folder / "code" / f"{LOADER}.py")
    (folder / "requirements.txt").write_text(f"mlflow=={metadata.version('mlflow')}\n{needs}")
    environment = {
        "python": platform.python_version(),
        "build_dependencies": ["pip"],
        "dependencies": ["-r requirements.txt"],
    }
    (folder / "python_env.yaml").write_text(yaml.safe_dump(environment))


def _shared_encoder(
    client: MlflowClient, run: RunInfo, checksum: str, onnx: Path
) -> dict[str, str]:
    """The addresses of the encoder's graphs, which are logged once for all versions."""
    graphs = sorted(onnx.glob("encoder.*"))
    tags = {"encoder": checksum, "graphs": str(len(graphs))}
    query = " AND ".join(["status = 'FINISHED'", *(f"tags.{k} = '{v}'" for k, v in tags.items())])
    if found := client.search_runs([run.experiment_id], query, max_results=1):
        run_id = found[0].info.run_id
    else:
        run_id = client.create_run(
            run.experiment_id, tags=tags, run_name="shared encoder"
        ).info.run_id
        for graph in graphs:
            client.log_artifact(run_id, str(graph))
        client.set_terminated(run_id)
    return {graph.name: f"runs:/{run_id}/{graph.name}" for graph in graphs}
