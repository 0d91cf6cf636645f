"""`polystyle init` and `polystyle doctor`."""

import re

import pytest

from polystyle.cli.options import model_name
from polystyle.components.config.resolving import read_file, resolve

from commands import BRIEF, call, set_params


@pytest.mark.long
def test_a_new_project_is_versioned_and_its_stages_run(cli, tmp_path, monkeypatch):
    project = tmp_path / "my avatars"
    assert cli("init", project, "--set", "seed=7")[0] == 0
    monkeypatch.chdir(project)
    made = resolve(file=read_file(project / "params.yaml"))
    assert made.align.finder != "auto"
    assert made == resolve(values={"seed": 7, "align.finder": made.align.finder})
    call("git", "add", ".")
    tracked = call("git", "ls-files").split("\n")
    assert "data/styles.dvc" in tracked
    assert not any(name.endswith(".jpg") for name in tracked)
    set_params(project, BRIEF)
    said = call("dvc", "repro", "align")
    assert re.findall(r"Running stage '(\w+)'", said) == ["survey", "validate", "align"]
    assert (project / "out/dvc/steps/align/styles/ink.png").is_file()

    status, said = cli("doctor")
    assert (status, "DVC has no remote" in said, "processor" in said) == (0, True, True)
    assert not (project / ".polystyle").exists()
    call("dvc", "remote", "add", "--default", "store", tmp_path / "store")
    (project / "data/styles/ink.jpg").unlink()
    status, said = cli("doctor")
    assert status == 1
    for remedy in ("dvc add data/styles", "not committed", "dvc push"):
        assert remedy in said


def test_a_scheduled_run_to_s3_does_not_register_on_this_machine_alone(cli):
    status, said = cli("pipeline", "run", "--out", "s3://results/latest")
    assert (status, "MLFLOW_TRACKING_URI is not set" in said) == (2, True)


def test_commands_in_a_project_take_its_models_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "params.yaml").write_text("register:\n  name: avatars\nanother_tools: 1")
    assert [model_name(name, None) for name in (None, "given")] == ["avatars", "given"]


def test_init_overwrites_nothing(cli, tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    status, said = cli("init", tmp_path)
    assert (status, "exists already" in " ".join(said.split())) == (2, True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("file", "content", "variable", "cause"),
    [
        ("params.yaml", "sede: 1", None, "Did you mean seed"),
        ("vgg16.tv_in1k.safetensors", "<html>", "POLYSTYLE_WEIGHTS", "it is a web page"),
        ("mlflow.db", "no database", "MLFLOW_TRACKING_URI", "Check MLFLOW_TRACKING_URI"),
    ],
)
def test_the_doctor_names_a_problem_and_goes_on(
    cli, tmp_path, monkeypatch, file, content, variable, cause
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / file).write_text(content)
    if variable:
        monkeypatch.setenv(
            variable, f"sqlite:///{tmp_path / file}" if ".db" in file else str(tmp_path)
        )
    status, said = cli("doctor")
    assert (status, cause in " ".join(said.split()), "polystyle init" in said) == (1, True, True), (
        said
    )
