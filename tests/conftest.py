import importlib.util
import logging
import os
import shutil
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import jinja2
import pytest
import torch
from hypothesis import settings
from matplotlib.cbook import get_sample_data

import polystyle
from polystyle.cli import main
from polystyle.components.media.stacks import read_stack
from polystyle.components.storage.sources import DEMO
from polystyle.components.system.processes import collect_less
from polystyle.model.ops import hardware
from polystyle.model.ops.pixels import resize, to_bytes, to_signed

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
USERS_OWN = (
    "AWS_",
    "KF_PIPELINES_",
    "MLFLOW_REGISTRY_",
    "MLFLOW_TRACKING_",
    "POLYSTYLE_",
    "GIT_DIR",
    "PYTHONDONTWRITEBYTECODE",  # or each of the many processes would compile our source again
)
OURS = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{who}_NAME": "tests" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "tests@example.invalid" for who in ("AUTHOR", "COMMITTER")},
}

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
hardware.keep_freed_memory()
collect_less()
# pytest would attach a handler to it, which makes PyTorch write out every graph that it traces.
logging.getLogger("torch.__trace").propagate = True


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to one of pytest-xdist's workers, and the slowest first."""

    def group(item):
        shared = (name for name in ("result", "stack", "stand_in") if name in item.fixturenames)
        return next(shared, item.path.stem)

    slowest = [
        "result",
        "test_finetune",  # these two need no traces, which the first makes meanwhile
        "test_goldens",
        "test_runners",
        "stack",
        "test_studio",
        "test_scheduled",
        "test_effects",
        "test_resuming",
        "test_registry",
    ]
    items.sort(key=lambda item: [*slowest, group(item)].index(group(item)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))


@pytest.fixture(scope="session", autouse=True)
def own_surroundings(tmp_path_factory):
    """Keeps the tests away from the user's stores, keys, weights folder and git settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(USERS_OWN)]:
            patch.delenv(name)
        for name, value in OURS.items():
            patch.setenv(name, value)
        (empty := tmp_path_factory.mktemp("aws") / "config").touch()
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
            patch.setenv(name, os.fspath(empty))
        programs = [Path(sys.executable).parent, ROOT / ".tools" / "bin"]
        patch.setenv("PATH", os.pathsep.join([*map(str, programs), os.environ["PATH"]]))
        patch.setenv("DVC_SITE_CACHE_DIR", os.fspath(tmp_path_factory.mktemp("dvc")))
        base = tmp_path_factory.getbasetemp()  # the workers share the export's traces
        home = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "home"
        patch.setenv("POLYSTYLE_HOME", os.fspath(home))
        # Great Expectations would compile its templates again for each page of each run.
        compiled = jinja2.FileSystemBytecodeCache(os.fspath(tmp_path_factory.mktemp("jinja")))
        start = jinja2.Environment.__init__

        def with_a_cache(templates, *arguments, **keywords):
            start(templates, *arguments, **keywords)
            templates.bytecode_cache = compiled

        patch.setattr(jinja2.Environment, "__init__", with_a_cache)
        patch.chdir(tmp_path_factory.mktemp("cwd"))
        yield


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs ../shared")
    return SHARED


@pytest.fixture(scope="session")
def fill(shared):
    spec = importlib.util.spec_from_file_location("fill", shared / "published" / "fill.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="session")
def stand_in(fill, tmp_path_factory):
    """Writes a published checkpoint's stand-in, once."""
    folder = tmp_path_factory.mktemp("stand-ins")

    def write(name):
        path = folder / f"{name}.pt"
        if not path.exists():
            torch.save(fill.filled(name, 0), path)
        return path

    yield write
    for path in folder.iterdir():
        path.unlink()


@pytest.fixture
def cli(capsys):
    """Calls the command line in this process, and returns its exit status and all that it said."""

    def call(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code, "".join(reversed(capsys.readouterr()))

    return call


@pytest.fixture(scope="session")
def demo():
    return DEMO


@pytest.fixture(scope="session")
def references():
    """Two styles' pictures, uint8 at 256 px."""
    pixels = read_stack(DEMO / "styles" / f"{name}.jpg" for name in ("ink", "oil"))
    return to_bytes(resize(to_signed(pixels), 256))


@pytest.fixture(scope="session")
def photo():
    return Path(get_sample_data("grace_hopper.jpg", asfileobj=False))


ODD_NAME = "<b>ink & 墨 [v1.2]"
SHORT = {"finetune.steps": 24, "align.finder": "builtin", "evaluate.fid_weights": "imagenet"}


@pytest.fixture(scope="session")
def styles(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("styles")
    shutil.copy(demo / "styles" / "ink.jpg", folder / f"{ODD_NAME}.jpg")
    shutil.copy(demo / "styles" / "oil.jpg", folder / "oil.JPG")
    return folder


@pytest.fixture(scope="session")
def faces(demo):
    return sorted((demo / "faces").iterdir())[:3]


@pytest.fixture(scope="session")
def result(styles, faces, photo, demo, tmp_path_factory):
    """One short run of the whole pipeline, registered in the working folder's own store."""
    assert "MLFLOW_TRACKING_URI" not in os.environ
    out = tmp_path_factory.mktemp("run") / "my result"
    return polystyle.run(
        styles, out, inputs=[photo, *faces], target=demo / "styles", settings=SHORT
    )


@pytest.fixture(scope="session")
def stack():
    from servers import Stack  # here, so that a bare GPU machine can run the networks' tests

    # Not under pytest's own folder, which PostgreSQL's user could not enter.
    folder = Path(tempfile.mkdtemp(prefix="polystyle-stack-"))
    with ExitStack() as started:
        started.callback(shutil.rmtree, folder)
        servers = Stack(folder)
        started.callback(servers.s3.start().stop)
        database = servers.postgres().start()
        started.callback(database.stop, signal.SIGQUIT)
        database.wait()
        started.enter_context(servers.mlflow)
        servers.s3.wait()
        yield servers


@pytest.fixture
def team(stack, tmp_path, monkeypatch):
    """The variables that a team member has set, and a working folder."""
    for name, value in stack.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    return stack


@pytest.fixture
def threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)
