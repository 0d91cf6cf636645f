"""Give a face prior the directions `smile` and `pose`, as `mini` has them.

    python scripts/name_directions.py ALIGNED_FACES PRIOR OUT

The examples are model-labelled: YuNet's landmarks say how wide a mouth is, and where a nose points.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch

from polystyle.components.media.stacks import read_stack
from polystyle.model import prior
from polystyle.model.latent import directions
from polystyle.model.networks.generator import FIRST_FINE_W_ROW
from polystyle.model.ops.pixels import resize, to_signed
from polystyle.model.weights import fetch, records
from polystyle.runtime.media import pictures

SHARE = 0.15  # of the faces, at each end
LENGTHS = {
    "smile": 0.8,
    "pose": 0.65,
}  # of the gap between the ends, so that an edit by 1 looks right


def main(faces: Path, base: str, out: Path) -> None:
    named = prior.load(base)
    finder = cv2.FaceDetectorYN.create(str(fetch.fetch(records.YUNET)), "", (256, 256), 0.6)
    codes, measures = [], []
    for file in pictures.files_in(faces):
        face = resize(to_signed(read_stack([file])), named.card.size)
        for view in (
            face,
            face.flip(3),
        ):  # with its mirror image, only the pose tells left from right
            bgr = (
                (resize(view, 256)[0].flip(0).permute(1, 2, 0) * 127.5 + 127.5).byte().contiguous()
            )
            if (found := finder.detect(bgr.numpy())[1]) is not None:
                left, right, nose, *mouth = found[0, 4:14].reshape(5, 2)
                turn, width = (
                    nose[0] - (left[0] + right[0]) / 2,
                    np.linalg.norm(mouth[0] - mouth[1]),
                )
                measures.append((width / np.linalg.norm(left - right), turn))
                codes.append(named.backbone.encoder(view))
    count, coded = int(SHARE * len(codes)), torch.cat(codes)
    for name, values in zip(("smile", "pose"), torch.tensor(measures).T, strict=True):
        order = values.argsort()
        direction = directions.fit(coded[order[-count:]], coded[order[:count]])
        direction[FIRST_FINE_W_ROW:] = 0  # colours stay
        named.backbone.editing[f"direction.{name}"] = direction * LENGTHS[name]
    out.mkdir()
    named.save(out)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
