import shutil
import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from servers import Stack


@pytest.fixture(scope="session")
def stack():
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
