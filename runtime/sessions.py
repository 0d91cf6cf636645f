"""Opening an ONNX graph."""

from functools import cache
from pathlib import Path

import onnxruntime as ort

from . import cores

_PROVIDERS = ("CUDAExecutionProvider", "CPUExecutionProvider")


def open_session(
    graph: Path | bytes, threads: int | None = None, *, gpu: bool = True, keeps_memory: bool = True
) -> ort.InferenceSession:
    """Without `keeps_memory`, what a run needed is given back after it."""
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads or cores.threads(), 3
    # Sessions take turns, so an idle one would spin on the cores of the next.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_cpu_mem_arena, options.enable_mem_pattern = keeps_memory, False
    if keeps_memory:
        _share_one_arena()
        options.add_session_config_entry("session.use_env_allocators", "1")
    present = [name for name in _PROVIDERS[not gpu :] if name in ort.get_available_providers()]
    return ort.InferenceSession(graph, options, present)


@cache
def _share_one_arena() -> None:
    """Or each graph of each version would keep its own peak."""
    memory = ort.OrtMemoryInfo(
        "Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT
    )
    ort.create_and_register_allocator(memory, ort.OrtArenaCfg({}))
