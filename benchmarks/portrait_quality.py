"""How like the art a run's drawings are, and how like the person, by networks that made neither.

python benchmarks/portrait_quality.py RUN_FOLDER ALIGNED_FACES [LIKENESS]
It needs `pip install dlib-bin face_recognition_models`. Use synthetic faces, of all skin tones.
"""

import sys
from pathlib import Path
from statistics import fmean

import polystyle
from polystyle.components.media import face_sets
from polystyle.experiments.judge import SIDE, Judge
from polystyle.runtime.media import pictures


def main(run: Path, faces: Path, likeness: float) -> None:
    model = polystyle.load(run, device="cpu")
    photos = [pictures.read_picture(file).resize((SIDE, SIDE)) for file in pictures.files_in(faces)]
    drawn = [model.stylize_all(one, aligned=True, likeness=likeness) for one in photos]
    judge, rows = Judge(photos), []
    print("medium  person  skin")
    for style, file in face_sets.files(run / "steps" / "align" / "styles").items():
        rows.append(judge([one[style] for one in drawn], pictures.read_picture(file)).values())
        print(*(f"{value:6.3f} " for value in rows[-1]), style)
    print(*(f"{fmean(column):6.3f} " for column in zip(*rows, strict=True)), "mean")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]) if sys.argv[3:] else 1)
