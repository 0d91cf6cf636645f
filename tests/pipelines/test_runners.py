"""The same seed gives the same weights, however the steps are run."""

import json
import re
import shutil
import subprocess
from functools import partial

import pytest
import torch
import yaml

import polystyle
from polystyle.components.config.plans import Request
from polystyle.components.config.settings import Settings
from polystyle.pipelines import dvc_stages
from polystyle.pipelines.kubeflow.here import run_graph
from polystyle.pipelines.workspace import run_into

from commands import (
    BRIEF,
    FACES,
    ROOT,
    as_flags,
    call,
    copy_faces,
    copy_styles,
    set_params,
    weights,
)
from servers import free_port

SETTINGS = BRIEF | {"export.float16": False, "register.name": "runners"}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """As a project's: two styles, and two faces."""
    copy_styles((folder := tmp_path_factory.mktemp("data")) / "styles", "ink", "oil")
    copy_faces(folder / "faces", 2)
    return folder


@pytest.fixture(scope="module")
def alone(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("alone")
    return polystyle.run(data / "styles", out, inputs=data / "faces", settings=SETTINGS).folder


@pytest.mark.long
def test_two_processes_give_what_one_gives(alone, data, tmp_path):
    shared = polystyle.run(
        data / "styles", tmp_path, inputs=FACES[0], settings=SETTINGS | {"processes": 2}
    )
    assert weights(shared.folder) == weights(alone)
    log = "steps/finetune/training.json"
    assert (shared.folder / log).read_bytes() == (alone / log).read_bytes()


@pytest.mark.long
def test_two_machines_under_torchrun_give_what_one_gives(alone, data, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", str(torch.get_num_threads()))
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    launch = ["torchrun", "--nnodes=2", "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    command = ["-m", "polystyle", "run", str(data / "styles"), "--out", "out", *as_flags(SETTINGS)]
    machines = []
    for rank in range(2):
        (tmp_path / str(rank)).mkdir()
        machines.append(
            subprocess.Popen([*launch, f"--node-rank={rank}", *command], cwd=tmp_path / str(rank))
        )
    assert [machine.wait() for machine in machines] == [0, 0]
    assert weights(tmp_path / "0" / "out") == weights(alone)
    assert not list((tmp_path / "1").iterdir())


@pytest.mark.long
def test_the_kubeflow_graph_in_shards_gives_the_same_results(alone, data, tmp_path):
    styles = shutil.copytree(data / "styles", tmp_path / "python3 {{$}} 'styles'")
    request = Request({"styles": [str(styles)], "inputs": [str(data / "faces")]}, values=SETTINGS)
    folder = run_into(str(tmp_path / "out"), request, partial(run_graph, shards=2))
    assert weights(folder) == weights(alone)
    for name in ("metrics.json", "sheet.png", "report.html", "params.yaml", "onnx/stylize.onnx"):
        assert (folder / name).read_bytes() == (alone / name).read_bytes()


def test_a_kubeflow_task_reports_a_mistake_as_the_local_runner_does(cli, tmp_path):
    status, said = cli(
        "pipeline",
        "run",
        "--repository",
        tmp_path / "gone",
        "--out",
        tmp_path / "out",
        "--runner",
        "kfp",
    )
    assert (status, said.startswith("Could not clone"), "Traceback" in said) == (1, True, False)
    assert not (tmp_path / "out").exists()


def test_dvc_yaml_is_the_step_table():
    assert yaml.safe_load((ROOT / "dvc.yaml").read_bytes()) == dvc_stages.definition(Settings())


@pytest.mark.long
def test_dvc_runs_a_fresh_clone_and_then_only_what_a_change_touches(
    alone, data, tmp_path, monkeypatch
):
    clone = tmp_path / "clone"
    for name in call(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT
    ).splitlines():
        if not name.startswith(("tests/", "docs/")):
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, clone / name, follow_symlinks=False)
    monkeypatch.chdir(clone)
    monkeypatch.setenv("PYTHONPATH", str(clone / "src"))
    call("git", "init")
    # A fresh clone would take all of the demo's pictures.
    shutil.rmtree(demo := clone / "src" / "polystyle" / "demo")
    shutil.copytree(data, demo)
    set_params(clone, SETTINGS)

    def rerun(*flags):
        return set(re.findall(r"Running stage '(\w+)'", call("dvc", "repro", *flags)))

    def outdated():
        """The stages that a change touches at first hand."""
        rerun("survey")
        return set(json.loads(call("dvc", "status", "--json")))

    assert rerun() == set(dvc_stages.definition(Settings())["stages"])
    assert weights(clone / "out" / "dvc") == weights(alone)
    call("git", "add", "--all")
    call("git", "commit", "-m", "Train")
    assert outdated() == set()
    assert "pushed" in call("dvc", "push")

    with (clone / "model" / "multistyle" / "losses" / "strokes.py").open("a") as file:
        file.write("# changed\n")
    set_params(clone, {"export.tolerance": 0.001, "processes": 2})
    assert outdated() == {"finetune", "export", "register"}
    call("git", "checkout", ".")

    next((clone / "data" / "faces").iterdir()).unlink()
    assert rerun("report") == {"survey", "validate", "align", "evaluate", "report"}
    changed = json.loads(call("dvc", "metrics", "diff", "--json"))[
        "out/dvc/steps/report/scores.json"
    ]
    assert changed["likeness_dinov2_selfsim"]["diff"] != 0
    plots = json.loads(call("dvc", "plots", "diff", "--json", "--out", tmp_path / "plots"))
    assert (len(plots["data"]), plots.get("errors")) == (3, None)
