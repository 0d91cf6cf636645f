"""Keeping passwords and keys out of messages, specs and stored records."""

import os
import re

VARIABLES = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "GIT_PASSWORD",
    "KF_PIPELINES_TOKEN",
    "MLFLOW_TRACKING_PASSWORD",
    "MLFLOW_TRACKING_TOKEN",
)
# Shorter values would match ordinary words.
SHORTEST = 8
# A name alone may be a token, except over SSH, where it is part of the address.
_IN_ADDRESS = re.compile(r"(?<=://)(?:[^\s/:@]*:\S*@|(?<!ssh://)[^\s/]+@)")
_IN_QUERY = re.compile(
    r"(?i)(?<=[?&;])([\w-]*(?:password|pwd|token|signature|credential))=[^\s&;'\"]+"
)


def without_credentials(text: str) -> str:
    for name in VARIABLES:
        if len(secret := os.environ.get(name, "")) >= SHORTEST:
            text = text.replace(secret, "***")
    return _IN_QUERY.sub(r"\1=***", _IN_ADDRESS.sub("", text))


def cause_of(error: object) -> str:
    """Another library's error on one line, safe to show."""
    text = without_credentials(" ".join(str(error).split())) or type(error).__name__
    return text if len(text) < 350 else f"{text[:120]} … {text[-220:]}"  # the root cause comes last
