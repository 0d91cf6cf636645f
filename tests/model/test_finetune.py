from dataclasses import replace

import pytest
import torch

from polystyle.components.support.pictures import read_stack
from polystyle.model import hardware, prior
from polystyle.model.faces.matte import with_figure
from polystyle.model.finetune import progress
from polystyle.model.finetune.loop import train_styles
from polystyle.model.finetune.probes import Probes
from polystyle.model.finetune.recipe import RECIPES
from polystyle.model.finetune.studio import References
from polystyle.model.mixing import MixingSet
from polystyle.model.networks.vgg import Vgg
from polystyle.model.pixels import resize, to_bytes, to_signed
from polystyle.model.stylizer import Stylizer
from polystyle.model.weights import fetch, records

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]


@pytest.fixture(scope="module")
def references(demo):
    return to_bytes(
        resize(to_signed(read_stack(demo / "styles" / f"{n}.jpg" for n in ("ink", "oil"))), 256)
    )


def train(references, recipe, device="cpu", checkpoint=None, report=lambda *_: None, **changes):
    mini = prior.load("mini").to(torch.device(device))
    mini = with_figure(mini) if recipe == "likeness" else mini
    generator = mini.backbone.generator
    s = generator.to_s(mini.backbone.encoder(to_signed(references.to(device))))
    styles, history = train_styles(
        mini, References(references, [0, 1], MixingSet.make(generator, s, 8, 0)),
        Vgg.read(fetch.fetch(records.VGG16)).to(device),
        replace(RECIPES[recipe], **changes), seed=0, report=report, checkpoint=checkpoint,
    )  # fmt: skip
    return Stylizer(mini.backbone, mini.card, ["ink", "oil"], styles), history


def changed_weights(stylizer):
    before = with_figure(prior.load("mini")).backbone.state_dict()
    return {
        key
        for key, value in stylizer.backbone.state_dict().items()
        if not value.cpu().equal(before[key])
    }


@pytest.mark.parametrize("device", DEVICES)
def test_the_papers_recipe_learns_and_leaves_mapping_and_affines_alone(
    references, device, tmp_path
):
    stylizer, history = train(references, "paper", device, steps=12, contextual_size=64)
    assert history[-1]["discriminator"] < 0.9 * history[0]["discriminator"]
    changed = changed_weights(stylizer)
    assert {"generator.input.input", "generator.conv1.conv.weight"} <= changed
    assert not [
        key for key in changed if ".style." in key or "modulation" in key or "encoder" in key
    ]
    assert not stylizer.bank[0].equal(stylizer.bank[1])
    stylizer.save(tmp_path, {})
    given = (to_signed(references[:1]).to(device), torch.tensor([1], device=device))
    reloaded = Stylizer.load(tmp_path).to(device)
    assert reloaded(*given).equal(stylizer(*given))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_likeness_learns_and_touches_only_layers_above_the_detail_path(
    references, device, precision
):
    if precision == "bfloat16" and not hardware.has_fast_bfloat16(torch.device(device)):
        pytest.skip("needs hardware with bfloat16")
    stylizer, history = train(references, "likeness", device, steps=32, precision=precision)
    first, last = (sum(step["texture"] for step in part) for part in (history[:4], history[-4:]))
    assert last < 0.9 * first
    assert changed_weights(stylizer) == {
        f"generator.convs.{index}.conv.weight" for index in range(6, 12)
    }


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("recipe", ["paper", "likeness"])
def test_a_broken_training_resumes_to_the_same_weights(
    references, recipe, device, tmp_path, monkeypatch
):
    monkeypatch.setattr(progress, "WORK_PER_SAVE", 0)
    steps = []

    def break_after_two(done, *_):
        steps.append(done)
        if done == 2:
            raise KeyboardInterrupt

    same = {"steps": 4, "contextual_size": 64}
    with pytest.raises(KeyboardInterrupt):
        train(references, recipe, device, tmp_path / "state", break_after_two, **same)
    resumed, history = train(
        references, recipe, device, tmp_path / "state", break_after_two, **same
    )
    unbroken, whole_history = train(references, recipe, device, **same)
    assert (steps, history) == ([1, 2, 3, 4], whole_history)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("recipe", ["paper", "likeness"])
def test_a_style_that_joins_later_learns_with_the_generator_frozen(references, recipe):
    elders, _ = train(references, recipe, steps=2, contextual_size=64)
    before = {key: value.clone() for key, value in elders.state_dict().items()}
    mini, pixels = prior.load("mini"), references[:1].flip(1)
    s = mini.backbone.generator.to_s(mini.backbone.encoder(to_signed(pixels)))
    _, history = train_styles(
        mini, References(pixels, [0], MixingSet.make(mini.backbone.generator, s, 1, 0)),
        Vgg.read(fetch.fetch(records.VGG16)), replace(RECIPES[recipe], steps=13, contextual_size=64),
        seed=0, report=lambda *_: None, elders=elders,
    )  # fmt: skip
    assert history[-1]["discriminator"] < 0.9 * history[0]["discriminator"]
    torch.testing.assert_close(elders.state_dict(), before, rtol=0, atol=0)


def test_a_prior_for_commercial_use_is_not_given_the_non_commercial_figure_network():
    mini = prior.load("mini")
    own = replace(mini, card=replace(mini.card, licences=(records.Licence("own", "ours", True),)))
    assert with_figure(own).backbone.figure is None
    assert with_figure(mini).backbone.figure is not None
    assert "figure" in {one.subject for one in with_figure(mini).card.licences}


def test_a_mixed_code_keeps_the_references_coarse_rows_and_draws_the_rest():
    generator = prior.load("mini").backbone.generator
    s = generator.to_s(generator.map(torch.randn(3, generator.spec.w_dim)))
    mixing = MixingSet.make(generator, s, draws=50, seed=0)
    first, second = mixing.code(2, 0), mixing.code(2, 1)
    assert [row for row, own in enumerate(s) if first[row][0].equal(own[2])] == list(range(12))
    assert not any(a.equal(b) for a, b in zip(first[12:], second[12:], strict=True))


def test_probes_find_the_one_direction_in_which_two_sets_differ():
    wanted, same, other = torch.randn(3, 4000, 64)
    other[:, 5] *= 0.2
    probes = Probes(wanted)
    search = torch.optim.Adam([probes.directions, probes.thresholds], 0.1, maximize=True)
    at_random = probes.gap(other, wanted)
    for _ in range(60):
        search.zero_grad()
        probes.gap(other, wanted).backward()
        search.step()
    assert probes.gap(other, wanted) > 5 * max(at_random, probes.gap(same, wanted))
