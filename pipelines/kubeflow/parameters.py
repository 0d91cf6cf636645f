"""A request as the pipeline's parameters, and back."""

import json
from dataclasses import asdict
from typing import Any

from polystyle.components.config.plans import Request


def to_parameters(request: Request) -> dict[str, Any]:
    """The revision has fields of its own, to be changed in Kubeflow's form. The rest is JSON."""
    fields = asdict(request)
    plain = {name: fields.pop(name) for name in ("repository", "revision", "force")}
    return {**plain, "options": as_text(fields)}


def as_text(value: object) -> str:
    """JSON in which Kubeflow finds no `{{placeholder}}`, nor its local runner `python3` to replace."""
    return (
        json.dumps(value, default=str).replace("{{", "{\\u007b").replace("python3", "\\u0070ython3")
    )


def to_request(repository: str, revision: str, force: bool, options: str) -> Request:
    return Request(
        **{"repository": repository, "revision": revision, "force": force, **json.loads(options)}
    )
