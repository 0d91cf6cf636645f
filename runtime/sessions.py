"""Opening an ONNX graph."""

from pathlib import Path

import onnxruntime as ort

from . import cores

_PROVIDERS = ("CUDAExecutionProvider", "CPUExecutionProvider")


def open_session(
    graph: Path | bytes, threads: int | None = None, *, gpu: bool = True
) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads or cores.threads(), 3
    # Sessions take turns. An idle one would spin on the cores of the next, and keep its peak of memory.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    present = [name for name in _PROVIDERS[not gpu :] if name in ort.get_available_providers()]
    return ort.InferenceSession(graph, options, present)
