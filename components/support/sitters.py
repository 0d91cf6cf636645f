"""One set of evaluation faces, on which any model's styles can be drawn and scored."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import torch
from torch import Tensor

from polystyle.components.support import pictures
from polystyle.components.support.scorers import Scorers
from polystyle.components.support.scores import StyleScores
from polystyle.model.metrics.distances import frechet
from polystyle.model.pixels import resize, to_bytes, to_signed
from polystyle.model.stylizer import Stylizer


class Sitters:
    def __init__(self, files: Sequence[Path], scorers: Scorers) -> None:
        self.faces, self.scorers = pictures.read_stack(files), scorers
        self.identities, self.textures = scorers.identify(self.faces), scorers.textures(self.faces)

    def draw(self, stylizer: Stylizer, name: str) -> Tensor:
        """uint8, at the faces' size whatever the model's."""
        style = torch.tensor([stylizer.names.index(name)], device=self.scorers.device)
        drawn = []
        for face in self.faces:
            given = resize(to_signed(face[None].to(style.device)), stylizer.backbone.size)
            drawn.append(to_bytes(resize(stylizer(given, style), face.shape[-1])).cpu())
        return torch.cat(drawn)

    def score(self, name: str, drawn: Tensor, reference: Path) -> StyleScores:
        scorers = self.scorers
        (wanted,) = scorers.textures(pictures.read_stack([reference]))
        means, unstyled = (
            {
                metric: fmean(frechet(one[count], wanted[count]) for one in found)
                for count, metric in scorers.sifid_names.items()
            }
            for found in (scorers.textures(drawn), self.textures)
        )
        alike = scorers.identify(drawn) @ self.identities.T
        means[scorers.likeness_name] = float(alike.diagonal().mean())
        if len(drawn) > 1:
            others = alike[~torch.eye(len(drawn), dtype=torch.bool)]
            means[f"{scorers.likeness_name}_stranger"] = float(others.mean())
        return StyleScores(name, means, alike.diagonal().tolist(), unstyled)
