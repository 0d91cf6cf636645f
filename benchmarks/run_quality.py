"""A run's SIFID beside a plain colour filter's, and its likeness on dark and on light skin.

python benchmarks/run_quality.py RUN_FOLDER
"""

import sys
from pathlib import Path
from statistics import fmean

import torch

from polystyle.components.config.settings import EvaluateSettings
from polystyle.components.evaluation.evaluator import Evaluator
from polystyle.components.evaluation.metric import StyleTargets
from polystyle.components.media import face_sets
from polystyle.components.media.stacks import read_stack
from polystyle.components.review import skin
from polystyle.components.review.comparison import Comparison
from polystyle.model.ops.colour import recoloured
from polystyle.model.ops.pixels import to_bytes, to_signed


@torch.inference_mode()
def main(steps: Path) -> None:
    found = Comparison.load(*(steps / "review").glob("against-*"))
    faces, references = (face_sets.files(steps / "align" / kind) for kind in ("inputs", "styles"))
    evaluator, filtered = Evaluator(faces.values(), EvaluateSettings(), torch.device("cpu")), []
    for file in references.values():
        reference = to_signed(read_stack([file]))
        plain = torch.cat(
            [recoloured(face, reference) for face in to_signed(evaluator.faces).split(1)]
        )
        filtered += evaluator.sifid.measure(to_bytes(plain), StyleTargets(file))[found.sifid]
    own = fmean(style.means[found.sifid] for style in found.candidate)
    print(f"{found.sifid}: {own:.2f}, which is {own / fmean(filtered):.2f} of the filter's")
    print(*skin.skin_tones(found.under({"skin_min_faces": 1})).findings)


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "steps")
