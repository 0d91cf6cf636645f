"""OneshotCLIP (Kwon and Ye, 2023): adversarial training on one picture, held in shape by an image encoder."""

from copy import deepcopy
from itertools import islice

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.multistyle.task import Method, Task
from polystyle.model.networks.discriminator import ConvLayer
from polystyle.model.ops import augment
from polystyle.model.styles.code_styles import holding, own_weights
from polystyle.model.training.adversarial import R1_EVERY, fooling_loss, r1_penalty
from polystyle.model.training.optimizers import AveragedAdam, Optimizers
from polystyle.model.training.perceptual import PerceptualLoss

BATCH, MIXED_SHARE, REFERENCE_EVERY, CROPS = 2, 0.9, 4, 16
CRITIC_RATE, AVERAGING, R1_WEIGHT, CONSISTENCY_WEIGHT = 0.00188, 0.9978, 10, 10
FIRST_HELD_ROW = 16  # S rows from here read W+ rows 11 onward


class OneshotClip(Method):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        assert task.embedder is not None
        self.embed, self.original = task.embedder, self.generator
        self.generator = deepcopy(self.original)
        self.discriminator = deepcopy(task.prior.discriminator)
        level = min(3, len(self.discriminator.widths) - 1)  # the 32 px map
        self.patch_stage = len(self.discriminator.widths) - 1 - level
        self.head = ConvLayer(self.discriminator.widths[level], 1, 3, activate=False).to(
            self.device
        )
        self.critic = torch.nn.ModuleList([self.discriminator, self.head]).requires_grad_()
        tuned = self.generator.unfreeze(affines=True, rgb=False)
        self.adam = AveragedAdam(tuned, self.recipe.generator_rate, (0.0, 0.992), AVERAGING)
        judging = torch.optim.Adam(self.critic.parameters(), CRITIC_RATE, (0.0, 0.991))
        self.optimizers = {"main": Optimizers(self.adam), "critic": Optimizers(judging)}
        pictures = self.references.of(0)
        self.perceptual = [PerceptualLoss(task.vgg, self.references.signed(p)) for p in pictures]

    def losses(self, style: int, step: int, group: list[int]) -> dict[str, Tensor]:
        picture, whole = self.references.any_of(style), step % REFERENCE_EVERY == 0
        if whole:
            drawn = self.generator(self.references.mixing.codes[picture, None])
            losses = {"pixels": self.perceptual[picture](drawn)}
        else:
            codes = [self._random_code() for _ in range(BATCH)]
            drawn, plain = (torch.cat([*map(g, codes)]) for g in (self.generator, self.original))
            losses = self._structure(drawn, plain)
        losses["adversarial"] = fooling_loss(self.critic, lambda: self._judge(drawn, whole))

        penalize = step % R1_EVERY == 0
        real = augment.mirror(self.references.signed(picture)).requires_grad_(penalize)
        on_real, on_drawn = self._judge(real, whole), self._judge(drawn.detach(), whole)
        losses["critic"] = F.softplus(-on_real).mean() + F.softplus(on_drawn).mean()
        if penalize:
            losses["r1"] = r1_penalty(on_real, real, R1_WEIGHT)
        return losses

    def _random_code(self) -> Tensor:
        one, other = self.original.random_codes(2).split(1)
        rows = one.shape[1]
        crossing = int(torch.randint(1, rows, ())) if torch.rand(()) < MIXED_SHARE else rows
        return torch.cat([one[:, :crossing], other[:, crossing:]], 1)

    def _judge(self, pictures: Tensor, whole: bool) -> Tensor:
        if whole:
            return self.discriminator(pictures).float()
        maps = next(islice(self.discriminator.stages(pictures), self.patch_stage, None))
        return self.head(maps).float()

    def _structure(self, drawn: Tensor, plain: Tensor) -> dict[str, Tensor]:
        after, before = self.embed(drawn)[:, 0], self.embed(plain)[:, 0]
        consistency = F.mse_loss(after[0] @ after[1], before[0] @ before[1])
        side = max(1, drawn.shape[-1] // 8)
        corners = torch.randint(drawn.shape[-1] - side + 1, (CROPS, 2)).tolist()
        places = [
            (n % BATCH, ..., slice(i, i + side), slice(j, j + side))
            for n, (i, j) in enumerate(corners)
        ]
        found, wanted = (
            self.embed(torch.stack([x[at] for at in places]))[:, 0] for x in (drawn, plain)
        )
        contrast = F.cross_entropy(found @ wanted.T, torch.arange(CROPS, device=self.device))
        return {"consistency": CONSISTENCY_WEIGHT * consistency, "contrast": contrast}

    def learned(self) -> dict[str, Tensor]:
        self.adam.take_averages()
        s = self.generator.to_s(self.original.usual_codes().mean(0, keepdim=True))
        return own_weights(self.generator) | holding(s, FIRST_HELD_ROW)
