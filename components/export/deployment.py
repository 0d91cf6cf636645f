"""What a serving team needs beside the graphs: shape profiles, `trtexec` lines, Triton's folders."""

import shutil
from pathlib import Path

import onnx

from polystyle.components.storage import step_files
from polystyle.components.system.templating import render
from polystyle.model.io.manifests import write_json

GRAPHS = ("stylize", "encoder", "generator")


def write(folder: Path, size: int, drawn: int, suffix: str) -> None:
    """`size` is the faces' and `drawn` the drawings'. `suffix` picks the graphs: `.onnx` or `.fp16.onnx`."""
    largest = 16 if size <= 256 else 4
    batches = {"min": 1, "opt": largest // 4, "max": largest}
    profiles = {name: _profile(folder / f"{name}{suffix}", batches) for name in GRAPHS}
    write_json(profiles, folder / step_files.PROFILES)
    script = folder / "build_engines.sh"
    script.write_text(
        render(__file__, "build_engines.sh", profiles=profiles, suffix=suffix), newline="\n"
    )
    script.chmod(0o755)
    for repository, platform in {
        "triton": "onnxruntime_onnx",
        "triton-tensorrt": "tensorrt_plan",
    }.items():
        (model := folder / repository / "stylize").mkdir(parents=True)
        config = render(
            __file__, "triton.pbtxt", platform=platform, size=size, drawn=drawn, largest=largest
        )
        (model / "config.pbtxt").write_text(config)
    (version := folder / "triton" / "stylize" / "1").mkdir()
    shutil.copyfile(folder / "stylize.onnx", version / "model.onnx")


def _profile(graph: Path, batches: dict[str, int]) -> dict[str, dict[str, list[int]]]:
    sizes = {
        value.name: [axis.dim_value for axis in value.type.tensor_type.shape.dim[1:]]
        for value in onnx.load(graph).graph.input
    }
    return {
        end: {name: [batch, *rest] for name, rest in sizes.items()}
        for end, batch in batches.items()
    }
