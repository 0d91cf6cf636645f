"""This release beside one that another Python has: a whole run, a cold start, the graph."""

import shutil
import sys

from polystyle.speed.context import BenchContext
from polystyle.speed.drawing import PHOTO, command, graph_times, ratio
from polystyle.speed.measuring import Figures, apart, in_turn, seconds


def measure(context: BenchContext) -> Figures:
    folder, sample = context.scratch / "releases", context.sample.first(context.sizes.styles)
    for kind, files in {"styles": sample.styles, "inputs": sample.inputs}.items():
        (folder / kind).mkdir(parents=True)
        for name, file in files.items():
            shutil.copyfile(file, folder / kind / f"{name}{file.suffix}")
    pythons = {"ours": sys.executable, "theirs": context.against}
    store = {"MLFLOW_TRACKING_URI": f"sqlite:///{folder / 'mlflow.db'}"}  # never a team's
    runs, starts, style = {}, {}, next(iter(sample.styles))
    for side, python in pythons.items():
        (own := folder / side).mkdir()
        run = (
            "polystyle",
            "run",
            "../styles",
            "--inputs=../inputs",
            "--out=result",
            f"--set=register.name={side}",
        )
        # A short run first, so that downloads and tracing are not timed.
        first = (
            sample.styles[style],
            f"--inputs={next(iter(sample.inputs.values()))}",
            "--set=finetune.steps=1",
        )
        command(own, *run[:2], *first, "--out=first", python=python, **store)()
        runs[side] = {"median": seconds(command(own, *run, python=python, **store))}
        draw = ("polystyle", "stylize", PHOTO, "--model=result", f"--style={style}", "--out=drawn")
        starts[side] = command(own, *draw, python=python)
    found = {"run": runs, "cold_start": in_turn(starts, context.sizes.repeats)}
    graphs = {side: folder / side / "result" / "onnx" / "stylize.onnx" for side in pythons}
    found["onnx"] = apart(graph_times, graphs, context)
    return {name: one | {"ratio": ratio(one, "ours", "theirs")} for name, one in found.items()}
