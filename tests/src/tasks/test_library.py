"""Checking references, and adding and removing styles."""

import json
import shutil
from dataclasses import asdict

import numpy as np
import onnxruntime
import pytest
from PIL import Image

import polystyle
from polystyle.components.storage.sources import Sources
from polystyle.components.validation import listing
from polystyle.model.multistyle.recipe import RECIPES
from polystyle.model.stylizer import Stylizer
from polystyle.runtime.media.pictures import read_picture

from commands import BRIEF, FACES, ROOT, as_flags, copy_styles, drawn_by, nearest_reference

FEW_STEPS = ("--aligned", "--set", "library.steps=3")


def test_adding_and_removing_leave_the_other_styles_bit_for_bit(cli, result, demo, tmp_path):
    before, grown, smaller = drawn_by(result.folder), tmp_path / "grown", tmp_path / "smaller"
    new = tmp_path / "new" / "soft chalk"
    new.mkdir(parents=True)
    shutil.copy(demo / "styles" / "chalk.jpg", new / "1.jpg")
    Image.open(new / "1.jpg").transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(new / "2.png")
    assert (
        cli("styles", "add", new.parent, "--model", result.folder, "--out", grown, *FEW_STEPS)[0]
        == 0
    )
    after = drawn_by(grown)
    assert nearest_reference(after.pop("soft chalk")) == "chalk"
    assert after == before
    for name in ("generator", "encoder", "detail", "face"):
        file = f"{name}.safetensors"
        assert (grown / file).read_bytes() == (result.folder / "model" / file).read_bytes()
    assert (grown / "styles.safetensors").stat().st_size < 3 * 200_000
    assert (grown / "references.safetensors").stat().st_size < 3 * 400_000

    assert (
        cli("styles", "remove", next(iter(before)).upper(), "--model", grown, "--out", smaller)[0]
        == 0
    )
    assert drawn_by(smaller) == {name: drawn_by(grown)[name] for name in ("oil", "soft chalk")}
    assert cli("styles", "list", "--model", smaller)[1].split() == [
        "index",
        "style",
        "1",
        "oil",
        "2",
        "soft",
        "chalk",
        "Retired",
        "indices:",
        "0",
    ]

    # A new style needs no new graph: only its row of weights.
    assert (
        cli(
            "export",
            "--model",
            smaller,
            "--out",
            tmp_path / "onnx",
            "--set",
            "export.float16=false",
        )[0]
        == 0
    )
    for name in ("encoder.onnx", "generator.onnx"):
        assert (tmp_path / "onnx" / name).read_bytes() == (
            result.folder / "onnx" / name
        ).read_bytes()
    assert json.loads((tmp_path / "onnx" / "styles.json").read_bytes()) == [
        None,
        "oil",
        "soft chalk",
    ]
    feed = {"image": np.zeros((1, 3, 256, 256), np.float32), "style": np.array([2])}
    assert onnxruntime.InferenceSession(tmp_path / "onnx" / "stylize.onnx").run(None, feed)[0].any()


def test_a_model_in_the_first_format_can_grow(cli, demo, tmp_path):
    stored = shutil.copytree(ROOT / "tests" / "stored" / "format-1", tmp_path / "stored")
    manifest, tmp_path = (
        json.loads((stored / "model" / "model.json").read_bytes()),
        tmp_path / "out",
    )
    # A run would have recorded these.
    manifest["training"] = {"settings": asdict(RECIPES["likeness"]), "licences": []}
    (stored / "model" / "model.json").write_text(json.dumps(manifest))
    add = (
        "styles",
        "add",
        demo / "styles" / "chalk.jpg",
        "--model",
        stored,
        "--out",
        tmp_path,
        *FEW_STEPS,
    )
    assert cli(*add, "--prior", stored / "prior")[0] == 0
    assert drawn_by(stored).items() < drawn_by(tmp_path).items()


