"""The discriminator's side of a prior's training."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from polystyle.model.networks.discriminator import Discriminator
from polystyle.model.networks.vgg import Vgg
from polystyle.model.ops.pixels import resize
from polystyle.model.training.adversarial import R1_EVERY, fooling_loss, r1_penalty

R1_WEIGHT = 2.0


class Critic(nn.Module):
    """A discriminator, and heads that ask its 32, 16 and 8 px maps for colour and VGG16 features.

    MultiStyleGAN uses those maps as a loss. Telling real from drawn alone would take days of
    processor time to make them describe a picture.
    """

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.discriminator = Discriminator(widths)
        self.heads = nn.ModuleList(
            nn.Conv2d(widths[level], 3 + features, 1)
            for level, features in ((3, 128), (2, 256), (1, 256))
        )

    def generator_loss(self, drawn: Tensor) -> Tensor:
        return fooling_loss(self, lambda: self.discriminator(drawn))

    def losses(self, real: Tensor, drawn: Tensor, vgg: Vgg, step: int) -> dict[str, Tensor]:
        penalize = step % R1_EVERY == 0
        real = real.detach().requires_grad_(penalize)
        maps = list(self.discriminator.stages(real))
        real_logits = self.discriminator.judge(maps[-1]).float()
        drawn_logits = self.discriminator(drawn.detach()).float()
        losses = {"critic": F.softplus(-real_logits).mean() + F.softplus(drawn_logits).mean()}

        small = resize(real.detach(), 64)
        middle, deep = vgg(small, ("relu2_2", "relu3_2"))
        errors = []
        for head, found, wanted in zip(self.heads, maps[-4:-1], (middle, deep, deep), strict=True):
            side = found.shape[-1]
            wanted = resize(wanted.float(), side)
            target = torch.cat([8 * resize(small, side), wanted / wanted.std()], 1)
            errors.append(F.mse_loss(head(found).float(), target))
        losses["describe"] = 2 * torch.stack(errors).mean()

        if penalize:
            losses["r1"] = r1_penalty(real_logits, real, R1_WEIGHT)
        return losses
