"""That `bench speed` compares like with like, and reports it. No test here judges a time."""

import json

import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from polystyle.model import prior
from polystyle.model.multistyle.losses.discriminator import stages_of
from polystyle.model.networks.discriminator import Discriminator
from polystyle.model.networks.generator import Generator, GeneratorSpec
from polystyle.model.ops import strided, winograd
from polystyle.model.ops.pixels import to_signed
from polystyle.speed import baseline, step


@pytest.mark.parametrize("batch", [1, 2])
def test_the_baseline_computes_what_we_do(batch):
    mini = prior.load("mini")
    generator, codes = mini.backbone.generator, mini.backbone.generator.usual_codes(batch)
    drawn = baseline.draw(generator, codes)
    torch.testing.assert_close(drawn, generator(codes), atol=1e-3, rtol=0)
    found, wanted = (f(mini.discriminator, drawn) for f in (baseline.features, stages_of))
    torch.testing.assert_close(found, wanted, atol=1e-3, rtol=1e-3)


def test_the_baseline_learns_and_works_out_the_discriminators_gradients(references):
    mini, reference = prior.load("mini"), to_signed(references[:1])
    generator, code = mini.backbone.generator, mini.backbone.encoder(reference)
    training = baseline.Training(generator, mini.discriminator, reference, code)
    training.step()
    assert training.discriminator.convs[1].conv1[0].weight.grad.any()
    assert not training.generator.conv1.conv.weight.equal(generator.conv1.conv.weight)


def test_the_limit_counts_what_torch_counts(monkeypatch):
    for module in (strided, winograd):
        monkeypatch.setattr(module, "FEWEST_PIXELS", 10**9)
    widths = (128, 128, 128, 128, 128, 96, 64)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        generator = Generator(GeneratorSpec(widths, 8, 1))
        drawn = generator(torch.ones(1, 14, 8))
        drawing = counter.get_total_flops()
        stages_of(Discriminator(widths), drawn)
    judging = counter.get_total_flops() - drawing
    assert step.flops(widths) == pytest.approx(3 * drawing + 2 * judging, rel=0.04)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--only", "steps"], "no part 'steps'"),
        (["--size", "style=3"], "no size 'style'"),
        (["--size", "most=1e9"], "whole number"),
        (["--size", "pixels=300"], "128, 256"),
        (["--size", "some=2"], "must rise"),
        ([], "did not make it"),
    ],
)
def test_a_wrong_call_is_refused_and_the_file_left_alone(cli, tmp_path, flags, cause):
    (file := tmp_path / "notes.json").write_text("{}")
    status, said = cli("bench", "speed", "--out", file, *flags)
    assert (status, cause in " ".join(said.split()), file.read_text()) == (2, True, "{}")


@pytest.mark.long
def test_a_part_is_added_to_the_file(cli, tmp_path):
    (file := tmp_path / "speed.json").write_text('{"software": "polystyle", "drawing": 1}')
    sizes = ("--size", "pixels=128", "--size", "repeats=1")
    status, said = cli("bench", "speed", "--out", file, "--only", "step", *sizes, "--aligned")
    found = json.loads(file.read_text())
    assert (status, "A step at 128 px" in said, found["drawing"]) == (0, True, 1)
    ours, theirs = found["step"]["ours"], found["step"]["baseline"]
    assert found["step"]["times_faster"] == theirs["median"] / ours["median"]
    assert found["step"]["machine"]["torch"] == torch.__version__


@pytest.mark.long
def test_every_part_runs(cli, tmp_path):
    sizes = {"pixels": 128, "compared": 1, "styles": 1, "some": 2, "most": 5, "steps": 30}
    parts = ("default", "drawing", "scale")
    flags = [*(f"--size={k}={v}" for k, v in sizes.items()), *(f"--only={p}" for p in parts)]
    status, said = cli("bench", "speed", "--quick", "--out", tmp_path / "speed.json", *flags)
    assert status == 0, said
    found = json.loads((tmp_path / "speed.json").read_text())
    assert found["scale"]["largest"]["losses_that_fell"] == 5
    assert (
        found["default"]["ours"]["scores"].keys() == found["default"]["baseline"]["scores"].keys()
    )
    fewest, *_, most = (run["scores"] for run in found["scale"]["runs"])
    assert (len(most), most) == (5, pytest.approx(fewest, rel=0.05))
