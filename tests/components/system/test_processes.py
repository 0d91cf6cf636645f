import os
import signal
import subprocess
import sys
import time

import pytest

from polystyle.components.config.resolving import parse_assignments
from polystyle.components.system.processes import Helper, HelperDied, tell
from polystyle.runtime.errors import UsageError

from commands import call

# No guard around it, as the manual's examples have none.
SCRIPT = """
import multiprocessing, os
from polystyle.components.system.processes import Helper

def ask(_=None):
    with Helper(os.getenv, "OMP_NUM_THREADS", threads=3) as helper:
        return helper.result()

print("started", ask(), flush=True)
with multiprocessing.get_context("fork").Pool(1) as daemons:
    print(*daemons.map(ask, [0]))
"""


def test_a_process_that_has_trained_ends_in_silence():
    start = "from polystyle.components.system.processes import collect_less; collect_less()"
    script = f"{start}; import torch; torch.optim.Adam([torch.zeros(1)])"
    assert call(sys.executable, "-c", script) == ""


def test_it_tells_returns_and_raises():
    with Helper(tell, b"large" * 10**6, threads=1) as helper:
        assert list(helper.messages()) == [b"large" * 10**6, None]
    with Helper(parse_assignments, ["seed"], threads=1) as helper:  # noqa: SIM117
        with pytest.raises(UsageError, match="KEY=VALUE"):
            helper.result()
    with Helper(os._exit, 3, threads=1) as helper, pytest.raises(HelperDied):
        helper.result()


def test_it_runs_nothing_of_the_callers_and_starts_from_a_daemon_too(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (work := tmp_path / "work").mkdir()
    (work / "pickle.py").write_text("raise SystemExit('a file of the working folder was run')")
    assert call(sys.executable, tmp_path / "script.py", cwd=work) == "started 3\n3\n"


def test_it_ends_when_its_parent_is_killed():
    script = (
        "import time; from polystyle.components.system.processes import Helper; "
        "held = Helper(time.sleep, 600, threads=1); print(held.process.pid, flush=True); time.sleep(600)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        helper = int(parent.stdout.readline())
        time.sleep(1)
        parent.kill()
        try:
            assert parent.communicate(timeout=60)[0] == b""  # the helper has let go of the pipe
        except subprocess.TimeoutExpired:
            os.kill(helper, signal.SIGKILL)
            raise
