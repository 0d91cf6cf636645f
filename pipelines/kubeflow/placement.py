"""What the tasks are given on a cluster."""

import re
from dataclasses import dataclass

from polystyle.runtime.errors import UsageError

WORK = "/work"  # where the volume is mounted
_NAME = r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?"
_FORMS = {
    "image": (
        r"[\w.:/-]+(:(?!latest$)\w[\w.-]*|@sha256:[0-9a-f]{64})",
        "an image with a fixed tag or a digest, such as registry.example/polystyle:0.6.0",
    ),
    "memory": (r"[1-9][0-9]*(\.[0-9]+)?[MGT]i?", "an amount such as 8Gi"),
    "gpu_type": (r"[\w.-]+/[\w.-]+", "a resource name such as nvidia.com/gpu"),
    "retry_policy": ("Always|OnFailure|OnError|", "Always, OnFailure, OnError or ''"),
    "secret": (_NAME, "the name of a Kubernetes secret"),
    "volume": (f"({_NAME})?", "the name of a persistent volume claim, or ''"),
}


@dataclass(frozen=True)
class Placement:
    image: str
    gpus: int = 0  # for fine-tuning; with any, scoring gets one too
    gpu_type: str = "nvidia.com/gpu"
    memory: str = "8Gi"
    cpus: int = 2
    retries: int = 2
    retry_policy: str = "Always"  # Kubeflow's own, since 2.17, retries no crash or eviction
    shards: int = 4
    secret: str = "polystyle"
    volume: str = "polystyle-work"  # holds the checkpoints from which a retried task resumes

    def __post_init__(self) -> None:
        for name, (form, meaning) in _FORMS.items():
            if not re.fullmatch(form, getattr(self, name)):
                raise UsageError(f"--{name.replace('_', '-')} takes {meaning}.")
