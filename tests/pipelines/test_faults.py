"""Real kills, a real full disk and real outages. Each rerun must end as an unbroken run does."""

import random
import shlex
import signal
import subprocess
import time
from contextlib import suppress
from os import killpg
from pathlib import Path

import pytest

import polystyle
from polystyle.components.registry import lookup, tracking
from polystyle.pipelines.steps import STEPS

from commands import BRIEF, as_flags, call, copy_styles, drawn_by, weights

SETTINGS = BRIEF | {"finetune.steps": 30}
# About how many seconds each step lasts. A kill that comes later lands in a later step.
SECONDS = {"validate": 5, "finetune": 8, "evaluate": 2, "export": 3, "register": 3}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    alone = SETTINGS | {"register.name": "unbroken"}  # or it would take over another run's names
    polystyle.run(copy_styles(folder / "styles", "ink", "oil"), folder / "out", settings=alone)
    return folder / "out"


def command(unbroken, name, out="out", **settings):
    flags = as_flags(SETTINGS | {"register.name": name} | settings)
    return ["polystyle", "run", str(unbroken.parent / "styles"), "--out", str(out), *flags]


def start_and_wait_for(arguments, step):
    run = subprocess.Popen(
        arguments,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    said = ""
    while f"] {step}" not in said:
        said += (line := run.stdout.readline())
        assert line, said
    return run, said


def registered_whole(name, unbroken):
    """How many versions there are. Each draws what the unbroken run's model draws."""
    with tracking.connect() as client:
        versions = list(lookup.versions(client, name))
    for version in versions:
        assert drawn_by(f"models:/{name}/{version.version}") == drawn_by(unbroken)
    return len(versions)


@pytest.mark.long
@pytest.mark.parametrize(("seed", "store"), list(enumerate(["server", "file"] * 2)))
def test_a_run_is_killed_at_five_random_moments(team, unbroken, monkeypatch, seed, store):
    if store == "file":
        monkeypatch.delenv("MLFLOW_TRACKING_URI")
    chance, name, kills, finished = random.Random(seed), f"killed-{seed}", 0, 0
    weights_of_steps = [SECONDS.get(step.name, 0.5) for step in STEPS]
    steps = sorted(chance.choices(range(len(STEPS)), weights_of_steps, k=3))
    moments = [*(STEPS[index].name for index in steps), "register", "finetune"]
    moments.sort(key=[step.name for step in STEPS].index)
    while kills < 5:
        run, _ = start_and_wait_for(command(unbroken, name), moments[kills])
        time.sleep(chance.uniform(0, SECONDS.get(moments[kills], 0.5)) / (1 + finished))
        with suppress(ProcessLookupError):
            killpg(run.pid, signal.SIGKILL)
        run.communicate()
        # The run may have been quicker than the kill. The next is then a new run.
        over = not (Path("out") / ".polystyle-output" / "resumable").exists()
        kills, finished = kills + (not over), finished + over
        assert registered_whole(name, unbroken) <= finished + 1
    call(*command(unbroken, name))
    assert (weights("out"), registered_whole(name, unbroken)) == (weights(unbroken), finished + 1)


@pytest.mark.long
def test_a_helper_process_is_killed(team, unbroken):
    run, _ = start_and_wait_for(command(unbroken, "helped", processes=2), "finetune")
    while not list(Path().glob("out/.polystyle-output/resumable/checkpoints/*.checkpoint")):
        assert run.poll() is None
        time.sleep(0.1)
    call("pkill", "-KILL", "--parent", run.pid, "--full", "spawn_main")
    said = run.communicate()[0]
    assert (run.returncode, "Another process" in said, "Traceback" in said) == (1, True, False)
    assert "Resuming from step" in call(*command(unbroken, "helped"))
    assert weights("out") == weights(unbroken)


@pytest.mark.long
def test_the_disk_fills_at_every_stage(unbroken, tmp_path):
    """The results and the store share a disk, which grows a little after each failure."""
    (disk := tmp_path / "disk").mkdir()
    script = f"""
        mount -t tmpfs -o size=100k tmpfs disk && cd disk || exit 1
        for size in 100k 1m 3m 10m 25m 60m 200m 280m 350m 900m; do
            mount -o remount,size=$size "$PWD"
            {shlex.join(command(unbroken, "full"))} && break
        done
        polystyle registry list --name full && cp -r . ../after"""
    said = call("unshare", "--map-root-user", "--mount", "sh", "-c", script, cwd=disk.parent)
    assert said.count("No space left") + said.count("disk is full") >= 6
    assert "Traceback" not in said, said
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path / "after")
        assert (weights("out"), registered_whole("full", unbroken)) == (weights(unbroken), 1)


@pytest.mark.long
@pytest.mark.parametrize(
    ("server", "step"), [("mlflow", "finetune"), ("mlflow", "register"), ("s3", "register")]
)
def test_a_server_stops_midway(team, unbroken, server, step):
    name = f"{server}-{step}"
    arguments = command(unbroken, name, f"s3://results/{name}")
    run, said = start_and_wait_for(arguments, step)
    time.sleep(0.5)
    getattr(team, server).stop()
    said += run.communicate()[0]
    getattr(team, server).start().wait()
    assert (run.returncode, "will resume" in said, "Traceback" in said) == (1, True, False), said
    assert not [secret for secret in team.secrets.values() if secret in said], said
    assert registered_whole(name, unbroken) == 0
    assert "finetune: done before" in call(*arguments)
    assert (registered_whole(name, unbroken), drawn_by(f"s3://results/{name}")) == (
        1,
        drawn_by(unbroken),
    )


@pytest.mark.long
@pytest.mark.parametrize("store", ["server", "file"])
def test_two_runs_at_once_keep_apart(team, unbroken, monkeypatch, store):
    if store == "file":
        monkeypatch.delenv("MLFLOW_TRACKING_URI")
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")
    new = {"register.experiment": "together"}
    runs = [
        subprocess.Popen(command(unbroken, "both", f"out-{seed}", seed=seed, **new))
        for seed in (0, 1)
    ]
    while not (Path("out-0") / ".polystyle-output" / "resumable").exists():
        time.sleep(0.1)
    assert "Another run is writing" in call(*command(unbroken, "both", "out-0"), status=2)
    assert [run.wait() for run in runs] == [0, 0]
    assert weights("out-0") == weights(unbroken) != weights("out-1")
    drawn = [drawn_by(f"models:/both/{number}") for number in (1, 2)]
    assert [drawn_by("out-0"), drawn_by("out-1")] in (drawn, drawn[::-1])
