"""`polystyle fuse`, its teachers, and drawing with its models."""

import json
import re
import shutil

import numpy as np
import onnxruntime
import pytest
import torch
import yaml
from mlflow import pyfunc
from PIL import Image

import polystyle
from polystyle.components.config.plans import Request
from polystyle.components.media.stacks import read_stack
from polystyle.components.training import teachers
from polystyle.model.ops.pixels import to_pillow, to_signed
from polystyle.pipelines.local import run_steps
from polystyle.pipelines.steps import FUSION_STEPS
from polystyle.pipelines.workspace import run_into

from commands import FACES, as_flags, call, gap, set_params, weights
from fusing import BRIEF_FUSION, write_graph, write_model, write_sketches


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fusing")
    write_sketches(folder / "sketches")
    write_model(folder / "styles")
    write_graph(folder / "negative.onnx", [1, 64, 64, 3])
    return folder


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)


@pytest.fixture(scope="module")
def fused(home):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        given = ("sketches", ["styles:two", "negative.onnx"], home / "fused")
        return polystyle.fuse(*given, inputs=FACES[:2], settings=BRIEF_FUSION)


def up_to(last, out, values):
    request = Request({"style_set": ["sketches"]}, values=BRIEF_FUSION | values, pipeline="fusion")
    return run_into(str(out), request, lambda *given: run_steps(*given, last=last))


