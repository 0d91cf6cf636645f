"""The paper's recipe at 1024 px, on stand-ins with the published files' layout."""

import json
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from mlflow import MlflowClient, pyfunc
from PIL import Image
from safetensors.torch import load_file

import polystyle
from polystyle.components.config.plans import Request
from polystyle.model import prior as priors
from polystyle.model.io.checksums import sha256
from polystyle.model.ops.pixels import batch_of, to_pillow
from polystyle.model.weights import published, records, shared_encoders
from polystyle.model.weights.records import PUBLISHED
from polystyle.pipelines.local import run_steps
from polystyle.pipelines.workspace import run_into
from polystyle.runtime.graphs import open_export
from polystyle.runtime.request import DrawingRequest
from polystyle.tasks import serving

from commands import FACES, assert_same_drawing, gap, nearest_photos, nearest_reference


def at_1024(face):
    return batch_of(Image.open(face).resize((1024, 1024), Image.Resampling.LANCZOS)).contiguous()


@pytest.mark.long
def test_the_whole_pipeline_runs_on_an_imported_prior(
    cli, stand_in, demo, faces, tmp_path, monkeypatch
):
    monkeypatch.setenv("POLYSTYLE_HOME", str(tmp_path / "home"))
    prior, encoder = tmp_path / "prior", ("--encoder", stand_in("e4e-ffhq"))
    status, said = cli(
        "prior", "import", "--generator", stand_in("stylegan2-256"), *encoder, "--out", prior
    )
    assert (status, "(18, 512)" in said, prior.exists()) == (1, True, False)
    assert (
        cli("prior", "import", "--generator", stand_in("stylegan2-1024"), *encoder, "--out", prior)[
            0
        ]
        == 0
    )

    settings = {"prior": str(prior), "align.aligned": True, "register.name": "large"}
    settings |= {"finetune.steps": 2, "finetune.vgg": "vgg16"}
    result = polystyle.run(
        demo / "styles" / "oil.jpg", tmp_path / "out", inputs=faces[0], settings=settings
    )
    training = json.loads((result.folder / "steps" / "finetune" / "training.json").read_bytes())
    assert training["settings"]["recipe"] == "paper"
    assert [list(losses) for losses in training["losses"]] == [["contextual", "discriminator"]] * 2
    assert "sifid_64_at_1024px" in result.metrics["mean"]

    client = MlflowClient(result.store, result.store)
    run_id = client.get_model_version_by_alias("large", "candidate").run_id
    stored = [
        a.file_size or 0
        for part in ("model", "onnx")
        for a in client.list_artifacts(run_id, f"version/{part}")
    ]
    # The generator and its two graphs. Even in float16 the encoder would weigh more than they all do.
    assert sum(stored) < (result.folder / "onnx" / "encoder.fp16.onnx").stat().st_size
    parity = json.loads((result.folder / "onnx" / "parity.json").read_bytes())
    assert parity["float16_max_error"]["oil"] < 0.05

    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", result.store)
        served = pyfunc.load_model(result.address)
    drawn, image = polystyle.load(result.folder).stylize(faces[0], aligned=True), at_1024(faces[0])
    (found,) = served.predict({"image": image.numpy(), "style": np.array([0])})["stylized"]
    assert_same_drawing(found, drawn)
    plain = priors.load(str(prior)).backbone
    assert (
        gap(drawn, to_pillow(plain.generator(plain.encoder(image))[0])) > 0.5
    )  # it has been tuned
    del served, plain
    with Image.open(faces[0]) as face:  # the service finds the encoder with no variable set
        engine, request = (
            serving.served(result.address, open_export, None, 1).current[0],
            DrawingRequest(aligned=True),
        )
        assert gap(engine.still(face, request).draw(*engine.styles(None, request)), drawn) < 0.1

    shutil.rmtree(prior)
    assert polystyle.load(result.address).stylize(faces[0], aligned=True) == drawn
    shutil.rmtree(tmp_path / "home")
    with pytest.raises(polystyle.PolystyleError, match="encoder is not on this machine"):
        polystyle.load(result.folder)
    shutil.rmtree(result.folder)


@pytest.mark.long
def test_the_named_prior_loads_from_a_weights_folder(cli, stand_in, faces, tmp_path, monkeypatch):
    """With the stand-ins' checksums put on record, they take the published files' place."""
    stand_ins, row = [], PUBLISHED["ffhq-1024"]
    for record, layout in zip(row.files, ("stylegan2-1024", "e4e-ffhq"), strict=True):
        (tmp_path / record.file).symlink_to(stand_in(layout))
        stand_ins.append(replace(record, sha256=sha256(stand_in(layout))))
    monkeypatch.setenv("POLYSTYLE_WEIGHTS", str(tmp_path))
    monkeypatch.setenv("POLYSTYLE_HOME", str(tmp_path / "home"))
    call = ("invert", faces[0], "--aligned", "--prior", "ffhq-1024", "--out", tmp_path / "out")
    status, said = cli(*call)
    assert (status, "is not stylegan2-ffhq" in said) == (1, True)

    monkeypatch.setitem(PUBLISHED, "ffhq-1024", replace(row, files=tuple(stand_ins)))
    monkeypatch.setitem(records.ALL, "e4e-ffhq", stand_ins[1])
    assert cli(*call)[0] == 0
    code = load_file(tmp_path / "out" / f"{faces[0].stem}.safetensors")
    assert (code["w_plus"].shape, code["s.25"].shape) == ((18, 512), (32,))
    # The stand-ins draw no face, but tests/model/weights holds their arithmetic to the authors'.
    encoder, _ = published.read_encoder(stand_in("e4e-ffhq"))
    generator, _ = published.read_stylegan2(stand_in("stylegan2-1024"))
    torch.testing.assert_close(code["w_plus"], encoder(at_1024(faces[0]))[0], atol=1e-3, rtol=1e-3)
    wanted = to_pillow(generator(code["w_plus"][None])[0])
    assert gap(Image.open(tmp_path / "out" / f"{faces[0].stem}.png"), wanted) < 0.1
    assert load_file(shared_encoders.locate(stand_ins[1].sha256))["latent_avg"].shape == (18, 512)
    shutil.rmtree(tmp_path / "home")


@pytest.mark.long
def test_an_imported_prior_takes_a_detail_encoder_and_then_the_likeness_recipe(
    cli, stand_in, demo, tmp_path, monkeypatch
):
    monkeypatch.setenv("POLYSTYLE_HOME", str(tmp_path / "home"))
    plain, own = tmp_path / "plain", tmp_path / "own"
    files = ("--generator", stand_in("stylegan2-1024"), "--encoder", stand_in("e4e-ffhq"))
    assert cli("prior", "import", *files, "--out", plain)[0] == 0
    assert (
        cli(
            "prior",
            "train",
            demo / "faces",
            demo / "styles",
            "--onto",
            plain,
            "--out",
            own,
            "--length",
            0,
        )[0]
        == 0
    )
    request = Request(
        {"styles": [str(demo / "styles" / "oil.jpg")]},
        values={"prior": str(own), "align.aligned": True, "finetune.steps": 2},
    )
    folder = run_into(str(tmp_path / "out"), request, partial(run_steps, last="finetune"))
    model = polystyle.load(folder)
    drawn = [model.stylize(face, aligned=True, likeness=1.5) for face in FACES]
    assert nearest_photos(drawn, FACES) == list(range(len(FACES)))
    assert {nearest_reference(one.tobytes()) for one in drawn} == {"oil"}
    shutil.rmtree(tmp_path)
