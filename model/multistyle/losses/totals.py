"""Each kind of loss as the weighted terms that the table lists for it."""

import torch
from torch import Tensor

from polystyle.model.multistyle.losses.paired import PairedTerm
from polystyle.model.multistyle.losses.table import TERMS
from polystyle.model.multistyle.losses.texture import Texture, gram_distance
from polystyle.model.multistyle.losses.unpaired import (
    TAPS,
    ContentTargets,
    StyleFeatures,
    TrainingSample,
    UnpairedTerm,
    from_afar,
)
from polystyle.model.multistyle.recipe import Recipe
from polystyle.model.multistyle.task import Task
from polystyle.model.networks.vgg import Vgg

KEPT_BYTES = 500_000_000  # of references' features. Any more are computed afresh at each step
Wanted = dict[str, list[Tensor]]  # by term


class PairedLoss:
    def __init__(self, task: Task) -> None:
        self.task, self.room, self.known = task, KEPT_BYTES, dict[int, Wanted]()
        self.terms: dict[str, tuple[PairedTerm, float]] = {}
        for name, (kind, weight) in TERMS.items():
            # The first stays even with no weight, as a step needs a loss.
            if issubclass(kind, PairedTerm) and (weight(task.recipe) or not self.terms):
                self.terms[name] = kind(task), weight(task.recipe)

    def __call__(
        self, drawn: Tensor, wanted: Wanted, stranger: Tensor | None = None
    ) -> dict[str, Tensor]:
        """The weighted terms. Those that can, judge the `stranger` in the copy's place."""
        losses = {}
        for name, (term, weight) in self.terms.items():
            seen = drawn if term.in_register or stranger is None else stranger
            losses[name] = weight * term.distance(term.describe(seen), wanted[name])
        return losses

    def wanted(self, reference: Tensor) -> Wanted:
        return {name: term.describe(reference) for name, (term, _) in self.terms.items()}

    def kept(self, picture: int) -> Wanted:
        if picture in self.known:
            return self.known[picture]
        wanted = self.wanted(self.task.references.signed(picture))
        self.room -= sum(maps.nbytes for part in wanted.values() for maps in part)
        if self.room > 0:
            self.known[picture] = wanted
        return wanted


class UnpairedLoss:
    @torch.no_grad()
    def __init__(self, picture: Tensor, person: Tensor, vgg: Vgg, recipe: Recipe) -> None:
        self.vgg, reference = vgg, StyleFeatures(picture, person, vgg)
        self.terms = {
            name: (kind(reference), weight(recipe))
            for name, (kind, weight) in TERMS.items()
            if issubclass(kind, UnpairedTerm)
        }
        self.probe_weights = [
            weight for term, _ in self.terms.values() for weight in term.probe_weights
        ]
        (self.grams,) = (term.far for term, _ in self.terms.values() if isinstance(term, Texture))

    def distance(self, drawn: Tensor) -> Tensor:
        """Of a drawing's textures from the reference's, as seen from afar."""
        return gram_distance(self.vgg(from_afar(drawn), TAPS), self.grams)

    def losses(self, drawn: Tensor, targets: ContentTargets) -> dict[str, Tensor]:
        """The weighted terms for a drawing of half a content image."""
        sample = TrainingSample(drawn, targets, self.vgg)
        return {name: weight * term(sample) for name, (term, weight) in self.terms.items()}
