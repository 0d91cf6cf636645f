"""Runs and batches that meet something wrong."""

import shutil
import socket

import numpy as np
import pytest
from mlflow import MlflowClient
from PIL import Image, ImageEnhance, ImageOps
from safetensors.torch import load_file

import polystyle
from polystyle.components.config.resolving import resolve
from polystyle.components.steps.mix import check_mixing_set
from polystyle.components.steps.validate import validate
from polystyle.components.storage.sources import Sources
from polystyle.components.validation import catalogue
from polystyle.model import prior
from polystyle.model.multistyle.mixing import MixingSet

BUILTIN = ("--finder", "builtin")
ONE_STEP = (*BUILTIN, "--set", "finetune.steps=1", "--set", "register.name=faults")
ONE_STEP += ("--set", "strokes=false", "--set", "export.float16=false")


@pytest.fixture
def mixed_bag(styles, demo, tmp_path):
    folder = shutil.copytree(styles, tmp_path / "styles")
    (folder / "letter.jpg").write_text("Dear all")
    Image.new("RGB", (300, 300), "teal").save(folder / "wall.png")
    Image.open(folder / "oil.JPG").resize((40, 40)).save(folder / "stamp.png")
    Image.open(folder / "oil.JPG").resize((400, 400)).save(folder / "resaved.webp")
    shutil.copy(demo / "styles" / "comic.jpg", folder / "oil.jpeg")
    return folder


def versions(result):
    return MlflowClient(result.store, result.store).search_model_versions("name='faults'")


def test_all_bad_references_are_listed_at_once_before_training(cli, mixed_bag, tmp_path):
    status, said = cli("run", mixed_bag, "--out", tmp_path / "out", *BUILTIN)
    causes = {
        "letter.jpg": "not a picture",
        "wall.png": "wall.face.yaml",
        "stamp.png": "too small",
        "resaved.webp": "same picture as",
        "oil.jpeg": "same name as",
    }
    for name, cause in causes.items():
        assert any(f"{name}: " in line and cause in line for line in said.splitlines()), name
    assert (status, "--skip-bad" in said, "finetune" in said) == (1, True, False)
    assert not (tmp_path / "out").exists()


@pytest.mark.long
def test_skip_bad_goes_on_with_the_rest(cli, mixed_bag, faces, tmp_path):
    out = tmp_path / "out"
    status, said = cli(
        "run", mixed_bag, "--inputs", faces[0], tmp_path / "gone.jpg", "--pool", *faces[1:], "--out", out,
        "--skip-bad", *BUILTIN, "--set", "finetune.steps=2", "--set", "register.name=skipping",
    )  # fmt: skip
    assert (status, "gone.jpg" in said, "models:/skipping/1" in said) == (1, True, True)
    assert len(polystyle.load(out).styles) == 2
    assert "letter.jpg" in (out / "report.html").read_text(encoding="utf-8")


def checked(folder, **addresses):
    settings = resolve(values={"align.finder": "builtin"})
    Sources(folder, {kind: list(map(str, paths)) for kind, paths in addresses.items()}).save()
    validate(
        folder,
        folder,
        folder,
        folder,
        prior="mini",
        align=settings.align,
        validation=settings.validation,
        fingerprint="",
    )
    return catalogue.load(folder)


def test_evaluation_faces_that_are_trained_on_are_left_out(styles, faces, photo, tmp_path):
    """One is a reference, mirrored and dimmed. One is in the pool, cropped and in grey."""
    reference = Image.open(styles / "oil.JPG")
    ImageEnhance.Brightness(ImageOps.mirror(reference)).enhance(0.8).save(tmp_path / "mirrored.jpg")
    hostile = tmp_path / "<img src=x onerror=alert(1)> $x {{7*7}}.png"
    Image.open(photo).crop((60, 20, 460, 480)).resize((300, 345)).convert("L").save(hostile)
    inputs = [photo, tmp_path / "mirrored.jpg", *faces[:2]]
    entries = checked(tmp_path, styles=[styles], inputs=inputs, pool=[hostile, faces[2]])
    leaks = {entry.name: entry.problem for entry in entries if entry.problem}
    assert leaks.keys() == {"grace_hopper", "mirrored"}
    assert hostile.name in leaks["grace_hopper"]
    assert "oil.JPG" in leaks["mirrored"]
    pages = "".join(page.read_text() for page in (tmp_path / "docs").rglob("*.html"))
    assert "onerror=alert" in pages
    assert "<img src=x" not in pages


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda mixing: mixing.codes[1, 3].fill_(float("nan")), "'b': its code is not finite"),
        (lambda mixing: mixing.codes[0, 3].mul_(1e4), "'a': its code lies"),
        (
            lambda mixing: mixing.drawn[2].copy_(mixing.drawn[5]),
            "draw 3: its code is the same",
        ),
    ],
)
def test_a_damaged_mixing_set_is_refused(spoil, cause, tmp_path):
    generator = prior.load("mini").backbone.generator
    mixing = MixingSet.make(generator, generator.random_codes(2).clone(), 8, 0)
    spoil(mixing)
    with pytest.raises(polystyle.PolystyleError, match=cause):
        check_mixing_set(mixing, generator, ["a", "b"], 8, tmp_path)


