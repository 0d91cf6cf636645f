"""Choosing a device and a precision from what the machine can really do."""

import warnings
from functools import cache
from logging import getLogger

import torch

from polystyle.runtime import memory

log = getLogger(__name__)
WIDE_VECTORS = torch.backends.cpu.get_cpu_capability() == "AVX512"


@cache
def gpu_fault() -> str | None:
    """Why PyTorch cannot compute on a GPU here. It may count one that is too old for it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device="cuda").add(1).item()
    except (RuntimeError, AssertionError) as error:
        return (
            f"PyTorch {torch.__version__} cannot use a GPU here ({str(error).strip().splitlines()[0]}). "
            "docs/systems.md says which drivers and GPUs it needs."
        )
    return None


@cache
def best_device() -> torch.device:
    if torch.cuda.device_count():
        if not gpu_fault():
            return torch.device("cuda")
        log.warning("%s The processor is used.", gpu_fault())
    return torch.device("cpu")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Where bfloat16 is only emulated it is several times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and WIDE_VECTORS and torch.cpu._is_avx512_bf16_supported()


def choose_precision(device: torch.device, wanted: str) -> str:
    best = "bfloat16" if has_fast_bfloat16(device) else "float32"
    return best if wanted == "auto" else wanted


def autocast(device: torch.device, precision: str = "auto") -> torch.autocast:
    low = choose_precision(device, precision) == "bfloat16"
    return torch.autocast(device.type, torch.bfloat16, enabled=low, cache_enabled=False)


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    kind, threads = torch.backends.cpu.get_cpu_capability(), torch.get_num_threads()
    return f"{kind} processor, {threads} thread{'s' * (threads > 1)}"


def keep_freed_memory() -> None:
    """Stops glibc from handing back each freed feature map: faulting it in again is slow."""
    # With `fast_bytes`, small freed blocks would keep large ones from joining up.
    memory.tune(mmap_threshold=1 << 30, trim_threshold=1 << 30, fast_bytes=0)


def make_repeatable() -> None:
    """The processor's kernels already are. cuDNN's can be asked, but some of CUDA's others never are."""
    torch.backends.cudnn.deterministic, torch.backends.cudnn.benchmark = True, False