@pytest.fixture(scope="module")
def trained(home):
    """The same, but not scored or exported."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        return up_to("stages", home / "trained", {"teachers": "styles:two,negative.onnx"})


def draw(model, **options):
    return polystyle.load(model).stylize(FACES[0], aligned=True, **options)


@pytest.mark.long
def test_a_fusion_is_registered_reviewed_and_shown(fused):
    assert (fused.address, fused.skipped) == ("models:/polystyle-fusion/1", [])
    assert fused.review in ("fail", "not enough data")
    assert polystyle.load(fused.address).styles == ["two-negative"]
    assert Image.open(fused.folder / "sheet.png").width > 9 * 224
    assert "Teachers, stages and controls" in (fused.folder / "report.html").read_text()
    for stage in ("intrinsic", "colour", "structure"):
        assert Image.open(fused.folder / "steps" / stage / "sheet.png").height > 4 * 256


def test_no_structure_and_no_colour_is_the_intrinsic_model(trained, cli, tmp_path):
    alone = draw(trained / "steps" / "intrinsic")
    assert gap(draw(trained, structure=0, colour=0), alone) == 0
    assert gap(draw(trained, structure=0), alone) > 1
    flags = ("--model", trained, "--out", tmp_path, "--aligned")
    assert cli("stylize", FACES[0], *flags, "--rows", ", ".join("0" * 14))[0] == 0
    assert gap(Image.open(next(tmp_path.glob("*/two-negative.png"))), alone) == 0
    assert "takes 14 weights" in cli("stylize", FACES[0], *flags, "--rows", "1,1")[1]


@pytest.mark.long
def test_the_weights_are_an_input_of_the_graph(fused):
    image = to_signed(read_stack(FACES[:1])).contiguous().numpy()
    graphs = fused.folder / "onnx"
    encoder, generator = (
        onnxruntime.InferenceSession(graphs / f"{n}.onnx") for n in ("encoder", "generator")
    )
    feed = {
        one.name: x
        for one, x in zip(encoder.get_outputs(), encoder.run(None, {"image": image}), strict=True)
    }
    feed |= {
        k: np.float32([v]) for k, v in json.loads((graphs / "controls.json").read_text()).items()
    }
    feed |= {"image": image, "keep_background": 0 * image[:, :1]}
    feed |= {"style_weights": np.load(graphs / "style_weights.npy")}
    rows = np.linspace(0, 1, 14, dtype=np.float32)
    (drawn,) = generator.run(None, feed | {"row_weights": rows[None]})
    assert gap(to_pillow(torch.from_numpy(drawn[0])), draw(fused.folder, rows=rows.tolist())) < 0.05
    served = pyfunc.load_model(next((fused.folder.parent / ".polystyle").rglob("MLmodel")).parent)
    usual = served.predict({"image": image, "style": np.array([0])})["stylized"]
    assert gap(to_pillow(torch.from_numpy(usual[0])), draw(fused.folder)) < 0.05


def test_another_teacher_repeats_only_the_last_stage(trained, home, tmp_path):
    before = set((home / ".polystyle" / "stages").glob("*.stage"))
    out = up_to("style", tmp_path, {"teachers": "styles:one,styles:two,negative.onnx"})
    assert (len(before), len(set((home / ".polystyle" / "stages").glob("*.stage")) - before)) == (
        4,
        1,
    )
    assert polystyle.load(out).styles == ["one-two", "one-negative", "two-negative"]


def test_a_fused_model_draws_whole_pictures_and_regions_but_learns_no_more(
    trained, photo, cli, tmp_path
):
    model, before = polystyle.load(trained, finder="builtin"), Image.open(photo)
    assert gap(model.stylize(photo, whole=True, scene=True), before) > 10
    drawn = model.stylize(FACES[0], aligned=True, regions={"surround": "none"})
    assert gap(*(one.crop((0, 0, 30, 30)) for one in (drawn, Image.open(FACES[0])))) == 0
    status, said = cli("styles", "add", FACES[0], "--model", trained, "--out", tmp_path)
    assert (status, "cannot learn further styles" in said) == (2, True)


@pytest.mark.parametrize(
    ("teacher", "cause"),
    [
        (None, "from 2 to 6 teachers"),
        ("styles", "It has: one, two, three"),
        ("styles:four", "no style 'four'"),
        ("nowhere:ink", "no model folder nowhere"),
        ("lost.onnx", "no such file"),
        (([1, 1, 64, 64], "Neg"), "must take one float picture"),
        (([1, 3, 64, 64], "GlobalAveragePool"), "gives [1, 3, 1, 1]"),
        (([1, 3, "h", "w"], "Flatten"), "same proportions"),
        (([1, 3, 64, 64], "Reciprocal"), "add :0..1 or :0..255"),
    ],
)
def test_a_wrong_teacher_is_refused_by_name(cli, tmp_path, teacher, cause):
    if isinstance(teacher, tuple):
        teacher = write_graph(tmp_path / "odd.onnx", *teacher)
    named = ("--teacher", "styles:one", *(["--teacher", teacher] if teacher else []))
    status, said = cli("fuse", "sketches", *named, "--out", tmp_path / "out")
    assert (status, cause in " ".join(said.split())) == (2, True), said
    assert str(teacher or "") in said.replace("\n", "")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("distinct", [9, 1])
def test_a_set_that_is_too_small_is_refused(cli, tmp_path, distinct):
    folder = write_sketches(tmp_path / "few", distinct)
    for number in range(10 * (distinct == 1)):
        shutil.copy(folder / "0.png", folder / f"copy-{number}.png")
    named = ("--teacher", "styles:one", "--teacher", "styles:two", "--aligned")
    status, said = cli("fuse", folder, *named, "--out", tmp_path / "out")
    assert (status, f"has {distinct} usable" in " ".join(said.split())) == (2, True)


def test_a_graph_teaches_in_its_own_range_and_layout(tmp_path):
    same = write_graph(tmp_path / "same.onnx", [1, 3, "h", "w"], "Relu")
    teachers.gather([f"{same}:0..255", "negative.onnx"], tmp_path)
    face = to_signed(read_stack(FACES[:1]))
    first, second = (one.open(face.device)(face) for one in teachers.load_teachers(tmp_path))
    assert (first - face).abs().max() < 1e-4
    assert (second + face).abs().mean() < 0.08


def test_animegan_teaches_from_a_file(stand_in, tmp_path):
    teachers.gather([str(stand_in("animegan2")), "styles:one"], tmp_path)
    drawn = teachers.load_teachers(tmp_path)[0].open(torch.device("cpu"))(
        to_signed(read_stack(FACES[:1]))
    )
    assert (drawn.shape, bool(drawn.std() > 0.05)) == ((1, 3, 256, 256), True)


def test_the_kubeflow_spec_holds_the_tables_steps(cli, tmp_path):
    assert cli("pipeline", "compile", "--pipeline=fusion", "--out", tmp_path / "spec.yaml")[0] == 0
    spec = next(yaml.safe_load_all((tmp_path / "spec.yaml").read_bytes()))
    assert spec["components"].keys() >= {f"comp-{step.name}" for step in FUSION_STEPS}


@pytest.mark.long
def test_kubeflows_runner_gives_the_same_model(fused, home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = (home / "sketches", [f"{home}/styles:two", home / "negative.onnx"], "out")
    other = polystyle.fuse(*given, inputs=FACES[:2], settings=BRIEF_FUSION, runner="kfp")
    assert weights(other.folder) == weights(fused.folder)


@pytest.mark.long
def test_dvc_and_a_revision_give_the_same_model(fused, home, cli, tmp_path, monkeypatch):
    assert cli("init", tmp_path, "--pipeline=fusion")[0] == 0
    monkeypatch.chdir(tmp_path)
    shutil.copytree(home / "sketches", "data/style_set")
    shutil.copytree(home / "styles", "data/teacher")
    shutil.copy(home / "negative.onnx", "data")
    named = {"teachers": ["data/teacher:two", "data/negative.onnx"], "export.float16": False}
    set_params(tmp_path, BRIEF_FUSION | named)
    call("dvc", "add", "data/style_set", "data/teacher", "data/negative.onnx")
    call("dvc", "repro")
    assert weights("out/dvc") == weights(fused.folder)

    call("dvc", "remote", "add", "--default", "store", tmp_path / "out" / "store")
    for command in (("dvc", "push"), ("git", "add", "."), ("git", "commit", "-m", "Fuse")):
        call(*command)
    assert cli("pipeline", "run", "--pipeline=fusion")[0] == 0
    assert weights("out/latest") == weights(fused.folder)
    assert "Nothing to do" in cli("pipeline", "run", "--pipeline=fusion")[1]
    assert "every weight is identical" in cli("reproduce", "2")[1]

    set_params(tmp_path, {"teachers": ["data/teacher:one", "data/negative.onnx"]})
    said = call("dvc", "repro", "style")
    assert re.findall(r"Running stage '(\w+)'", said) == ["survey", "style"]


@pytest.mark.long
def test_the_papers_recipe_takes_steps_at_1024_px(cli, stand_in, tmp_path):
    files = ("--generator", stand_in("stylegan2-1024"), "--encoder", stand_in("e4e-ffhq"))
    assert cli("prior", "import", *files, "--out", tmp_path / "prior")[0] == 0
    values = {"prior": str(tmp_path / "prior"), "fuse.batch": 1}
    values |= {"teachers": [str(stand_in("animegan2")), "styles:one"]}
    out = up_to("style", tmp_path / "out", values)
    losses = json.loads((out / "steps/finetune/training.json").read_text())["losses"]
    assert len(losses) == 5
    assert {"structure", "r1", "path_length", "style", "identity", "norm"} <= set().union(*losses)
    assert draw(out, rows=[0.5] * 18).size == (1024, 1024)


@pytest.mark.long
def test_the_sketch_experiment_scores_each_row(cli, tmp_path):
    rows = [f"--row={name}" for name in ("photos", "pencil", "toonify", "no-gate")]
    flags = as_flags(BRIEF_FUSION | {"finetune.steps": 2, "fuse.batch": 1})
    many = write_sketches(tmp_path / "many", 20)
    status, said = cli(
        "bench", "fusion", many, "--teacher=styles:one", "--out", tmp_path / "b", *rows, *flags
    )
    assert status == 0, said
    found = json.loads((tmp_path / "b/tables/fusion.json").read_text())
    assert found["counts"] == {"learned": 10, "held_out": 10, "faces": 11}
    photos, pencil = (next(iter(found["rows"][name].values())) for name in ("photos", "pencil"))
    assert pencil < photos
