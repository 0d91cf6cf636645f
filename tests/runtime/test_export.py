"""An export, by itself: it draws what `stylize` draws, with neither torch nor polystyle."""

import json
import re
import shutil
import sys
import venv

import onnx
import pytest
from PIL import ExifTags, Image

import polystyle
from polystyle.runtime.media.pictures import read_picture

from commands import FACES, ROOT, call, gap

ABSENT = ("torch", "polystyle", "scipy", "safetensors", "onnx", "av", "mlflow", "matplotlib")
WITHOUT_THEM = f"import runpy, sys; sys.modules.update(dict.fromkeys({ABSENT})); "
SAME = 1  # in levels of 255. A near-tie may have moved a few patches


@pytest.fixture(scope="module")
def export(result, tmp_path_factory):
    unused = shutil.ignore_patterns("*.fp16.onnx", "stylize.onnx", "generator.onnx", "triton*")
    return shutil.copytree(
        result.folder / "onnx", tmp_path_factory.mktemp("alone") / "onnx", ignore=unused
    )


def alone(export, *arguments, **expected):
    program = WITHOUT_THEM + "runpy.run_module('polystyle_runtime', run_name='__main__')"
    return call(sys.executable, "-c", program, *arguments, cwd=export, **expected)


@pytest.fixture(scope="module")
def models(result, export):
    return [polystyle.load(one, finder="builtin") for one in (result.folder / "model", export)]


@pytest.fixture(scope="module")
def phone_photo(photo, tmp_path_factory):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    file = tmp_path_factory.mktemp("phone") / "IMG_1.HEIC"
    read_picture(photo).resize((1024, 1200)).transpose(Image.Transpose.ROTATE_90).save(
        file, exif=exif.tobytes()
    )
    return file


def test_it_goes_from_a_phones_photo_to_what_stylize_gives(export, models, phone_photo, tmp_path):
    (tmp_path / "clip.mp4").touch()
    flags = ("--style=oil", "--finder=builtin", "--size=700", "--out", tmp_path)
    said = alone(export, "draw", phone_photo, tmp_path / "clip.mp4", *flags, status=1)
    assert ("IMG_1: 1 face found" in said, "pip install av" in said, "1 of 2 done" in said) == (
        True,
    ) * 3
    assert (
        gap(
            Image.open(tmp_path / "IMG_1" / "oil.png"),
            models[0].stylize(phone_photo, "oil", size=700),
        )
        < SAME
    )
    assert "no style 'pastel'" in alone(
        export, "draw", phone_photo, "--style=pastel", "--out", tmp_path, status=2
    )


@pytest.mark.parametrize(
    "asked",
    [
        {"likeness": 0.4, "keep_colour": 0.8, "shape": 1, "strength": 0.8, "keep_background": True},
        {"regions": {"eyes": "none", "hair": "none"}, "transparent": True},
        {"whole": True, "scene": True},
        {"strokes": False, "size": 400, "shape": 1},
    ],
)
def test_its_graphs_draw_what_pytorch_does(models, photo, asked):
    blend = f"{models[0].styles[0]}:1+oil:3"
    assert gap(*(one.stylize(photo, blend, **asked) for one in models)) < SAME


def test_its_check_passes_and_can_fail(export, tmp_path):
    assert "where 3 is allowed" in alone(export, "check")
    spoiled = shutil.copytree(export, tmp_path / "onnx")
    shutil.copy(spoiled / "test" / "photo.jpg", spoiled / "graphs" / "draft.onnx")
    assert "draft.onnx is missing or damaged" in alone(spoiled, "check", status=1)
    shutil.copy(export / "graphs" / "draft.onnx", spoiled / "graphs")
    Image.open(export / "test" / "expected.png").rotate(2).save(spoiled / "test" / "expected.png")
    assert "Install the versions" in alone(spoiled, "check", status=1)


def test_the_readmes_program_runs(export):
    (program,) = re.findall(r"```python\n(.*?)```", (export / "README.md").read_text(), re.S)
    assert "'drawn': True" in call(sys.executable, "-c", WITHOUT_THEM + program, cwd=export)


def test_each_graph_and_the_folder_name_their_terms(result):
    folder = result.folder / "onnx"
    for name, subject in {
        "stylize.fp16": "mini",
        "graphs/paint": "references",
        "graphs/refiner": "refiner",
    }.items():
        said = {
            one.key: json.loads(one.value)
            for one in onnx.load(folder / f"{name}.onnx").metadata_props
        }
        assert (
            said["commercial_use"],
            subject in {one["subject"] for one in said["licences"]},
        ) == (False, True)
        assert f"\n| {subject} |" in (folder / "LICENCES.md").read_text()
    assert (folder / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()


@pytest.mark.long
@pytest.mark.parametrize("stored", ["format-1/model", "format-4/model", "format-4/paper-fusion"])
def test_a_stored_model_is_exported_whole(cli, tmp_path, stored):
    assert (
        cli(
            "export",
            "--model",
            ROOT / "tests/stored" / stored,
            "--out",
            tmp_path,
            "--set=export.float16=false",
        )[0]
        == 0
    )
    models = [polystyle.load(one) for one in (ROOT / "tests/stored" / stored, tmp_path)]
    for asked in ({}, {"size": 300, "transparent": True}, {"regions": {"hair": "none"}}):
        assert (
            gap(*(one.stylize(FACES[0], one.styles[0], aligned=True, **asked) for one in models))
            < 0.1
        )


@pytest.mark.long
def test_a_new_environment_is_small_and_enough(export, tmp_path):
    venv.create(tmp_path, symlinks=True, with_pip=True)
    call(tmp_path / "bin" / "python", "-m", "pip", "install", "-r", export / "requirements.txt")
    assert "allowed" in call(
        tmp_path / "bin" / "python", "-m", "polystyle_runtime", "check", cwd=export
    )
    assert sum(file.lstat().st_size for file in tmp_path.rglob("*")) < 450e6
