import importlib.util
import os
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import settings
from matplotlib.cbook import get_sample_data

from polystyle.cli import main
from polystyle.components.support.pictures import read_stack
from polystyle.components.support.sources import DEMO
from polystyle.model import hardware
from polystyle.model.pixels import resize, to_bytes, to_signed

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
USERS_OWN = (
    "AWS_",
    "KF_PIPELINES_",
    "MLFLOW_REGISTRY_",
    "MLFLOW_TRACKING_",
    "POLYSTYLE_",
    "GIT_DIR",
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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to one of pytest-xdist's workers, and the slowest first."""

    def group(item):
        shared = (name for name in ("result", "stack", "stand_in") if name in item.fixturenames)
        return next(shared, item.path.stem)

    slowest = ["result", "test_finetune", "test_runners", "stack", "test_registry"]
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
