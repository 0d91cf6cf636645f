"""How a training is described to people."""

from collections.abc import Mapping
from typing import Any

from polystyle.model.weights import records


def stand_in_note(training: Mapping[str, Any]) -> str:
    """What must follow a method's name if it did not run as its authors made it."""
    stood_in = records.DINOV2.name in training["image_encoders"]
    return " with DINOv2-small in place of CLIP" * stood_in
