"""Measuring how a reference's face differs in shape from an average one."""

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.networks.vgg import Vgg
from polystyle.model.ops import augment, colour
from polystyle.model.ops.pixels import grey, resize
from polystyle.model.styles import face_shape
from polystyle.runtime.drawing.face_shape import MOVES

SIZE, STEPS, RATE = 128, 30, 0.15
RESTRAINT = 0.004  # a move is made only if it improves the fit by more than this


class AverageFace:
    @torch.no_grad()
    def __init__(self, faces: Tensor, vgg: Vgg) -> None:
        self.vgg = vgg
        self.features = self._features(faces)

    def moves_towards(self, pictures: Tensor) -> Tensor:
        """The amounts [1, moves] that give the average face the proportions of these, in -1..1."""
        wanted = self._features(pictures)
        weights = augment.oval(wanted, 0.68, 0.8)
        free = torch.zeros(1, len(MOVES), device=wanted.device, requires_grad=True)
        optimizer = torch.optim.Adam([free], RATE, (0.5, 0.9))
        for step in range(STEPS):
            found = face_shape.reshape(self.features, free.tanh(), "bilinear")
            fit = F.cosine_similarity((found * weights).flatten(), (wanted * weights).flatten(), 0)
            optimizer.zero_grad()
            (RESTRAINT * free.square().sum() - fit).backward()
            optimizer.param_groups[0]["lr"] = RATE * (1 - step / STEPS)
            optimizer.step()
        return free.detach().tanh()

    def _features(self, pictures: Tensor) -> Tensor:
        """Their mean [1, C, H, W], with their mirror images, so that a turn of the head cancels."""
        seen = 0.45 * grey(colour.split(resize(pictures, SIZE))[0][:, :1].expand(-1, 3, -1, -1))
        (maps,) = self.vgg(torch.cat([seen, seen.flip(3)]), ["relu3_1"])
        return F.normalize(F.instance_norm(maps, eps=1)).mean(0, keepdim=True)
