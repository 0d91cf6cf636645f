import importlib.util
import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings
from matplotlib.cbook import get_sample_data

from polystyle.cli import main
from polystyle.components.support.sources import DEMO
from polystyle.model import hardware

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
hardware.keep_freed_memory()


@pytest.fixture(scope="session", autouse=True)
def own_surroundings(tmp_path_factory):
    """Keeps the tests away from the user's registry, weights folder and encoder store."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "POLYSTYLE_WEIGHTS"):
            patch.delenv(name, raising=False)
        patch.setenv("POLYSTYLE_HOME", os.fspath(tmp_path_factory.mktemp("home")))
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
def photo():
    return Path(get_sample_data("grace_hopper.jpg", asfileobj=False))
