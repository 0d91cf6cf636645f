"""What the teachers make of the practice photos, worked out once."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from polystyle.model.fusion import offset
from polystyle.model.fusion.colour_stage import ridge
from polystyle.model.fusion.stage import Workshop
from polystyle.model.fusion.student import Student
from polystyle.model.networks.extrinsic import Extrinsic
from polystyle.model.pixels import to_bytes, to_signed
from polystyle.model.training import Report, seed_for

Teacher = Callable[[Tensor], Tensor]  # an aligned face [1, 3, size, size] in -1..1, to its drawing


class Lessons(NamedTuple):
    # Along the first axis: the photos, and then each teacher's drawings of them.
    pixels: Tensor  # uint8 [1 + teachers, photos, 3, size, size]
    codes: Tensor  # [1 + teachers, photos, w_rows, w_dim]
    offsets: Tensor  # [teachers, w_rows, w_dim]


@torch.no_grad()
def prepare(shop: Workshop, teachers: Sequence[Teacher], report: Report) -> Lessons:
    backbone, count = shop.prior.backbone, shop.recipe.photos
    pixels = shop.style_set.new_empty(1 + len(teachers), count, *shop.style_set.shape[1:])
    codes = []
    for number in range(count):
        torch.manual_seed(seed_for(shop.seed, "lesson", number))
        photo = to_signed(to_bytes(shop.photo()))
        pictures = [photo, *(teacher(photo) for teacher in teachers)]
        pixels[:, number] = to_bytes(torch.cat(pictures)).cpu()
        codes.append(torch.cat([backbone.encoder(one) for one in pictures]))
        report(number + 1, count, {})
    stacked, directions = torch.stack(codes, 1), shop.recipe.offset_directions
    offsets = [
        offset.search(backbone.generator, shop.identity, own, directions) for own in stacked[1:]
    ]
    return Lessons(pixels, stacked, torch.stack(offsets))


@torch.no_grad()
def enrol(student: Student, lessons: Lessons) -> Student:
    """The student, with a branch for each teacher and a guess at that teacher's code for any face.

    So a model needs no teacher in order to draw, and is one ONNX graph.
    """
    own, *taught = lessons.codes.to(student.device)
    spec = replace(student.extrinsic.spec, teachers=len(taught))
    extrinsic = Extrinsic(student.generator.spec, spec).to(student.device).requires_grad_(False)
    learned = student.extrinsic.state_dict()
    extrinsic.load_state_dict(
        {key: value for key, value in learned.items() if key not in ("guess", "usual")},
        strict=False,
    )
    for teacher, codes in enumerate(taught):
        for row in range(own.shape[1]):
            # Shrunk towards the teacher's mean: towards the face's code, the photo's hues would leak.
            guess, usual = ridge(own[:, row], codes[:, row])
            extrinsic.guess[teacher, row], extrinsic.usual[teacher, row] = guess, usual
    extrinsic.usual += lessons.offsets.to(student.device)
    return Student(student.intrinsic, extrinsic)
