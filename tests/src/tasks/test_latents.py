"""Edits, novel styles and re-stylizing, each by its measured effect."""

import json
import shutil

import cv2
import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image, ImageDraw

import polystyle
from polystyle.model import prior
from polystyle.model.latent import directions
from polystyle.model.ops.pixels import to_pillow
from polystyle.model.stylizer import Stylizer

from commands import FACES, ROOT, drawn_by, gap


@pytest.fixture(scope="module")
def code_only(tmp_path_factory):
    """A model of the paper's kind, whose two styles differ by a random transform."""
    mini, folder = prior.load("mini"), tmp_path_factory.mktemp("code-only")
    torch.manual_seed(0)
    widths = set(mini.backbone.generator.s_widths)
    stns = {
        f"stn.{n}": torch.stack([torch.eye(n), torch.eye(n) + 3e-4 * torch.randn(n, n)])
        for n in widths
    }
    Stylizer(mini.backbone, mini.card, ["oil", "other"], stns).save(folder, {})
    return folder


@pytest.fixture(params=["result", "code_only"])
def model(request, result):
    return (
        result.folder / "model"
        if request.param == "result"
        else request.getfixturevalue("code_only")
    )


def test_smile_widens_the_mouth_and_pose_moves_the_nose(model, shared):
    finder = cv2.FaceDetectorYN.create(
        str(shared / "published/weights/face_detection_yunet_2023mar.onnx"), "", (256, 256), 0.3
    )
    loaded = polystyle.load(model)

    def measure(**edit):
        found = []
        for face in FACES[:5]:
            drawn = np.asarray(loaded.stylize(face, "oil", aligned=True, edit=edit, size=256))
            left, right, nose, *mouth = finder.detect(drawn[..., ::-1].copy())[1][0, 4:14:2]
            found.append((mouth[1] - mouth[0], nose - (left + right) / 2))
        return np.array(found)

    assert (measure(smile=1) - measure(smile=-1))[:, 0].mean() > 3
    assert (measure(pose=1) - measure(pose=-1))[:, 1].mean() > 6


def test_edit_draws_and_browses_and_an_amount_of_zero_changes_nothing(cli, model, tmp_path):
    call = ("edit", FACES[0], "--aligned", "--model", model, "--style", "oil", "--out", tmp_path)
    plain, file = (
        polystyle.load(model).stylize(FACES[0], "oil", aligned=True),
        tmp_path / FACES[0].stem,
    )
    assert cli(*call, "--direction", "Smile=0")[0] == 0
    assert gap(Image.open(file / "oil.png"), plain) == 0
    assert cli(*call, "--direction", "sefa-middle-1=-1", "--direction", "pose")[0] == 0
    assert gap(Image.open(file / "oil.png"), plain) > 3
    assert cli(*call, "--browse", 1)[0] == 0
    assert Image.open(file / "directions.png").width == 6 * 180 + 4
    for text, cause in {
        "frown": "It has pose, smile",
        "smile=1,5": "a number",
        "smile=nan": "runs from",
    }.items():
        status, said = cli(*call, "--direction", text)
        assert (status, cause in said) == (2, True)


def test_a_model_without_its_plain_weights_says_why_it_cannot_be_edited():
    with pytest.raises(polystyle.UsageError, match="Train it again to edit"):
        polystyle.load(ROOT / "tests/stored/format-2/model").stylize_all(
            FACES[0], edit={"sefa-all-1": 1}
        )


def test_sefas_directions_are_orthogonal_and_the_first_move_their_layers_most():
    generator = prior.load("mini").backbone.generator
    found = directions.sefa(generator, directions.SEFA_ROWS["middle"])
    assert found.abs().sum((0, 2)).nonzero().flatten().tolist() == [2, 3, 4, 5]
    axes = torch.nn.functional.normalize(found[:, 2])
    torch.testing.assert_close(axes @ axes.T, torch.eye(128), atol=1e-4, rtol=0)
    answers = (
        torch.nn.functional.normalize(generator.convs[2].conv.modulation.weight) @ axes.T
    ).norm(dim=0)
    assert answers[:10].mean() > 1.5 * answers[-10:].mean()


