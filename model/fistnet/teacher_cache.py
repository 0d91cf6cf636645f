"""What the teachers make of the training photos, worked out once."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from polystyle.model.fistnet import offset
from polystyle.model.fistnet.colour_stage import ridge
from polystyle.model.fistnet.network import FistNet
from polystyle.model.fistnet.stage import TrainingContext
from polystyle.model.networks.extrinsic import Extrinsic
from polystyle.model.ops.pixels import to_bytes, to_signed
from polystyle.model.training.loop import Report, seed_for

Drawing = Callable[[Tensor], Tensor]  # an aligned face [1, 3, size, size] in -1..1, to its drawing


class TeacherCache(NamedTuple):
    # Along the first axis: the photos, and then each teacher's drawings of them.
    pixels: Tensor  # uint8 [1 + teachers, photos, 3, size, size]
    codes: Tensor  # [1 + teachers, photos, w_rows, w_dim]
    offsets: Tensor  # [teachers, w_rows, w_dim]


@torch.no_grad()
def prepare(context: TrainingContext, teachers: Sequence[Drawing], report: Report) -> TeacherCache:
    backbone, count = context.prior.backbone, context.recipe.photos
    pixels = context.style_set.new_empty(1 + len(teachers), count, *context.style_set.shape[1:])
    codes = []
    for number in range(count):
        torch.manual_seed(seed_for(context.seed, "lesson", number))
        photo = to_signed(to_bytes(context.photo()))
        pictures = [photo, *(teacher(photo) for teacher in teachers)]
        pixels[:, number] = to_bytes(torch.cat(pictures)).cpu()
        codes.append(torch.cat([backbone.encoder(one) for one in pictures]))
        report(number + 1, count, {})
    stacked, directions = torch.stack(codes, 1), context.recipe.offset_directions
    offsets = [
        offset.search(backbone.generator, context.identity, own, directions) for own in stacked[1:]
    ]
    return TeacherCache(pixels, stacked, torch.stack(offsets))


@torch.no_grad()
def with_teachers(fistnet: FistNet, cache: TeacherCache) -> FistNet:
    """The network, with a branch for each teacher and a guess at that teacher's code for any face.

    So a model needs no teacher in order to draw, and is one ONNX graph.
    """
    own, *taught = cache.codes.to(fistnet.device)
    spec = replace(fistnet.extrinsic.spec, teachers=len(taught))
    extrinsic = Extrinsic(fistnet.generator.spec, spec).to(fistnet.device).requires_grad_(False)
    learned = fistnet.extrinsic.state_dict()
    extrinsic.load_state_dict(
        {key: value for key, value in learned.items() if key not in ("guess", "usual")},
        strict=False,
    )
    for teacher, codes in enumerate(taught):
        for row in range(own.shape[1]):
            # Shrunk towards the teacher's mean: towards the face's code, the photo's hues would leak.
            guess, usual = ridge(own[:, row], codes[:, row])
            extrinsic.guess[teacher, row], extrinsic.usual[teacher, row] = guess, usual
    extrinsic.usual += cache.offsets.to(fistnet.device)
    return FistNet(fistnet.intrinsic, extrinsic)
