"""One picture for each art style in; one model that draws any face in all of them out."""

import os
from typing import TYPE_CHECKING, Any

from polystyle.runtime import cores

if TYPE_CHECKING:
    from polystyle.api import Model, RunResult, align, background, fuse, load, run, run_revision
    from polystyle.runtime.errors import NoFaceError, PictureError, PolystyleError, UsageError

__all__ = [
    "Model",
    "NoFaceError",
    "PictureError",
    "PolystyleError",
    "RunResult",
    "UsageError",
    "align",
    "background",
    "fuse",
    "load",
    "run",
    "run_revision",
]

# These libraries read their switches when imported, which is later than this.
for _name, _value in {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DVC_NO_ANALYTICS": "1",
    "GX_ANALYTICS_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # it would print the address's password too
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",  # by default a server that is down takes minutes to notice
}.items():
    os.environ.setdefault(_name, _value)
cores.share_fairly()


def __getattr__(name: str) -> Any:
    """Imports torch only when the API is used, so that `polystyle --help` is quick."""
    if name not in __all__:
        raise AttributeError(f"module 'polystyle' has no attribute '{name}'")
    from polystyle import api
    from polystyle.runtime import errors

    return getattr(errors if name.endswith("Error") else api, name)
