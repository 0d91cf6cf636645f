"""The libraries that only some users install."""

from importlib.util import find_spec

from polystyle.runtime.errors import UsageError

MODULES = {"dvc": "dvc", "kubeflow": "kfp", "pretraining": "open_clip", "s3": "boto3"}


def require(extra: str) -> None:
    if find_spec(MODULES[extra]) is None:
        raise UsageError(
            f"This needs polystyle's '{extra}' extra. Install it again as 'polystyle[{extra}]', or in its "
            f"checkout run: pip install '.[{extra}]'"
        )
