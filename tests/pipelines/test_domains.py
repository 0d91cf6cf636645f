"""Priors that do not draw faces."""

import json
import sys

import numpy as np
import pytest
import torch
from PIL import Image

import polystyle
from polystyle.components.media.finders import Framer
from polystyle.model import prior
from polystyle.model.io.tensor_files import nest
from polystyle.model.networks.discriminator import Discriminator
from polystyle.model.networks.e4e import E4E
from polystyle.model.networks.generator import Generator, GeneratorSpec
from polystyle.model.networks.restyle import ReStyle
from polystyle.model.stylizer import Stylizer

from commands import ROOT, call, gap
from nvidia_pickles import as_tensorflow, dump


@pytest.fixture
def no_finder(monkeypatch):
    monkeypatch.delattr(Framer, "finder")


@pytest.mark.parametrize(
    ("name", "size"), [("church-256", 256), ("horse-256", 256), ("car-512", 512)]
)
@pytest.mark.parametrize("shape", [(640, 480), (901, 300), (333, 777)])
def test_the_middle_of_a_picture_is_used_and_a_car_gets_its_bars(no_finder, name, size, shape):
    framed = polystyle.align(Image.new("RGB", shape, "white"), prior=name)
    bar, lit = size // 8 * (name == "car-512"), np.asarray(framed).all((1, 2))
    assert (framed.size, lit.nonzero()[0].tolist()) == ((size, size), list(range(bar, size - bar)))
    assert gap(polystyle.align(framed, prior=name), framed) == 0


@pytest.mark.parametrize(
    "kind", ["Encoder4Editing", pytest.param("ProgressiveBackboneEncoder", marks=pytest.mark.long)]
)
def test_a_car_prior_is_imported_from_a_pickle_and_draws_at_four_by_three(
    cli, no_finder, kind, photo, tmp_path, monkeypatch
):
    monkeypatch.setenv("POLYSTYLE_HOME", str(tmp_path / "home"))
    generator = Generator(spec := GeneratorSpec((8, 8, 8), 512, 1))
    networks = {"g_ema": generator.state_dict(), "d": Discriminator(spec.widths).state_dict()}
    weights = (E4E(spec.w_rows) if kind == "Encoder4Editing" else ReStyle(spec, True)).state_dict()
    own = {key: value for key, value in weights.items() if not key.startswith("decoder.")}
    encoder = {
        "latent_avg": own.pop("latent_avg"),
        "opts": {"encoder_type": kind, "dataset_type": "cars_encode"},
    }
    torch.save(
        encoder | {"state_dict": nest({"encoder": own, "decoder": networks["g_ema"]})},
        tmp_path / "e.pt",
    )
    files = (
        "--generator",
        dump(as_tensorflow(networks), tmp_path / "g.pkl"),
        "--encoder",
        tmp_path / "e.pt",
    )
    assert cli("prior", "import", *files, "--out", tmp_path / "cars")[0] == 0

    cars = prior.load(str(tmp_path / "cars"))
    seen, barred = (picture := torch.rand(1, 3, 256, 256)).clone(), picture
    barred[:, :, :32] = -1
    assert cars.backbone.encoder(seen).equal(cars.backbone.encoder(barred))
    Stylizer(cars.backbone, cars.card, ["plain"], {"stn.8": torch.eye(8)[None]}).save(
        tmp_path / "model", {}
    )
    assert not (tmp_path / "model" / "encoder.safetensors").exists()
    assert polystyle.load(tmp_path / "model").stylize(photo).size == (16, 12)


@pytest.mark.long
@pytest.mark.parametrize("preset", [[], ["--preset", "paper"]])
def test_a_prior_of_drawn_landscapes_goes_through_the_whole_pipeline(
    cli, no_finder, preset, tmp_path
):
    call(sys.executable, ROOT / "scripts" / "draw_landscapes.py", tmp_path, 16)
    houses, out = tmp_path / "houses", tmp_path / "out"
    assert (
        cli(
            "prior", "train", tmp_path / "train", "--not-faces", "--length", 0.002, "--out", houses
        )[0]
        == 0
    )
    flags = ("--prior", houses, *preset, "--set=finetune.steps=6", "--set=register.name=houses")
    status, said = cli(
        "run", tmp_path / "styles", "--inputs", tmp_path / "inputs", *flags, "--out", out
    )
    assert status == 0, said
    assert list(json.loads((out / "metrics.json").read_bytes())["styles"]) == ["etching", "night"]
    assert polystyle.load(out).stylize(Image.new("RGB", (500, 300), "green"), "night").size == (
        256,
        256,
    )
