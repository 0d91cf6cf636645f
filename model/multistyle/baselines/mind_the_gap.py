"""Mind the Gap (Zhu et al., 2022): every face must change as the reference differs from its inversion."""

from copy import deepcopy

import torch
from torch import Tensor
from torch.nn import functional as F

from polystyle.model.multistyle.task import Method, Task
from polystyle.model.styles.code_styles import holding, own_weights
from polystyle.model.training.optimizers import Optimizers
from polystyle.model.training.perceptual import PerceptualLoss

BATCH, FIRST_HELD_ROW = 4, 10  # S rows from here read W+ rows 7 onward
WEIGHTS = {"across": 1.0, "within": 0.5, "embedding": 30.0}  # for each of the authors' two encoders
PIXEL_WEIGHT = 10.0
# At first nothing has changed. A smaller floor would give one huge gradient, which Adam long remembers.
SHORTEST = 0.1


class MindTheGap(Method):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        assert task.embedder is not None
        self.embed, self.original = task.embedder, self.generator
        self.generator = deepcopy(self.original)
        tuned = self.generator.unfreeze(affines=True, rgb=False)
        adam = torch.optim.Adam(tuned, self.recipe.generator_rate, (0.0, 0.992))
        self.optimizers = {"main": Optimizers(adam)}
        pictures = [self.references.signed(picture) for picture in self.references.of(0)]
        self.perceptual = [PerceptualLoss(task.vgg, picture) for picture in pictures]
        self.styled = [self.embed(picture) for picture in pictures]
        self.plain = [self.embed(self.original(c)) for c in self.references.mixing.codes.split(1)]

    def losses(self, style: int, step: int, group: list[int]) -> dict[str, Tensor]:
        picture, w_plus = self.references.any_of(style), self.original.random_codes(BATCH)
        code = self.references.mixing.codes[picture, None]
        # One by one, the generator takes its faster path.
        drawn = torch.cat([self.generator(w) for w in torch.cat([code, w_plus]).split(1)])
        copy, after = self.embed(drawn).split([1, BATCH])
        before = self.embed(torch.cat([self.original(w) for w in w_plus.split(1)]))
        plain, styled = self.plain[picture], self.styled[picture]
        pairs = {
            "across": (after - before, styled - plain),
            "within": (after - styled, before - plain),
            "embedding": (copy, styled),
        }
        losses = {
            term: 2 * WEIGHTS[term] * (1 - F.cosine_similarity(a, b, dim=2, eps=SHORTEST)).mean()
            for term, (a, b) in pairs.items()
        }
        return losses | {"pixels": PIXEL_WEIGHT * self.perceptual[picture](drawn[:1])}

    def learned(self) -> dict[str, Tensor]:
        s = self.generator.to_s(self.references.mixing.codes.mean(0, keepdim=True))
        return own_weights(self.generator) | holding(s, FIRST_HELD_ROW)
