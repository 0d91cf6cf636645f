import pytest

import polystyle


@pytest.fixture(scope="module")
def model(result):
    return polystyle.load(result.folder, finder="builtin")


@pytest.fixture
def stylize(cli, result, tmp_path):
    flags = (
        "--model",
        result.folder,
        "--style",
        "oil",
        "--finder",
        "builtin",
        "--out",
        tmp_path / "out",
    )
    return lambda *arguments: cli("stylize", *arguments, *flags)
