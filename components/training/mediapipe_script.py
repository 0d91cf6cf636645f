"""Run by MediaPipe's own Python: from pixels.npy [N, size, size, 3] to each face's mesh and outline."""

import sys
from importlib import import_module
from pathlib import Path

import numpy as np


def main(folder: Path) -> None:
    solutions, pixels = import_module("mediapipe").solutions, np.load(folder / "pixels.npy", "r")
    mesher = solutions.face_mesh.FaceMesh(True, refine_landmarks=True, min_detection_confidence=0.2)
    outliner = solutions.selfie_segmentation.SelfieSegmentation(model_selection=0)
    meshes, people = (
        np.full((len(pixels), 478, 3), np.nan, np.float32),
        np.empty(pixels.shape[:3], np.uint8),
    )
    for number, picture in enumerate(map(np.array, pixels)):
        if faces := mesher.process(picture).multi_face_landmarks:
            meshes[number] = [(point.x, point.y, point.z) for point in faces[0].landmark]
        people[number] = (255 * outliner.process(picture).segmentation_mask).round()
    np.savez(folder / "found.npz", meshes=meshes, people=people)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
