"""What each runner adds to the steps' own work, on the demo's pictures with a short training.

python benchmarks/orchestration.py
"""

import os
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from polystyle.components.storage.sources import DEMO

ROOT = Path(__file__).resolve().parents[1]
RUN = ["polystyle", "run", str(DEMO / "styles"), "--config", "params.yaml", "--out", "out/run"]
COMMANDS = {"local": RUN, "kfp": [*RUN, "--runner", "kfp"], "dvc": ["dvc", "repro"]}


def seconds(command: list[str]) -> float:
    """In a new project, with a new store."""
    with TemporaryDirectory() as scratch:
        subprocess.run(["git", "clone", "--quiet", ROOT, scratch], check=True)
        params = yaml.safe_load((ROOT / "params.yaml").read_bytes())
        params["finetune"]["steps"], params["align"]["finder"] = 8, "builtin"
        (Path(scratch) / "params.yaml").write_text(yaml.safe_dump(params))
        started = time.monotonic()
        subprocess.run(command, cwd=scratch, check=True, capture_output=True)
        return time.monotonic() - started


if __name__ == "__main__":
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    seconds(RUN)  # fills the caches
    taken = {runner: seconds(command) for runner, command in COMMANDS.items()}
    for runner, own in taken.items():
        print(f"{runner}: {own:.0f} s, {own - taken['local']:+.0f} s, {own / taken['local']:.2f} x")