def test_a_landmark_file_rescues_a_picture_and_changes_its_data_version(faces, tmp_path):
    Image.new("RGB", (300, 300), "teal").save(tmp_path / "wall.png")
    seen = []
    for box in ("[90, 80, 200, 220]", "[95, 80, 205, 220]"):
        (tmp_path / "wall.face.yaml").write_text(f"box: {box}")
        seen.append(checked(tmp_path, styles=[tmp_path / "wall.png"], inputs=faces[:1])[0])
    assert seen[0].framed_by == "landmark file"
    assert seen[1].frame[0] - seen[0].frame[0] == 5
    assert seen[0].sha256 != seen[1].sha256


def test_a_loss_that_is_not_finite_stops_the_run(cli, result, styles, faces, tmp_path):
    status, said = cli(
        "run", styles, "--inputs", faces[0], "--out", tmp_path / "out", *ONE_STEP,
        "--set", "finetune.steps=6", "--set", "finetune.adapter_rate=1e30",
    )  # fmt: skip
    assert (status, "not finite" in said) == (1, True)
    assert not (tmp_path / "out").exists()
    assert not versions(result)


def test_a_failed_export_keeps_the_model_and_registers_nothing(
    cli, result, styles, faces, tmp_path
):
    out = tmp_path / "out"
    status, said = cli(
        "run",
        styles,
        "--inputs",
        faces[0],
        "--out",
        out,
        *ONE_STEP,
        "--set",
        "export.tolerance=1e-12",
    )
    assert (status, "differently from PyTorch" in said) == (1, True)
    assert len(polystyle.load(out).styles) == 2
    assert not (out / "onnx").exists()
    assert not versions(result)


def test_a_store_that_is_down_stops_the_run_early_and_leaks_no_password(
    cli, styles, faces, tmp_path, monkeypatch
):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        monkeypatch.setenv(
            "MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{unanswered.getsockname()[1]}"
        )
        monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        status, said = cli(
            "run", styles, "--inputs", faces[0], "--out", tmp_path / "out", *ONE_STEP
        )
    assert (status, "MLflow at" in said, "secret" in said, "finetune" in said) == (
        1,
        True,
        False,
        False,
    )


def test_one_bad_picture_does_not_stop_a_batch(cli, result, mixed_bag, photo, tmp_path):
    bad = {
        tmp_path / "gone.jpg": "no such file",
        mixed_bag / "letter.jpg": "not a picture",
        mixed_bag / "wall.png": "no face",
    }
    out = tmp_path / "out"
    status, said = cli(
        "stylize",
        *bad,
        photo,
        "--model",
        result.folder / "model",
        "--style",
        "OIL",
        "--out",
        out,
        *BUILTIN,
    )
    assert status == 1
    for (path, cause), line in zip(bad.items(), said.splitlines(), strict=False):
        assert line.startswith(str(path))
        assert cause in line
    assert [file.relative_to(out).as_posix() for file in out.rglob("*.*")] == [
        "grace_hopper/oil.png"
    ]


def test_align_and_invert_work_alone_and_spare_their_inputs(cli, photo, tmp_path):
    assert cli("align", photo, "--out", tmp_path, *BUILTIN)[0] == 0
    face = tmp_path / "grace_hopper.png"
    aligned = np.asarray(Image.open(face), float)
    assert aligned.shape == (256, 256, 3)
    assert (aligned == np.asarray(polystyle.align(Image.open(photo), finder="builtin"))).all()
    assert cli("invert", face, "--aligned", "--out", tmp_path)[0] == 1
    errors = []
    for flags in ([], ["--code-only"]):
        assert cli("invert", face, "--aligned", "--out", tmp_path / "inverted", *flags)[0] == 0
        errors.append(
            np.abs(np.asarray(Image.open(tmp_path / "inverted" / face.name)) - aligned).mean()
        )
    assert errors[0] < errors[1] / 2
    assert load_file(tmp_path / "inverted" / "grace_hopper.safetensors")["w_plus"].shape == (
        14,
        128,
    )


def test_replacing_an_earlier_result_is_told(cli, demo, tmp_path):
    call = ("align", demo / "faces", "--aligned", "--out", tmp_path)
    assert ["in place of 11 earlier files" in cli(*call)[1] for _ in range(2)] == [False, True]


def test_a_wrong_call_exits_with_two(cli, result, styles, photo, tmp_path):
    out, model = ("--out", tmp_path / "out"), ("--model", result.folder / "model")
    calls = {
        "no such file": ("run", tmp_path / "gone", *out),
        "no pictures": ("run", tmp_path, *out),
        "no preset": ("run", styles, "--preset", "best", *out),
        "did not make": ("run", styles, "--out", styles),
        "no style 'pastel'": ("stylize", photo, *model, "--style", "pastel", *out),
        "no model folder": ("stylize", photo, "--model", tmp_path / "gone", *out),
        "registry has no": ("stylize", photo, "--model", "models:/polystyle@champion", *out),
        "is a file": ("align", photo, "--out", photo),
        "Did you mean 'oil'?": ("stylize", photo, *model, "--style", "oil.jpg", *out),
        "takes a folder": ("align", photo, "--out", tmp_path / "me.png"),
    }
    for cause, call in calls.items():
        status, said = cli(*call)
        assert (status, cause in said) == (2, True), said
    assert not (tmp_path / "out").exists()
