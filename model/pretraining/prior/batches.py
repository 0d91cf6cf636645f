"""What a prior is shown. A few thousand pictures would be learned by heart, so none comes twice alike."""

import torch
from torch import Tensor

from polystyle.model.networks.compact_encoder import INPUT_SIZE
from polystyle.model.ops import augment
from polystyle.model.ops.pixels import resize, to_bytes, to_signed
from polystyle.model.pretraining.prior import blends
from polystyle.model.pretraining.prior.schedule import PriorPhase

NEIGHBOURS, BLENDED_SHARE, BEND = 48, 0.5, 0.025


class Batches:
    def __init__(self, pixels: Tensor, phase: PriorPhase) -> None:
        self.phase, self.pixels, self.near = phase, pixels, None
        if phase.size <= INPUT_SIZE:  # any larger, a blend's seams would show
            small = (to_bytes(resize(to_signed(part), INPUT_SIZE)) for part in pixels.split(64))
            self.pixels = torch.cat([*small])
            self.near = blends.neighbours(self.pixels, NEIGHBOURS)

    def sample(self) -> Tensor:
        """[B, 3, H, W] in -1..1, at the phase's size or the encoder's."""
        phase, device = self.phase, self.pixels.device
        chosen = torch.randint(len(self.pixels), (phase.batch, 1), device=device)
        real = resize(to_signed(self.pixels[chosen[:, 0]]), max(phase.size, INPUT_SIZE))
        if self.near is not None:
            ranks = torch.randint(self.near.shape[1], (phase.batch, 3), device=device)
            trios = to_signed(self.pixels[self.near[chosen, ranks]])
            real = augment.sometimes(BLENDED_SHARE, blends.blend(trios), real)
        # The discriminator should learn what real pictures look like, not what these changes do.
        often = 0.3 if phase.adversarial else 0.6
        real = augment.sometimes(often, augment.jiggle(real, 0.025, BEND), real)
        real = augment.sometimes(often, augment.vary_surroundings(real), real)
        return augment.mirror(augment.sometimes(0.6, augment.relight(real), real))
