import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

from polystyle.model import bundled_networks, prior
from polystyle.model.backbone import Backbone
from polystyle.model.networks.generator import GeneratorSpec
from polystyle.model.networks.vgg import Vgg
from polystyle.model.ops.pixels import to_pillow, to_signed
from polystyle.model.pretraining.prior import loop
from polystyle.model.pretraining.prior.objective import PriorNetworks
from polystyle.model.pretraining.prior.schedule import Schedule
from polystyle.model.training import checkpoints
from polystyle.model.training.optimizers import Muon
from polystyle.model.weights import fetch, records
from polystyle.runtime.faces.finder import FaceFinder
from polystyle.runtime.faces.proposals import Detector

NARROW = Schedule(
    GeneratorSpec((16,) * 6 + (8,), 16, 2),
    discriminator=(8,) * 7,
    encoder_width=16,
    detail_width=8,
    mapping_steps=3,
    stages=tuple(replace(phase, steps=3, batch=4) for phase in Schedule().stages),
)


@pytest.fixture(scope="module")
def pixels():
    return prior.load("mini").pool[:12]


def train(pixels, checkpoint, schedule=NARROW, report=lambda *_: None):
    vgg = Vgg.read(fetch.fetch(records.VGG16))
    return loop.train_prior(
        pixels, schedule, vgg, checkpoint, seed=1, device=torch.device("cpu"), report=report
    )


@pytest.mark.long
def test_an_interrupted_training_ends_where_an_unbroken_one_does(pixels, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "WORK_PER_SAVE", 0)
    unbroken = train(pixels, tmp_path / "unbroken").state_dict()
    for stop in (5, 6, 11):  # inside a stage, at its end, and once the discriminator trains too

        def interrupt(done, total, losses, stop=stop):
            if done == stop:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            train(pixels, tmp_path / "broken", report=interrupt)
    steps = []
    resumed = train(
        pixels, tmp_path / "broken", report=lambda done, *_: steps.append(done)
    ).state_dict()
    assert steps == [12, 13, 14, 15]
    assert all(resumed[key].equal(value) for key, value in unbroken.items())


@pytest.mark.long
def test_training_lowers_the_loss(pixels, tmp_path):
    errors, schedule = [], replace(NARROW, stages=(replace(NARROW.stages[0], steps=120, batch=8),))
    train(
        pixels, tmp_path / "state", schedule, lambda _, __, losses: errors.append(losses["outline"])
    )
    assert sum(errors[-5:]) < 0.85 * sum(errors[:5])


@torch.no_grad()
def test_rescaling_the_codes_changes_no_style_row(pixels):
    networks, faces = PriorNetworks(NARROW).eval(), to_signed(pixels)
    before = networks.generator.to_s(networks.encoder(faces))
    networks.rescale_codes(0.2)
    torch.testing.assert_close(networks.generator.to_s(networks.encoder(faces)), before)


def test_muon_steps_equally_far_along_strong_and_weak_directions():
    weight = torch.nn.Parameter(torch.zeros(4, 4))
    weight.grad = torch.diag(torch.tensor([100.0, 30, 10, 3]))
    Muon([weight], lr=0.5).step()
    assert ((weight.diagonal() + 1).abs() < 0.35).all()


@pytest.mark.long
def test_a_detail_encoder_is_added_to_a_prior_whose_networks_stay_as_they_are(
    cli, pixels, tmp_path
):
    mini, plain, own = prior.load("mini"), tmp_path / "plain", tmp_path / "own"
    networks = (mini.backbone.generator, mini.backbone.encoder, None)
    backbone = Backbone(replace(mini.backbone.architecture, detail_width=None), *networks)
    prior.Prior(replace(mini.card, has_detail=False), backbone, mini.discriminator).save(plain)
    for index, face in enumerate(pixels[:8]):
        to_pillow(face).save(tmp_path / f"{index}.png")
    assert cli("prior", "train", tmp_path, "--onto", "mini", "--out", own)[0] == 2
    assert cli("prior", "train", tmp_path, "--onto", plain, "--out", own, "--length", 0.01)[0] == 0
    for name in ("generator", "encoder", "discriminator"):
        assert (own / f"{name}.safetensors").read_bytes() == (
            plain / f"{name}.safetensors"
        ).read_bytes()
    grown, unseen = prior.load(str(own)), to_signed(pixels[8:])
    w_plus, detail = grown.backbone.encode(unseen)
    with_detail, without = (
        (grown.backbone.generator(w_plus, d) - unseen).std() for d in (detail, None)
    )
    assert with_detail < 0.8 * without
    assert (grown.card.has_detail, len(grown.pool), len(grown.card.licences)) == (True, 8, 2)


@pytest.mark.long
def test_prior_train_makes_a_prior_that_inverts(cli, pixels, photo, tmp_path):
    (tmp_path / "faces").mkdir()
    for index, face in enumerate(pixels):
        to_pillow(face).resize((200, 200)).save(tmp_path / "faces" / f"{index}.png")
    (tmp_path / "faces" / "broken.jpg").write_text("no picture")
    own = tmp_path / "own"
    status, said = cli(
        "prior",
        "train",
        tmp_path / "faces",
        "--out",
        own,
        "--length",
        0,
        "--licence",
        "ours",
        "--commercial",
    )
    assert (status, "broken.jpg" in said) == (1, True)
    record = json.loads((own / "prior.json").read_text())["prior"]
    assert record["licences"] == [{"subject": "own", "terms": "ours", "commercial": True}]
    assert record["origin"]["pictures"] == 12
    invert = ("--prior", own, "--finder", "builtin", "--out", tmp_path / "out")
    status, said = cli("invert", photo, *invert)
    assert (status, "bundled finder is barred" in said) == (1, True)
    assert cli("invert", tmp_path / "faces" / "0.png", "--aligned", *invert)[0] == 0
    assert (
        cli(
            "prior",
            "train-refiner",
            tmp_path / "faces",
            "--out",
            tmp_path / "refiner",
            "--length",
            0,
        )[0]
        == 1
    )
    assert (
        FaceFinder(
            bundled_networks.finder()["detector"],
            (tmp_path / "refiner" / "refiner.onnx").read_bytes(),
        ).find(Image.new("RGB", (99, 99)))
        == []
    )


@pytest.mark.long
def test_the_detector_is_trained_from_unlabelled_pictures(cli, shared, demo, tmp_path, monkeypatch):
    monkeypatch.setenv("POLYSTYLE_WEIGHTS", str(shared / "published" / "weights"))
    assert (
        cli("prior", "train-detector", demo / "faces", "--out", tmp_path, "--length", 0.005)[0] == 0
    )
    face = Image.open(demo / "faces" / "face-01.jpg").resize((80, 80))
    found = Detector((tmp_path / "detector.onnx").read_bytes())(
        np.asarray(ImageOps.expand(face, 40, "grey"))
    )
    assert abs(max(found, key=lambda one: one.score).frame.centre - (80 + 80j)) < 15
