"""The outline of the person in an aligned picture, by a stored model's figure network."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model import augment
from polystyle.model.pixels import resize

WORKING_SIZE = 128
REACH, COLOUR_SPREAD, ROUNDS = 5, 0.12, 5  # of the votes among pixels


def outline(logits: Tensor, face: Tensor) -> Tensor:
    """Coarse logits for a picture [1, 3, size, size] in -1..1, to [1, 1, size, size]: 1 on the person."""
    logits = resize(logits, WORKING_SIZE)
    logits = logits + 10 * augment.oval(logits, 0.3, 0.45)  # whatever covers a face goes with it
    person = _follow_edges(logits.clamp(-6, 6), resize(face, WORKING_SIZE))
    return resize(_in_one_piece(person), face.shape[-1])


def _in_one_piece(person: Tensor) -> Tensor:
    """Without holes, and without whatever does not touch the face."""
    from scipy import ndimage  # slow to import, and a plain drawing does without it

    pieces, _ = ndimage.label(ndimage.binary_fill_holes(person[0, 0].cpu().numpy() > 0.5))
    own = pieces == pieces[WORKING_SIZE // 2, WORKING_SIZE // 2]
    bounds = np.stack([ndimage.minimum_filter(own, 5), ndimage.maximum_filter(own, 5)])
    return person.clamp(*torch.from_numpy(bounds).to(person))


def _follow_edges(logits: Tensor, pictures: Tensor) -> Tensor:
    """Each pixel also takes the votes of its neighbours of like colour."""

    def around(maps: Tensor) -> Tensor:
        padded = F.pad(maps, (REACH,) * 4, "replicate")
        return F.unfold(padded, 2 * REACH + 1).view(*maps.shape[:2], -1, *maps.shape[2:])

    gaps = (around(pictures) - pictures[:, :, None]).square().mean(1, keepdim=True)
    say, person = (-gaps / COLOUR_SPREAD**2).softmax(2), logits.sigmoid()
    for _ in range(ROUNDS):
        person = (0.5 * logits + 10 * ((say * around(person)).sum(2) - 0.5)).sigmoid()
    return F.avg_pool2d(F.pad(person, (1,) * 4, "replicate"), 3, stride=1)
