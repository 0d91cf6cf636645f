"""Choosing a device and a precision from what the machine can really do."""

import torch

from polystyle.runtime import memory

WIDE_VECTORS = torch.backends.cpu.get_cpu_capability() == "AVX512"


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
    """The processor's kernels already are; cuDNN's must be asked."""
    torch.backends.cudnn.deterministic, torch.backends.cudnn.benchmark = True, False