def test_a_direction_is_fitted_from_examples_and_shows_with_the_detail_path(cli, result, tmp_path):
    for number, pixels in enumerate(prior.load("mini").pool[:16]):
        face, folder = to_pillow(pixels), tmp_path / ("no", "yes")[number % 2]
        if number % 2:
            ImageDraw.Draw(face).rectangle((0, 0, 256, 85), "black")
        folder.mkdir(exist_ok=True)
        face.save(folder / f"{number}.png")
    call = (
        "direction",
        "Dark cap",
        "--aligned",
        "--model",
        result.folder,
        "--with",
        tmp_path / "yes",
    )
    assert cli(*call, "--without", tmp_path / "yes", "--out", tmp_path / "more")[0] == 2
    assert cli(*call, "--without", tmp_path / "no", "--out", tmp_path / "more")[0] == 0
    assert drawn_by(tmp_path / "more") == drawn_by(result.folder)
    grown = polystyle.load(tmp_path / "more")
    less, more = (
        np.asarray(
            grown.stylize(FACES[0], "oil", aligned=True, edit={"dark cap": n}, size=256), float
        )
        for n in (-1, 1)
    )
    assert (less - more)[30:75].mean() > 15 + (less - more)[120:].mean()


@pytest.mark.long
def test_a_novel_style_is_kept_under_a_name_and_the_rest_stay(cli, model, tmp_path):
    novel, grown = tmp_path / "novel", tmp_path / "grown"
    call = ("explore", FACES[0], "--aligned", "--model", model, "--count", 2)
    assert cli(*call, "--out", novel)[0] == cli(*call, "--out", tmp_path / "again")[0] == 0
    assert (novel / "sheet.png").read_bytes() == (tmp_path / "again" / "sheet.png").read_bytes()
    own, found = drawn_by(model), drawn_by(novel)
    assert list(found) == ["mix-1", "mix-2", "sample-1", "sample-2"]
    for name, pixels in found.items():
        assert min(gap(bytearray(pixels), bytearray(other)) for other in own.values()) > 2, name

    adopt = ("styles", "adopt", "sample-2", "--from", novel, "--out", grown)
    for name in ("OIL", "../up", "a:b"):
        assert cli(*adopt, "--model", model, "--as", name)[0] == 2
    assert cli(*adopt, "--model", ROOT / "tests/stored/format-2/model", "--as", "dusk")[0] == 2
    assert cli(*adopt, "--model", model, "--as", "dusk")[0] == 0
    assert drawn_by(grown) == own | {"dusk": found["sample-2"]}


@pytest.mark.long
def test_a_novel_style_is_exported_like_any_other(cli, model, tmp_path):
    assert (
        cli("explore", "--model", model, "--count", 1, "--aligned", "--out", tmp_path / "novel")[0]
        == 0
    )
    adopt = ("adopt", "mix-1", "--from", tmp_path / "novel", "--as", "dusk", "--model", model)
    assert cli("styles", *adopt, "--out", tmp_path / "grown")[0] == 0
    assert cli("export", "--model", tmp_path / "grown", "--out", tmp_path / "onnx")[0] == 0
    assert json.loads((tmp_path / "onnx" / "styles.json").read_bytes())[2] == "dusk"
    face = Image.open(FACES[0]).resize((256, 256), Image.Resampling.LANCZOS)
    feed = {
        "image": np.asarray(face, np.float32).transpose(2, 0, 1)[None] / 127.5 - 1,
        "style": np.array([2]),
    }
    (drawn,) = onnxruntime.InferenceSession(tmp_path / "onnx" / "stylize.onnx").run(None, feed)
    wanted = polystyle.load(tmp_path / "grown").stylize(face, "dusk", aligned=True)
    assert gap(drawn[0].transpose(1, 2, 0) * 127.5 + 127.5, wanted) < 1


def test_the_matrix_has_each_reference_in_each_style(cli, result, styles, tmp_path):
    paintings = shutil.copytree(styles, tmp_path / "paintings")
    (paintings / "broken.png").write_text("no picture")
    status, said = cli(
        "restylize", paintings, "--aligned", "--model", result.folder, "--out", tmp_path / "out"
    )
    assert (status, "broken.png" in said) == (1, True)
    matrix, model = Image.open(tmp_path / "out" / "matrix.png"), polystyle.load(result.folder)
    ink_as_oil = model.stylize(min(styles.iterdir()), "oil", aligned=True)
    cell = matrix.crop((4 + 2 * 196, 44 + 196, 3 * 196, 44 + 196 + 192))
    assert gap(cell, ink_as_oil.resize((192, 192), Image.Resampling.LANCZOS)) < 1
