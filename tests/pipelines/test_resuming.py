"""Runs that are stopped, and steps that are tried again."""

import errno
import subprocess
import time
from functools import partial
from pathlib import Path

import pytest
from mlflow import MlflowClient

from polystyle.components.config.plans import Request
from polystyle.components.registry import bundle, entry, lookup, tracking
from polystyle.components.steps import evaluate
from polystyle.model.training import checkpoints
from polystyle.pipelines.local import run_steps
from polystyle.pipelines.workspace import Workspace, run_into

from commands import BRIEF, FACES, as_flags, call, copy_styles, drawn_by, weights

SETTINGS = BRIEF | {"export.float16": False}


def breaking(patch, owner, name, error, after=0, first=False):
    """Lets `after` calls through. The next raises, having done its work if `first`."""
    real, calls = getattr(owner, name), []

    def broken(*arguments, **keywords):
        calls.append(name)
        if len(calls) <= after:
            return real(*arguments, **keywords)
        if first:
            real(*arguments, **keywords)
        raise error

    patch.setattr(owner, name, broken)


def registered():
    with tracking.connect() as client:
        return [int(version.version) for version in lookup.versions(client, "polystyle")]


@pytest.mark.long
def test_a_run_that_keeps_breaking_ends_as_an_unbroken_one_and_registers_once(
    cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checkpoints, "WORK_PER_SAVE", 0)
    styles = copy_styles(tmp_path / "styles", "ink")
    command = ("run", styles, "--inputs", *FACES[:2], "--out", "out", *as_flags(SETTINGS))
    full = OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        breaking(patch, checkpoints, "write_whole", full, after=2)
        status, said = cli(*command)
    assert (status, "No space left" in said, "will resume" in said) == (1, True, True)

    with monkeypatch.context() as patch:
        breaking(patch, bundle, "_wrap", full)
        status, said = cli(*command)
    assert (status, "Resuming from step 2" in said, registered()) == (1, True, [])

    with monkeypatch.context() as patch:  # the version is made, and the answer is lost
        breaking(
            patch, MlflowClient, "create_model_version", ConnectionResetError("reset"), first=True
        )
        status, said = cli(*command)
    assert (status, "finetune: done before" in said, registered()) == (1, True, [1])

    assert (cli(*command)[0], registered()) == (0, [1])
    assert {entry.name for entry in (tmp_path / "out" / ".polystyle-output").iterdir()} <= {
        "files.json",
        "lock",
    }
    whole = unbroken(styles, SETTINGS)
    assert weights("out") == weights(whole)
    assert drawn_by("models:/polystyle/1") == drawn_by(whole)


def test_a_resumed_run_notices_a_changed_picture(cli, demo, tmp_path, monkeypatch):
    styles = copy_styles(tmp_path / "styles", "ink")
    command = ("run", styles, "--inputs", FACES[0], "--out", tmp_path / "out", *as_flags(SETTINGS))
    with monkeypatch.context() as patch:
        breaking(patch, evaluate, "evaluate", OSError("stopped"))
        assert cli(*command)[0] == 1
        before = weights(tmp_path / "out")
        (styles / "ink.jpg").write_bytes((demo / "styles" / "oil.jpg").read_bytes())
        status, said = cli(*command)
    (kept,) = (tmp_path / "out").glob("unfinished-*")
    assert (status, "done before" in said, "Resuming" in said) == (1, False, False)
    assert weights(kept) != before == weights(tmp_path / "out")


@pytest.mark.parametrize("change", ["a setting", "the pool"])
def test_a_second_try_trains_again_after_a_change(tmp_path, change):
    def trained(pool, **values):
        pictures = {"styles": [str(styles)], "inputs": [str(FACES[0])], "pool": [str(pool)]}
        run_steps(Request(pictures, values=SETTINGS | values), work, last="finetune")
        return (work.results / "model" / "styles.safetensors").read_bytes()

    styles, work = copy_styles(tmp_path / "styles", "ink"), Workspace(tmp_path / "work")
    first = trained(FACES[1])
    assert first != (trained(FACES[2]) if change == "the pool" else trained(FACES[1], seed=1))


def test_a_call_that_mlflows_client_repeats_leaves_one_version(tmp_path, monkeypatch):
    real = MlflowClient.create_model_version
    monkeypatch.setattr(
        MlflowClient, "create_model_version", lambda *a, **k: [real(*a, **k), real(*a, **k)]
    )
    with tracking.connect() as client:
        first, _, again = (
            entry.enter(client, "twice", "polystyle", key, {}, lambda _: "") for key in "aba"
        )
        assert (first.version, again.version) == (1, 1)
        assert len(list(lookup.versions(client, "twice"))) == 2
        assert lookup.find(client, "candidate", "twice").tags["run_key"] == "b"


@pytest.mark.long
def test_a_run_that_is_killed_resumes_to_the_same_weights_and_leaves_no_helper(
    threads, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    styles, settings = (
        copy_styles(tmp_path / "styles", "ink", "oil"),
        SETTINGS | {"finetune.steps": 12},
    )
    command = [
        "polystyle",
        "run",
        styles,
        "--inputs",
        FACES[0],
        "--out",
        "out",
        *as_flags(settings),
    ]
    with monkeypatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "2")  # so that each style has a process, with one thread
        with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
            while not list(Path().glob("out/.polystyle-output/resumable/checkpoints/*.checkpoint")):
                assert run.poll() is None
                time.sleep(0.05)
            run.kill()
            run.communicate(timeout=60)  # a helper that lived on would hold the pipe open
        said = call(*command)
    assert ("mix: done before" in said, "Resuming from step" in said, registered()) == (
        True,
        True,
        [1],
    )
    threads(1)
    assert weights("out") == weights(unbroken(styles, settings))


def unbroken(styles, settings):
    """Only as far as the weights."""
    request = Request({"styles": [str(styles)], "inputs": [str(FACES[0])]}, values=settings)
    return run_into("unbroken", request, partial(run_steps, last="finetune"))