def test_what_would_lose_a_style_is_refused(cli, result, styles, tmp_path):
    model, out = ("--model", result.folder), ("--out", tmp_path / "out")
    calls = {
        "'oil' already": ("add", styles / "oil.JPG", *model, *out),
        "no style 'pastel'": ("remove", "pastel", *model, *out),
        "no style.": ("remove", *Stylizer.load(result.folder / "model").names, *model, *out),
        "old one is safe": ("remove", "oil", *model, "--out", result.folder / "model"),
        "library.steps": ("add", FACES[0], *model, *out, "--set", "finetune.steps=5"),
    }
    for cause, call in calls.items():
        status, said = cli("styles", *call)
        assert (status, cause in said) == (2, True), said
    assert not (tmp_path / "out").exists()


def test_a_folder_is_one_style_unless_it_holds_inputs_or_results(tmp_path):
    for name in (
        "a.jpg",
        "b/1.jpg",
        "b/2.jpg",
        "b/.DS_Store",
        "me/1.jpg",
        "out/sheet.png",
        "__MACOSX/a.jpg",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "out" / ".polystyle-output").mkdir()
    given = Sources(
        tmp_path / "none", {"styles": [str(tmp_path)], "inputs": [str(tmp_path / "me")]}
    )
    assert [entry.name for entry in listing.references(given)] == ["a", "b", "b"]


@pytest.mark.long
def test_a_run_takes_a_folder_as_one_style(cli, result, tmp_path):
    copy_styles(tmp_path / "styles" / "v1.2 dry", "chalk", "ink")
    styles = copy_styles(tmp_path / "styles", "oil")
    settings = BRIEF | {
        "strokes": True,
        "finetune.steps": 2,
        "export.float16": False,
        "register.name": "folders",
    }
    assert (
        cli("run", styles, "--inputs", FACES[0], "--out", tmp_path / "out", *as_flags(settings))[0]
        == 0
    )
    assert polystyle.load(tmp_path / "out").styles == ["oil", "v1.2 dry"]


def test_check_shows_each_reference_and_names_what_is_wrong(cli, photo, tmp_path):
    styles = copy_styles(tmp_path / "styles", "chalk")
    Image.new("RGB", (300, 300), "teal").save(styles / "[red]wall.png")
    read_picture(photo).reduce(3).save(styles / "small.png")
    read_picture(FACES[0]).crop((40, 40, 216, 216)).resize((352, 352)).save(styles / "tight.png")
    status, said = cli("check", styles, "--out", tmp_path / "out", "--finder", "builtin")
    for line in (
        "[red]wall.png: no face",
        "small.png: its head is only",
        "% of its crop lies outside",
    ):
        assert line in said
    assert (status, "3 of 4 can be used" in said) == (1, True)
    sheet = np.asarray(Image.open(tmp_path / "out" / "sheet.png"), float)
    crop, inversion = (sheet[44 + 260 * row :][:256, 524:780] for row in (1, 2))
    wanted = np.asarray(polystyle.align(styles / "chalk.jpg", finder="builtin"))
    assert np.abs(crop - wanted).max() == 0 < np.abs(inversion - wanted).mean() < 12
    previews = [sheet[44 + 260 * row :][:256, 524:780] for row in (3, 4, 5)]
    assert {nearest_reference(np.uint8(one).tobytes()) for one in previews} == {"chalk"}
    assert min(np.abs(previews[n] - previews[n - 1]).mean() for n in range(3)) > 10


def test_check_names_a_reference_that_is_too_small_or_cannot_be_meshed(cli, tmp_path):
    styles = copy_styles(tmp_path / "styles", "oil")
    Image.effect_mandelbrot((1500, 1500), (-2, -1, 1, 1), 40).save(styles / "abstract.png")
    status, said = cli("check", styles, "--aligned", "--size", 1024, "--out", tmp_path / "out")
    said = " ".join(said.split())
    assert (status, "abstract.png: its face cannot be meshed" in said) == (0, True)
    assert "oil.jpg: its head is only 512 px across, so at --size 1024" in said
