"""Telling a caller which faces a picture has, and which were drawn."""

from collections.abc import Sequence
from typing import Any

from .frame import Frame

Face = dict[str, Any]  # its `number`, its head's `box`, and `drawn`
LISTED = 12  # a crowd's faces are only counted


def numbered(frames: Sequence[Frame]) -> dict[int, Frame]:
    return dict(enumerate(sorted(frames, key=lambda frame: frame.centre.real), 1))


def faces_of(frames: dict[int, Frame], chosen: Sequence[int], size: tuple[int, int]) -> list[Face]:
    def box(frame: Frame) -> list[int]:
        corners = (frame.quad + 0.5).clip(0, size)
        return [round(one) for one in (*corners.min(0), *corners.max(0))]

    return [{"number": n, "box": box(frame), "drawn": n in chosen} for n, frame in frames.items()]


def counted(faces: Sequence[Face]) -> str:
    return f"{len(faces)} face{'s' * (len(faces) != 1)} found, {sum(one['drawn'] for one in faces)} drawn"


def describe(faces: Sequence[Face]) -> str:
    """For people. Places are left, top, right and bottom, in pixels."""
    if not faces or (len(faces) > LISTED and all(one["drawn"] for one in faces)):
        return f"{counted(faces)}."
    each = (
        f"face {one['number']} at {tuple(one['box'])}{'' if one['drawn'] else ', not drawn'}"
        for one in faces
    )
    return f"{counted(faces)}: {'; '.join(each)}."
