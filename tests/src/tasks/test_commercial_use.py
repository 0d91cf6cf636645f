"""A model that may be used commercially never opens a network that may not."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import onnx
import pytest
from PIL import Image, ImageOps

import polystyle
from polystyle.components.config.settings import AlignSettings
from polystyle.components.media.finders import framer_for, open_finder
from polystyle.components.registry import lookup, tracking
from polystyle.components.storage.sources import DEMO, demo_faces
from polystyle.model import bundled_networks
from polystyle.model.prior import BUNDLED
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights.records import Licence

from commands import BRIEF, FACES, ROOT, call

opened = []
sys.addaudithook(
    lambda event, given: opened.append(str(given[0])) if event == "open" and opened else None
)


@pytest.fixture
def without_the_bundled(monkeypatch):
    """safetensors opens its files unseen, so the face network's folder is taken away too."""
    monkeypatch.setattr(bundled_networks, "FOLDER", Path("gone"))
    opened.append("")
    yield
    weights = [one for one in opened if one.endswith((".onnx", ".safetensors"))]
    opened.clear()
    assert [one for one in weights if Path(one).resolve().is_relative_to(BUNDLED.resolve())] == []


@pytest.fixture(scope="module")
def commercial(tmp_path_factory):
    """It has no finder and no face network of its own."""
    model = Stylizer.load(ROOT / "tests" / "stored" / "format-1" / "model")
    card, folder = (
        replace(model.prior, licences=(Licence("ours", "our own", True),)),
        tmp_path_factory.mktemp("ours"),
    )
    model.on(model.backbone, card).save(folder, {})
    return folder


def test_it_refuses_what_needs_them_and_draws_the_rest(commercial, photo, without_the_bundled):
    model = polystyle.load(commercial, finder="builtin")
    style = model.styles[0]
    assert model.stylize(FACES[0], style, aligned=True).size == (256, 256)
    with pytest.raises(polystyle.NoFaceError, match="bundled finder is barred"):
        model.stylize(photo, style)
    for asked in (
        {"whole": True},
        {"transparent": True},
        {"keep_background": True},
        {"regions": {"Hair": "none"}},
    ):
        with pytest.raises(polystyle.UsageError, match="needs a face network"):
            model.stylize(FACES[0], style, aligned=True, **asked)


def test_yunet_alone_finds_its_faces(commercial, photo, shared, monkeypatch, request):
    (wanted,) = open_finder("builtin").find(picture := Image.open(photo))
    request.getfixturevalue("without_the_bundled")
    monkeypatch.setenv("POLYSTYLE_WEIGHTS", str(shared / "published" / "weights"))
    framer = framer_for(AlignSettings(), Stylizer.load(commercial))
    for scale in (0.5, 1, 5):
        (found,), _ = framer.frames(ImageOps.scale(picture, scale), None)
        assert found.distance(wanted.scaled(scale)) < 0.12


@pytest.mark.long
def test_its_export_holds_neither(commercial, cli, tmp_path, without_the_bundled):
    assert (
        cli("export", "--model", commercial, "--out", tmp_path, "--set=export.float16=false")[0]
        == 0
    )
    assert not {"detector", "refiner", "parse"} & {
        file.stem for file in (tmp_path / "graphs").iterdir()
    }
    assert "allowed" in call(sys.executable, "-m", "polystyle_runtime", "check", cwd=tmp_path)


@pytest.mark.long
def test_one_command_trains_all_that_a_commercial_model_draws_with(
    cli, shared, tmp_path, monkeypatch, without_the_bundled
):
    monkeypatch.setenv("POLYSTYLE_WEIGHTS", str(shared / "published" / "weights"))
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for number, face in enumerate(demo_faces()):
        ImageOps.expand(Image.open(face), (30 * number, 50, 90, 10), "grey").rotate(number).save(
            f"photos/{number}.jpg"
        )
    Path("photos/broken.jpg").write_text("no picture")
    terms = ("--licence", "our own photographs", "--commercial", "--length", 0.002)
    status, said = cli(
        "prior", "train-all", "photos", "--art", DEMO / "styles", "--out", "ours", *terms
    )
    assert (status, "broken.jpg" in said, "Trained" in said) == (1, True, True), said

    shutil.copy(DEMO / "styles" / "oil.jpg", "oil.jpg")
    settings = BRIEF | {
        "prior": "ours",
        "strokes": "auto",
        "review.commercial": True,
        "export.float16": False,
    }
    result = polystyle.run("oil.jpg", "result", inputs=FACES[:2], settings=settings)
    with tracking.connect() as client:
        tags = lookup.find(client, result.address).tags
    assert (tags["commercial_use"], tags["gate.licences"], "licence.mediapipe" in tags) == (
        "true",
        "pass",
        True,
    )
    assert (
        json.loads(Path("result/model/model.json").read_bytes())["training"]["settings"][
            "generator_rate"
        ]
        == 0
    )
    for name in ("finder.safetensors", "face.safetensors"):
        assert Path("result/model", name).read_bytes() == Path("ours", name).read_bytes()
    shutil.rmtree("ours")
    photo = Image.open("photos/3.jpg")
    for model in ("result", "result/onnx"):
        assert polystyle.load(model).stylize(photo, whole=True, scene=True).size == photo.size
    for graph in Path("result/onnx").rglob("*.onnx"):
        assert {one.key: one.value for one in onnx.load(graph).metadata_props}[
            "commercial_use"
        ] == "true"
