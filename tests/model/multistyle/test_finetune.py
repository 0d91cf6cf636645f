from dataclasses import asdict, replace

import pytest
import torch

from polystyle.model import prior
from polystyle.model.bundled_networks import with_face_network
from polystyle.model.multistyle.likeness import head_start
from polystyle.model.multistyle.loop import train_styles
from polystyle.model.multistyle.losses.strokes import Probes
from polystyle.model.multistyle.losses.totals import PairedLoss
from polystyle.model.multistyle.recipe import FAST
from polystyle.model.ops import hardware
from polystyle.model.ops.pixels import to_signed
from polystyle.model.styles.code_styles import draw_codes
from polystyle.model.stylizer import Stylizer
from polystyle.model.training import checkpoints
from polystyle.model.weights import records

from tasks import task_for

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]


def train(references, recipe, device="cpu", checkpoint=None, report=lambda *_: None, **changes):
    task = task_for(references, recipe, device, **changes)
    styles, history, _ = train_styles(task, report, checkpoint)
    return Stylizer(task.prior.backbone, task.prior.card, ["ink", "oil"], styles), history


def changed_weights(stylizer):
    mini = with_face_network(prior.load("mini")).to(stylizer.bank.device)
    if stylizer.uses_detail:
        head_start.begin(mini)
    before = mini.backbone.cpu().state_dict()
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
    assert history[-1]["discriminator"] < 0.75 * history[0]["discriminator"]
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
    changes = {"steps": 32, "precision": precision, "generator_rate": 0.015}
    stylizer, history = train(references, "likeness", device, **changes)
    first, last = (sum(step["texture"] for step in part) for part in (history[:4], history[-4:]))
    assert last < 0.9 * first
    assert changed_weights(stylizer) == {
        f"generator.convs.{index}.conv.weight" for index in range(6, 12)
    }


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.long
def test_the_fast_preset_learns_sooner_than_the_papers_recipe(references, device):
    changes = {k: v for k, v in asdict(FAST).items() if k not in ("recipe", "steps")}
    task, found = task_for(references, "paper", device, contextual_weight=0), []
    for own in (changes, {"contextual_weight": 0}):
        stylizer, _ = train(references, "paper", device, **own, steps=12)
        loss, code = PairedLoss(task), task.references.mixing.code(0, 0)
        drawn = draw_codes(stylizer.backbone.generator, stylizer.named(stylizer.bank[:1]), code)
        found.append(loss(drawn, loss.kept(0))["discriminator"])
    assert found[0] < found[1]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("recipe", ["paper", "likeness"])
def test_a_broken_training_resumes_to_the_same_weights(
    references, recipe, device, tmp_path, monkeypatch
):
    monkeypatch.setattr(checkpoints, "WORK_PER_SAVE", 0)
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
    assert steps == [1, 2, 3, 4]
    if device == "cuda":  # some of its gradients are summed in any order
        torch.testing.assert_close(history, whole_history, rtol=0.05, atol=1e-3)
    else:
        assert history == whole_history
        torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("recipe", ["paper", "likeness"])
@pytest.mark.long
def test_a_style_that_joins_later_learns_with_the_generator_frozen(references, recipe):
    base, _ = train(references, recipe, steps=2, contextual_size=64)
    before = {key: value.clone() for key, value in base.state_dict().items()}
    task = task_for(references[:1].flip(1), recipe, draws=1, steps=13, contextual_size=64)
    history = train_styles(replace(task, base=base), lambda *_: None).history
    assert history[-1]["discriminator"] < 0.8 * history[0]["discriminator"]
    torch.testing.assert_close(base.state_dict(), before, rtol=0, atol=0)


def test_a_prior_for_commercial_use_is_not_given_the_non_commercial_face_network():
    mini = prior.load("mini")
    own = replace(mini, card=replace(mini.card, licences=(records.Licence("own", "ours", True),)))
    assert with_face_network(own).backbone.face is None
    assert with_face_network(mini).backbone.face is not None
    assert "face" in {one.subject for one in with_face_network(mini).card.licences}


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
