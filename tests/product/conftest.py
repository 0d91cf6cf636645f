import os
import shutil

import pytest

import polystyle

ODD_NAME = "<b>ink & 墨 [v1.2]"
SHORT = {"finetune.steps": 24, "align.finder": "builtin", "evaluate.fid_weights": "imagenet"}


@pytest.fixture(scope="session")
def styles(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("styles")
    shutil.copy(demo / "styles" / "ink.jpg", folder / f"{ODD_NAME}.jpg")
    shutil.copy(demo / "styles" / "oil.jpg", folder / "oil.JPG")
    return folder


@pytest.fixture(scope="session")
def faces(demo):
    return sorted((demo / "faces").iterdir())[:3]


@pytest.fixture(scope="session")
def result(styles, faces, photo, demo, tmp_path_factory):
    """One short run of the whole pipeline, registered in the working folder's own store."""
    assert "MLFLOW_TRACKING_URI" not in os.environ
    out = tmp_path_factory.mktemp("run") / "my result"
    return polystyle.run(
        styles, out, inputs=[photo, *faces], target=demo / "styles", settings=SHORT
    )
