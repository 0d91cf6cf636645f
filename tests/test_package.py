"""The product as it is installed, away from the checkout."""

import inspect
import os
import shutil
import site
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from polystyle.components.config.settings import Settings
from polystyle.components.system.code_version import DATA_SUFFIXES
from polystyle.components.training.fusion import StageInputs
from polystyle.pipelines.steps import ARTIFACTS, GIVEN, PIPELINES, results_of

from commands import ROOT, as_flags


def parameters_of(function):
    """`**inputs` stands for the fields of a fusion's `StageInputs`."""
    own = dict(inspect.signature(function).parameters)
    return own | dict(inspect.signature(StageInputs).parameters) if own.pop("inputs", None) else own


def test_the_step_table_matches_the_functions_and_is_in_order():
    for steps in PIPELINES.values():
        made = set(GIVEN)
        for step in steps:
            given = {step.called.get(name, name) for name in (*step.inputs, *step.outputs)}
            given |= {*step.settings, *["shard"] * step.sharded, *["checkpoints"] * step.resumes}
            given |= {"fingerprint"} if step.reuses else set()
            taken = parameters_of(step.function())
            assert (
                {name for name, one in taken.items() if one.default is not None}
                <= given
                <= {*taken}
            )
            assert made.issuperset(step.inputs)
            assert all(hasattr(Settings(), name) for name in step.settings)
            made.update(step.outputs)
    assert {name for pipeline in PIPELINES for name in results_of(pipeline)} == {*ARTIFACTS}


def test_help_loads_no_heavy_library():
    call = [sys.executable, "-X", "importtime", "-m", "polystyle", "--help"]
    said = subprocess.run(call, capture_output=True, text=True, check=True)
    assert "stylize" in said.stdout
    assert not {"torch", "numpy", "mlflow", "pydantic"} & {
        line.split("|")[-1].strip() for line in said.stderr.splitlines()
    }


@pytest.mark.long
def test_the_wheel_runs_the_main_job(tmp_path):
    source = tmp_path / "source"
    left_out = shutil.ignore_patterns(".*", "build", "dist", "out", "__pycache__", "*.egg-info")
    shutil.copytree(ROOT, source, symlinks=True, ignore=left_out)
    for link in filter(Path.is_symlink, (source / "src" / "polystyle").iterdir()):
        link.unlink()
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    packed = {Path(name).name for name in zipfile.ZipFile(wheel).namelist()}
    code = (
        file
        for part in (
            "runtime",
            "model",
            "components",
            "pipelines",
            "src",
            "benchmarks/speed",
            "benchmarks/experiments",
        )
        for file in (source / part).rglob("*.*")
        if file.suffix in (".py", *DATA_SUFFIXES) and ".egg-info" not in str(file)
    )
    assert packed >= {"skin.yaml", *(file.name for file in code)}
    shutil.rmtree(source)

    # A plain path gives the new environment our dependencies, without the checkout's own install.
    venv.create(tmp_path / "env")
    python = tmp_path / "env" / "bin" / "python"
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-index",
        wheel,
    ]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(install, check=True, capture_output=True, env=environment)
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))

    def call(*arguments):
        done = subprocess.run(
            arguments, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert str(packages) in call(python, "-c", "import polystyle.model as m; print(m.__file__)")
    command, demo = python.with_name("polystyle"), packages / "polystyle" / "demo"
    builtin = ("--finder", "builtin")
    brief = as_flags({"finetune.steps": 2, "export.float16": False})
    faces = sorted((demo / "faces").glob("*.jpg"))[:3]
    call(
        command,
        "run",
        demo / "styles" / "oil.jpg",
        "--inputs",
        *faces,
        "--out",
        "out",
        *brief,
        *builtin,
    )
    call(
        command,
        "stylize",
        *faces,
        "--model",
        "models:/polystyle@candidate",
        "--out",
        "drawn",
        *builtin,
    )
    assert len(list((tmp_path / "drawn").glob("*/*.png"))) == 3
