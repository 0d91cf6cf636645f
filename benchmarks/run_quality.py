"""A run's SIFID beside a plain colour filter's, and its likeness on dark and on light skin.

python benchmarks/run_quality.py RUN_FOLDER
"""

import sys
from pathlib import Path
from statistics import fmean

import torch

from polystyle.components.registry import gates
from polystyle.components.registry.comparison import Comparison
from polystyle.components.support import face_sets
from polystyle.components.support.pictures import read_stack
from polystyle.components.support.scorers import Scorers
from polystyle.components.support.settings import EvaluateSettings
from polystyle.model.finetune.learners import recoloured
from polystyle.model.metrics.distances import frechet
from polystyle.model.pixels import to_bytes, to_signed


@torch.inference_mode()
def main(steps: Path) -> None:
    found = Comparison.load(*(steps / "review").glob("against-*"))
    faces, references = (
        read_stack(face_sets.files(steps / "align" / kind).values())
        for kind in ("inputs", "styles")
    )
    scorers = Scorers(EvaluateSettings(), faces.shape[-1], False, torch.device("cpu"))
    filtered = []
    for reference in references.split(1):
        (wanted,) = scorers.textures(reference)
        plain = torch.cat(
            [recoloured(face, to_signed(reference)) for face in to_signed(faces).split(1)]
        )
        filtered += [frechet(one[192], wanted[192]) for one in scorers.textures(to_bytes(plain))]
    own = fmean(style.means[found.sifid] for style in found.candidate)
    print(f"{found.sifid}: {own:.2f}, which is {own / fmean(filtered):.2f} of the filter's")
    print(*gates.skin_tones(found.under({"skin_min_faces": 1})).findings)


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "steps")
